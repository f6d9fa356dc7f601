#include "graph/variables.h"

#include "schema/op_generated.h"

namespace strida {

std::vector<Variable> FindVariables(const Graph& graph) {
  std::vector<int> positions(graph.values.size(), -1);
  for (int i = 0; i < std::ssize(graph.inputs); ++i) positions[graph.inputs[i]] = i;
  std::vector<int> assigned(graph.values.size(), -1);  // For the result of an Assign, the position of its variable.
  for (const Node& node : graph.nodes) {
    if (node.op != Op::Assign || node.inputs.empty() || node.outputs.empty()) continue;
    if (node.inputs[0] != kNoValue && node.outputs[0] != kNoValue)
      assigned[node.outputs[0]] = positions[node.inputs[0]];
  }
  std::vector<Variable> variables;
  for (auto i = static_cast<int>(graph.outputs.size()); i-- > 0 && assigned[graph.outputs[i]] >= 0;) {
    variables.push_back({.input = assigned[graph.outputs[i]], .output = i});
  }
  return variables;
}

std::span<const ValueId> ListedOutputs(const Graph& graph) {
  return std::span(graph.outputs).first(graph.outputs.size() - FindVariables(graph).size());
}

}  // namespace strida
