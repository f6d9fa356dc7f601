#include "runtime/scope.h"

#include "schema/op_generated.h"

namespace strida {

Scope::Scope(const Graph& scope_graph, bool scope_in_loop, OutputSink* scope_sink)
    : graph(scope_graph),
      lifetimes(graph),
      frame(graph.values.size()),
      in_loop(scope_in_loop),
      sink(scope_sink),
      feeds_back(graph.nodes.size()) {}

void Scope::FindGrowth(ValueId input, ValueId output) {
  const auto before_slices = [&](ValueId id) {
    while (lifetimes.defined[id] >= 0) {
      const Node& node = graph.nodes[lifetimes.defined[id]];
      if (node.op != Op::Slice && node.op != Op::Identity) break;
      id = node.inputs[0];
    }
    return id;
  };
  const int index = lifetimes.defined[before_slices(output)];
  if (index < 0 || graph.nodes[index].op != Op::Concat) return;
  if (before_slices(graph.nodes[index].inputs[0]) == input) feeds_back[index] = true;
}

}  // namespace strida
