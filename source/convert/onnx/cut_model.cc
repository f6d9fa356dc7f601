#include "convert/onnx/cut_model.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "convert/onnx/node_order.h"

namespace strida::onnx {
namespace {

std::vector<std::string> Present(const std::vector<std::string_view>& names) {
  std::vector<std::string> present;
  for (const std::string_view name : names) {
    if (!name.empty()) present.emplace_back(name);
  }
  return present;
}

Wiring WiringOf(const GraphProto& graph, const std::vector<const NodeProto*>& order) {
  Wiring wiring;
  for (const ValueInfoProto& input : graph.inputs) wiring.sources.emplace_back(input.name);
  for (const TensorProto& tensor : graph.initializers) wiring.sources.emplace_back(tensor.name);
  for (const SparseTensorProto& tensor : graph.sparse_initializers) wiring.sources.emplace_back(tensor.values.name);
  for (const ValueInfoProto& output : graph.outputs) wiring.outputs.emplace_back(output.name);
  for (const NodeProto* node : order) {
    wiring.operators.push_back({.name = std::string(NameOf(*node)),
                                .type = FullName(*node),
                                .inputs = Present(Reads(*node)),
                                .outputs = Present(node->outputs)});
  }
  return wiring;
}

ValueInfoProto DeclareWeight(const TensorProto& tensor, const std::vector<int64_t>& dims) {
  ValueInfoProto info{.name = tensor.name, .element_type = tensor.type, .shape = std::vector<DeclaredDim>()};
  for (const int64_t size : dims) info.shape->push_back({.size = size});
  return info;
}

// What the model says about its tensors.
class Declarations {
 public:
  explicit Declarations(const GraphProto& graph) {
    for (const auto* list : {&graph.inputs, &graph.outputs, &graph.value_info}) {
      for (const ValueInfoProto& info : *list) by_name_.emplace(info.name, info);
    }
    for (const TensorProto& tensor : graph.initializers)
      by_name_.emplace(tensor.name, DeclareWeight(tensor, tensor.dims));
    for (const SparseTensorProto& tensor : graph.sparse_initializers) {
      by_name_.emplace(tensor.values.name, DeclareWeight(tensor.values, tensor.dims));
    }
  }

  // It may be just the name.
  ValueInfoProto Find(std::string_view name) const {
    const auto found = by_name_.find(name);
    return found != by_name_.end() ? found->second : ValueInfoProto{.name = name};
  }

 private:
  std::unordered_map<std::string_view, ValueInfoProto> by_name_;
};

Result<ValueInfoProto> DeclareInput(const Cut::Input& input, ValueInfoProto info) {
  const DType type = DTypeFromNumber(info.element_type);
  // The import names a type that Strida lacks.
  if (!info.other_kind.empty() || (type == DType::kUnknown && info.element_type != 0)) return info;
  STRIDA_ASSIGN(const DeclaredType declared, TypeOfInput(input, {.type = type, .shape = info.shape}));
  info.element_type = static_cast<int64_t>(declared.type);
  return info;
}

std::unordered_set<std::string_view> NamesOf(const std::vector<ValueInfoProto>& list) {
  std::unordered_set<std::string_view> names;
  for (const ValueInfoProto& info : list) names.insert(info.name);
  return names;
}

}  // namespace

Result<Wiring> WiringOf(const ModelProto& model) {
  STRIDA_ASSIGN(const std::vector<const NodeProto*> order, OrderNodes(model.graph));
  return WiringOf(model.graph, order);
}

Status CutModel(ModelProto& model, const Cut& cut, std::deque<std::string>& names) {
  const GraphProto& whole = model.graph;
  STRIDA_ASSIGN(const std::vector<const NodeProto*> order, OrderNodes(whole));
  STRIDA_ASSIGN(const Part part, FindPart(WiringOf(whole, order), cut));

  const Declarations declarations(whole);
  GraphProto graph{.value_info = whole.value_info};
  for (const Cut::Input& input : cut.inputs) {
    STRIDA_ASSIGN(graph.inputs.emplace_back(), DeclareInput(input, declarations.Find(names.emplace_back(input.name))));
  }
  for (const std::string& name : part.outputs) graph.outputs.push_back(declarations.Find(names.emplace_back(name)));

  std::unordered_set<std::string_view> inputs = NamesOf(graph.inputs);
  const std::unordered_set<std::string_view> old_inputs = NamesOf(whole.inputs);
  // A weight that becomes an input goes, but an input keeps its default. Old models list their weights as inputs.
  const auto keeps_weight = [&](std::string_view name) {
    if (!part.tensors.contains(name)) return false;
    return !inputs.contains(name) || (model.ir_version > 3 && old_inputs.contains(name));
  };
  for (const TensorProto& tensor : whole.initializers) {
    if (keeps_weight(tensor.name)) graph.initializers.push_back(tensor);
  }
  for (const SparseTensorProto& tensor : whole.sparse_initializers) {
    if (keeps_weight(tensor.values.name)) graph.sparse_initializers.push_back(tensor);
  }
  for (size_t i = 0; i < order.size(); ++i) {
    if (!part.operators[i]) continue;
    // The node may be needed for one output while another becomes an input.
    for (std::string_view& output : graph.nodes.emplace_back(*order[i]).outputs) {
      if (inputs.contains(output)) output = names.emplace_back(Format("{}#replaced", output));
    }
  }
  for (const ValueInfoProto& input : whole.inputs) {
    if (part.tensors.contains(input.name) && inputs.insert(input.name).second) graph.inputs.push_back(input);
  }
  model.graph = std::move(graph);
  return {};
}

}  // namespace strida::onnx
