#include "convert/onnx/functions.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

namespace strida::onnx {
namespace {

// A small file could otherwise call its way to the end of the stack, or of all memory.
constexpr int kMaxDepth = 100;
constexpr size_t kMaxBytes = size_t{1} << 29;

const AttributeProto* FindAttribute(const std::vector<AttributeProto>& attributes, std::string_view name) {
  const auto found = std::ranges::find(attributes, name, &AttributeProto::name);
  return found != attributes.end() ? &*found : nullptr;
}

// About the memory that a copy takes, with names of its own. `given` is that of an attribute which a call supplies.
size_t Weigh(const std::vector<NodeProto>& nodes, size_t prefix, size_t given);

size_t Weigh(const AttributeProto& attribute, size_t prefix, size_t given) {
  size_t bytes = sizeof attribute + attribute.string.size() + (attribute.reference.empty() ? 0 : given) +
                 (attribute.floats.size() + attribute.ints.size() + 2 * attribute.strings.size()) * sizeof(int64_t);
  for (const GraphProto& graph : attribute.graphs) {
    bytes += Weigh(graph.nodes, prefix, given);
    for (const auto* list : {&graph.inputs, &graph.outputs, &graph.value_info}) {
      for (const ValueInfoProto& value : *list) bytes += sizeof value + prefix + value.name.size();
    }
    for (const TensorProto& tensor : graph.initializers) bytes += sizeof tensor + prefix + tensor.name.size();
  }
  return bytes;
}

size_t Weigh(const std::vector<NodeProto>& nodes, size_t prefix, size_t given) {
  size_t bytes = 0;
  for (const NodeProto& node : nodes) {
    bytes += sizeof node + prefix + node.name.size();
    for (const auto* names : {&node.inputs, &node.outputs}) {
      for (const std::string_view name : *names) bytes += sizeof(std::string) + prefix + name.size();
    }
    for (const AttributeProto& attribute : node.attributes) bytes += Weigh(attribute, prefix, given);
  }
  return bytes;
}

size_t WeighCall(const NodeProto& call, const FunctionProto& function, size_t prefix) {
  size_t given = 0;
  for (const auto* list : {&call.attributes, &function.defaults}) {
    for (const AttributeProto& attribute : *list) given = std::max(given, Weigh(attribute, 0, 0));
  }
  return (1 + call.outputs.size()) * sizeof call + Weigh(function.nodes, prefix, given);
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
      const AttributeProto* given = FindAttribute(call_.attributes, attribute.reference);
      if (given == nullptr) given = FindAttribute(function_.defaults, attribute.reference);
      if (given != nullptr) node.attributes.emplace_back(*given).name = attribute.name;
    }
  }

  // What a nested graph declares hides an argument of the same name.
  void Adapt(GraphProto& graph) {
    const auto outer = arguments_;
    const auto declare = [&](std::string_view& name) {
      arguments_.erase(name);
      Prefix(name);
    };
    for (ValueInfoProto& input : graph.inputs) declare(input.name);
    for (TensorProto& tensor : graph.initializers) declare(tensor.name);
    for (SparseTensorProto& tensor : graph.sparse_initializers) declare(tensor.values.name);
    for (NodeProto& node : graph.nodes) Adapt(node);
    for (ValueInfoProto& output : graph.outputs) Rename(output.name);
    arguments_ = outer;
  }

  const NodeProto& call_;
  const FunctionProto& function_;
  std::string prefix_;
  std::deque<std::string>& names_;
  std::map<std::string_view, std::string_view> arguments_;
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
      if (added_bytes_ > kMaxBytes) return Unsupported("its functions expand to more than {} MiB", kMaxBytes >> 20);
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
  size_t added_bytes_ = 0;
};

}  // namespace

Status InlineFunctions(ModelProto& model, std::span<const std::string> custom, std::deque<std::string>& names) {
  return Inliner(model, custom, names).Inline(model.graph.nodes, 0);
}

}  // namespace strida::onnx
