#include <algorithm>
#include <numeric>

#include "convert/simplify/passes.h"
#include "schema/op_generated.h"

namespace strida {
namespace {

bool IsIdentity(const Node& node) {
  return node.op == Op::Identity && node.inputs.size() == 1 && node.inputs[0] != kNoValue && node.outputs.size() == 1 &&
         node.outputs[0] != kNoValue;
}

}  // namespace

void RemoveIdentities(Graph& graph, bool keep_output_names) {
  std::vector<bool> is_named(graph.values.size());
  if (keep_output_names) {
    for (const ValueId id : graph.inputs) is_named[id] = true;
    for (const ValueId id : graph.outputs) is_named[id] = true;
  }
  std::vector<ValueId> sources(graph.values.size());
  std::iota(sources.begin(), sources.end(), 0);
  std::vector<Node> nodes;
  for (Node& node : graph.nodes) {
    Renumber(node.inputs, sources);
    if (!IsIdentity(node) || (is_named[node.inputs[0]] && is_named[node.outputs[0]])) {
      nodes.push_back(std::move(node));
      continue;
    }
    const ValueId from = node.inputs[0];
    const ValueId to = node.outputs[0];
    sources[to] = from;
    if (is_named[to]) {
      graph.values[from].name = graph.values[to].name;
      graph.values[from].declared = graph.values[to].declared;
      is_named[from] = true;
    }
  }
  graph.nodes = std::move(nodes);
  Renumber(graph.outputs, sources);
}

void NameCastTypes(Graph& graph) {
  const std::vector<bool> constants = FindConstants(graph);
  for (Node& node : graph.nodes) {
    if (node.op != Op::CastLike || node.inputs.size() != 2 || node.Find("to") != nullptr) continue;
    const Tensor* like = ConstantOf(graph, constants, node.inputs[1]);
    if (like == nullptr) continue;
    node.op = Op::Cast;
    node.attributes.push_back(IntAttribute("to", static_cast<int>(like->type)));
    node.inputs.pop_back();
  }
}

void RemoveUnitFactors(Graph& graph) {
  const std::vector<bool> constants = FindConstants(graph);
  const auto is_one = [&](ValueId id) {
    const Tensor* tensor = ConstantOf(graph, constants, id);
    return tensor != nullptr && tensor->type == DType::kFloat32 && tensor->shape.empty() &&
           tensor->elements<float>()[0] == 1;
  };
  for (Node& node : graph.nodes) {
    const auto one = std::ranges::find_if(node.inputs, is_one);
    if (node.op != Op::Mul || node.inputs.size() != 2 || one == node.inputs.end()) continue;
    node.inputs.erase(one);
    node.op = Op::Identity;
  }
}

}  // namespace strida
