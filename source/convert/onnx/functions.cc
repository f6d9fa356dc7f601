#include "convert/onnx/functions.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "core/budget.h"

namespace strida::onnx {
namespace {

// A small file could otherwise call its way to the end of the stack, or of all memory.
constexpr int kMaxDepth = 100;
constexpr uint64_t kMaxBytes = uint64_t{1} << 29;

// About the memory that a copy takes. Each name grows by `prefix`, and each attribute that a call supplies by `given`.
class Scale {
 public:
  Scale(uint64_t prefix, uint64_t given) : prefix_(prefix), given_(given) {}

  template <typename Proto>
  uint64_t Weigh(const std::vector<Proto>& list) const {
    uint64_t bytes = list.size() * sizeof(Proto);
    if constexpr (!std::is_arithmetic_v<Proto>) {
      for (const Proto& proto : list) bytes += Weigh(proto);
    }
    return bytes;
  }
  uint64_t Weigh(std::string_view name) const { return prefix_ + name.size(); }
  uint64_t Weigh(const std::pair<std::string_view, std::string_view>& entry) const { return entry.second.size(); }
  uint64_t Weigh(const DeclaredDim& dim) const { return dim.name.size(); }
  uint64_t Weigh(const ValueInfoProto& info) const { return Weigh(info.name) + (info.shape ? Weigh(*info.shape) : 0); }
  // Elements that are a list are parsed for each copy.
  uint64_t Weigh(const TensorProto& tensor) const {
    return Weigh(tensor.name) + Weigh(tensor.dims) + Weigh(tensor.external_data) +
           (tensor.raw_data ? 0 : tensor.message.size());
  }
  uint64_t Weigh(const SparseTensorProto& tensor) const {
    return Weigh(tensor.values) + Weigh(tensor.indices) + Weigh(tensor.dims);
  }
  uint64_t Weigh(const AttributeProto& attribute) const {
    return attribute.name.size() + attribute.reference.size() + (attribute.reference.empty() ? 0 : given_) +
           attribute.string.size() + Weigh(attribute.floats) + Weigh(attribute.ints) + Weigh(attribute.strings) +
           Weigh(attribute.tensors) + Weigh(attribute.sparse_tensors) + Weigh(attribute.graphs);
  }
  uint64_t Weigh(const NodeProto& node) const {
    return Weigh(node.name) + node.domain.size() + node.op_type.size() + node.overload.size() + Weigh(node.inputs) +
           Weigh(node.outputs) + Weigh(node.attributes);
  }
  uint64_t Weigh(const GraphProto& graph) const {
    return Weigh(graph.nodes) + Weigh(graph.initializers) + Weigh(graph.sparse_initializers) + Weigh(graph.inputs) +
           Weigh(graph.outputs) + Weigh(graph.value_info);
  }

 private:
  uint64_t prefix_;
  uint64_t given_;
};

uint64_t WeighCall(const NodeProto& call, const FunctionProto& function, size_t prefix) {
  const Scale plain(0, 0);
  uint64_t given = 0;
  for (const auto* list : {&call.attributes, &function.defaults}) {
    for (const AttributeProto& attribute : *list) given = std::max(given, plain.Weigh(attribute));
  }
  // A name may become that of an argument instead.
  for (const std::string_view argument : call.inputs) prefix = std::max(prefix, argument.size());
  const Scale scale(prefix, given);
  return (1 + call.outputs.size()) * sizeof call + plain.Weigh(function.defaults) + plain.Weigh(function.inputs) +
         scale.Weigh(function.outputs) + scale.Weigh(function.nodes);
}

// The nodes that stand for one call. The function's own values get the call's prefix.
class Instance {
 public:
  Instance(const NodeProto& call, const FunctionProto& function, std::string prefix, std::deque<std::string>& names)
      : call_(call), function_(function), prefix_(std::move(prefix)), names_(names) {}

  Result<std::vector<NodeProto>> Nodes() {
    if (call_.inputs.size() > function_.inputs.size() || call_.outputs.size() > function_.outputs.size()) {
      return InvalidModel("it has {} inputs and {} outputs, but is called with {} and {}", function_.inputs.size(),
                          function_.outputs.size(), call_.inputs.size(), call_.outputs.size());
    }
    for (size_t i = 0; i < function_.inputs.size(); ++i) {
      arguments_[function_.inputs[i]] = i < call_.inputs.size() ? call_.inputs[i] : "";
    }
    for (const auto* list : {&call_.attributes, &function_.defaults}) {
      for (const AttributeProto& attribute : *list) attributes_.emplace(attribute.name, &attribute);
    }
    std::vector<NodeProto> nodes = function_.nodes;
    for (NodeProto& node : nodes) Adapt(node);
    for (size_t i = 0; i < call_.outputs.size(); ++i) {
      if (call_.outputs[i].empty()) continue;
      nodes.push_back(
          {.op_type = "Identity", .opset = 1, .inputs = {function_.outputs[i]}, .outputs = {call_.outputs[i]}});
      Rename(nodes.back().inputs[0]);
    }
    return nodes;
  }

