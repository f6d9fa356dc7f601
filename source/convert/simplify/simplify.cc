#include "convert/simplify/simplify.h"

#include "convert/simplify/passes.h"
#include "schema/op_generated.h"

namespace strida {
namespace {

// Captured values are the last inputs both of a Loop or If and of each of its graphs.
size_t CountCaptured(const Node& node) {
  return node.inputs.size() - (node.op == Op::Loop ? 2 + node.outputs.size() : 1);
}

std::span<ValueId> Captured(std::vector<ValueId>& inputs, size_t count) { return std::span(inputs).last(count); }

void EraseCaptured(std::vector<ValueId>& inputs, const std::vector<bool>& erased) {
  const size_t first = inputs.size() - erased.size();
  size_t kept = first;
  for (size_t i = 0; i < erased.size(); ++i) {
    if (!erased[i]) inputs[kept++] = inputs[first + i];
  }
  inputs.resize(kept);
}

void EraseCaptured(Node& node, const std::vector<bool>& erased) {
  EraseCaptured(node.inputs, erased);
  for (Graph& graph : node.graphs) EraseCaptured(graph.inputs, erased);
}

// Captured values that folding has made constants become constants of the nested graphs.
void SinkConstants(Node& node, const Graph& outer, const std::vector<bool>& constants) {
  const size_t count = CountCaptured(node);
  std::vector<bool> sunk(count);
  for (size_t i = 0; i < count; ++i) {
    const ValueId id = Captured(node.inputs, count)[i];
    sunk[i] = constants[id];
    if (!sunk[i]) continue;
    for (Graph& graph : node.graphs)
      graph.values[Captured(graph.inputs, count)[i]].constant = outer.values[id].constant;
  }
  EraseCaptured(node, sunk);
}

void RemoveUnreadCaptures(Node& node) {
  const size_t count = CountCaptured(node);
  std::vector<bool> unread(count, true);
  for (Graph& graph : node.graphs) {
    const std::vector<int> reads = CountReads(graph);
    for (size_t i = 0; i < count; ++i) unread[i] = unread[i] && reads[Captured(graph.inputs, count)[i]] == 0;
  }
  EraseCaptured(node, unread);
  for (Graph& graph : node.graphs) RemoveDeadCode(graph);
}

Status SimplifyGraph(Graph& graph, const Evaluator& evaluate, bool is_main) {
  RemoveIdentities(graph, is_main);
  RemoveDeadCode(graph);
  if (evaluate) FoldConstants(graph, evaluate);
  const std::vector<bool> constants = FindConstants(graph);
  for (Node& node : graph.nodes) {
    if (node.graphs.empty()) continue;
    SinkConstants(node, graph, constants);
    for (Graph& nested : node.graphs) STRIDA_TRY(SimplifyGraph(nested, evaluate, false));
    RemoveUnreadCaptures(node);
  }
  RemoveDeadCode(graph);
  return FoldBatchNorms(graph);
}

}  // namespace

Status Simplify(Graph& graph, const Evaluator& evaluate) { return SimplifyGraph(graph, evaluate, true); }

}  // namespace strida
