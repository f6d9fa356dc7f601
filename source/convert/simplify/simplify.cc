#include "convert/simplify/simplify.h"

#include "convert/simplify/passes.h"

namespace strida {
namespace {

Status SimplifyGraph(Graph& graph, const Evaluator& evaluate, Allowance& allowance, bool is_main) {
  RemoveIdentities(graph, is_main);
  RemoveDeadCode(graph);
  FoldConstants(graph, evaluate, allowance);
  RemoveUnitFactors(graph);
  NameCastTypes(graph);
  RemoveIdentities(graph, is_main);
  if (SinkTransposes(graph)) {
    RemoveIdentities(graph, is_main);
    RemoveDeadCode(graph);
    FoldConstants(graph, evaluate, allowance);
  }
  const std::vector<bool> constants = FindConstants(graph);
  for (Node& node : graph.nodes) {
    if (node.graphs.empty()) continue;
    RemoveUnreadResults(node);
    SinkConstants(node, graph, constants);
    for (Graph& nested : node.graphs) STRIDA_TRY(SimplifyGraph(nested, evaluate, allowance, false));
    RemoveUnreadCaptures(node);
  }
  FindSoftmaxes(graph);
  FoldPads(graph);
  RemoveDeadCode(graph);
  STRIDA_TRY(FoldBatchNorms(graph, allowance));
  STRIDA_TRY(MergeConvolutions(graph, allowance));
  RemoveIdentities(graph, is_main);
  ShareDuplicates(graph);
  STRIDA_TRY(PackNibbles(graph, allowance));
  SinkDecoders(graph);
  RemoveDeadCode(graph);
  return {};
}

}  // namespace

Status Simplify(Graph& graph, const Evaluator& evaluate, Allowance& allowance) {
  return SimplifyGraph(graph, evaluate, allowance, true);
}

}  // namespace strida
