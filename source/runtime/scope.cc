#include "runtime/scope.h"

#include <algorithm>

#include "schema/op_generated.h"

namespace strida {
namespace {

// The past that an attention extends to make one of its outputs, or kNoValue.
ValueId PastOf(const Node& node, size_t output) {
  size_t keys = 0;
  if (node.op == Op::GroupQueryAttention) keys = 5;
  if (node.op == Op::Attention) keys = 4;
  if (node.op == Op::MultiHeadAttention) keys = 6;
  const bool has_past = keys > 0 && (output == 1 || output == 2) && keys + output <= node.inputs.size();
  return has_past ? node.inputs[keys + output - 1] : kNoValue;
}

}  // namespace

Scope::Scope(const Graph& scope_graph, bool scope_in_loop, OutputSink* scope_sink)
    : graph(scope_graph),
      lifetimes(graph),
      frame(graph.values.size()),
      in_loop(scope_in_loop),
      sink(scope_sink),
      feeds_back(graph.nodes.size()) {}

void Scope::FindGrowth(Feedback feedback) {
  // Exporters start a cache as an empty constant, or as a Concat of one.
  const auto parts = [&](const Node& concat) {
    std::vector<ValueId> ids = concat.inputs;
    std::erase_if(ids, [&](ValueId id) {
      const std::optional<Tensor>& constant = graph.values[id].constant;
      return lifetimes.defined[id] == Lifetimes::kConstant && constant && constant->count() == 0;
    });
    return ids;
  };
  const auto before_views = [&](ValueId id) {
    while (lifetimes.defined[id] >= 0) {
      const Node& node = graph.nodes[lifetimes.defined[id]];
      const bool passes_on = node.op == Op::Slice || node.op == Op::Identity || node.op == Op::OptionalGetElement ||
                             (node.op == Op::Optional && !node.inputs.empty() && node.inputs[0] != kNoValue);
      if (!passes_on && (node.op != Op::Concat || parts(node).size() != 1)) break;
      id = passes_on ? node.inputs[0] : parts(node)[0];
    }
    return id;
  };
  const ValueId input = graph.inputs[feedback.input];
  const ValueId result = before_views(graph.outputs[feedback.output]);
  const int index = lifetimes.defined[result];
  if (index < 0) return;
  const Node& node = graph.nodes[index];
  if (node.op == Op::Concat && !parts(node).empty() && before_views(parts(node)[0]) == input) feeds_back[index] = true;
  const size_t output = std::find(node.outputs.begin(), node.outputs.end(), result) - node.outputs.begin();
  const ValueId past = PastOf(node, output);
  if (past != kNoValue && before_views(past) == input) feeds_back[index] = true;
  for (size_t i = 1; node.op == Op::If && i < node.inputs.size(); ++i) {
    if (before_views(node.inputs[i]) == input) branch_feedback.emplace(index, Feedback{i - 1, output});
  }
}

}  // namespace strida