 private:
  void Prefix(std::string_view& name) {
    if (!name.empty()) name = names_.emplace_back(prefix_).append(name);
  }

  void Rename(std::string_view& name) {
    const auto argument = arguments_.find(name);
    if (argument == arguments_.end()) return Prefix(name);
    name = argument->second;
  }

  void Adapt(NodeProto& node) {
    node.opset = function_.opset;
    Prefix(node.name);
    for (std::string_view& name : node.inputs) Rename(name);
    for (std::string_view& name : node.outputs) Rename(name);
    for (AttributeProto& attribute : std::exchange(node.attributes, {})) {
      if (attribute.reference.empty()) {
        for (GraphProto& graph : attribute.graphs) Adapt(graph);
        node.attributes.push_back(std::move(attribute));
        continue;
      }
      // A graph that comes from outside the body does not use the body's names.
      const auto given = attributes_.find(attribute.reference);
      if (given != attributes_.end()) node.attributes.emplace_back(*given->second).name = attribute.name;
    }
  }

  // What a nested graph declares hides an argument of the same name.
  void Adapt(GraphProto& graph) {
    std::map<std::string_view, std::string_view> hidden;
    const auto declare = [&](std::string_view& name) {
      hidden.insert(arguments_.extract(name));
      Prefix(name);
    };
    for (ValueInfoProto& input : graph.inputs) declare(input.name);
    for (TensorProto& tensor : graph.initializers) declare(tensor.name);
    for (SparseTensorProto& tensor : graph.sparse_initializers) declare(tensor.values.name);
    for (NodeProto& node : graph.nodes) Adapt(node);
    for (ValueInfoProto& output : graph.outputs) Rename(output.name);
    arguments_.merge(hidden);
  }

  const NodeProto& call_;
  const FunctionProto& function_;
  std::string prefix_;
  std::deque<std::string>& names_;
  std::map<std::string_view, std::string_view> arguments_;
  std::map<std::string_view, const AttributeProto*> attributes_;  // The call's, or else the defaults.
};

class Inliner {
 public:
  Inliner(const ModelProto& model, std::span<const std::string> custom, std::deque<std::string>& names)
      : opset_(model.opset), custom_(custom), names_(names) {
    for (const FunctionProto& function : model.functions) {
      functions_[{function.domain, function.name, function.overload}] = &function;
    }
  }

  Status Inline(std::vector<NodeProto>& nodes, int depth) {
    if (depth > kMaxDepth) return InvalidModel("its functions call themselves, or nest more than {} deep", kMaxDepth);
    for (NodeProto& node : std::exchange(nodes, {})) {
      node.opset = node.opset.value_or(opset_);
      for (AttributeProto& attribute : node.attributes) {
        for (GraphProto& graph : attribute.graphs) STRIDA_TRY(Inline(graph.nodes, depth + 1));
      }
      const auto function = functions_.find({node.domain, node.op_type, node.overload});
      if (function == functions_.end() || std::ranges::count(custom_, FullName(node)) > 0) {
        nodes.push_back(std::move(node));
        continue;
      }
      // The number keeps calls apart, since their names may be alike or missing.
      const std::string prefix = Format("{}#{}/", node.op_type, ++calls_);
      added_bytes_ += WeighCall(node, *function->second, prefix.size());
      if (added_bytes_ > kMaxBytes)
        return Unsupported("its functions expand to more than {} MiB; export it with its repeats as loops",
                           kMaxBytes >> 20);
      if (const Status room = CheckBudget(added_bytes_); !room.ok()) return room.In("inlining its functions");
      Result<std::vector<NodeProto>> body = Instance(node, *function->second, prefix, names_).Nodes();
      if (!body.ok()) return body.status().In(Format("function '{}'", node.op_type));
      STRIDA_TRY(Inline(*body, depth + 1));
      std::ranges::move(*body, std::back_inserter(nodes));
    }
    return {};
  }

 private:
  std::map<std::tuple<std::string_view, std::string_view, std::string_view>, const FunctionProto*> functions_;
  int64_t opset_;
  std::span<const std::string> custom_;
  std::deque<std::string>& names_;
  int64_t calls_ = 0;
  uint64_t added_bytes_ = 0;
};

}  // namespace

Status InlineFunctions(ModelProto& model, std::span<const std::string> custom, std::deque<std::string>& names) {
  return Inliner(model, custom, names).Inline(model.graph.nodes, 0);
}

}  // namespace strida::onnx
