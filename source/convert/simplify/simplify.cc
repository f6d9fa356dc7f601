#include "convert/simplify/simplify.h"

#include "convert/simplify/passes.h"

namespace strida {
namespace {

Status SimplifyGraph(Graph& graph, const Evaluator& evaluate, Budget& budget, bool is_main) {
  RemoveIdentities(graph, is_main);
  RemoveDeadCode(graph);
  FoldConstants(graph, evaluate, budget);
  RemoveUnitFactors(graph);
  NameCastTypes(graph);
  RemoveIdentities(graph, is_main);
  if (SinkTransposes(graph)) {
    RemoveIdentities(graph, is_main);
    RemoveDeadCode(graph);
    FoldConstants(graph, evaluate, budget);
  }
  const std::vector<bool> constants = FindConstants(graph);
  for (Node& node : graph.nodes) {
    if (node.graphs.empty()) continue;
    RemoveUnreadResults(node);
    SinkConstants(node, graph, constants);
    for (Graph& nested : node.graphs) STRIDA_TRY(SimplifyGraph(nested, evaluate, budget, false));
    RemoveUnreadCaptures(node);
  }
  FindSoftmaxes(graph);
  FoldPads(graph);
  RemoveDeadCode(graph);
  STRIDA_TRY(FoldBatchNorms(graph, budget));
  STRIDA_TRY(MergeConvolutions(graph, budget));
  RemoveIdentities(graph, is_main);
  ShareDuplicates(graph);
  STRIDA_TRY(PackNibbles(graph, budget));
  SinkDecoders(graph);
  RemoveDeadCode(graph);
  return {};
}

}  // namespace

Status Simplify(Graph& graph, const Evaluator& evaluate, Budget& budget) {
  return SimplifyGraph(graph, evaluate, budget, true);
}

}  // namespace strida
