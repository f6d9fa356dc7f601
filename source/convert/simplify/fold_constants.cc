// Folding first asks only for sizes, which lowering knows without computing the tensors. It then computes the values
// that are worth storing, a batch at a time, and lets go of their sources, so that the weights are never held twice.

#include <algorithm>

#include "convert/simplify/passes.h"
#include "schema/op_generated.h"

namespace strida {
namespace {

// A result is stored if it is this small, or no larger than the constants that it comes from.
constexpr int64_t kSmallElements = 1024;
// On the way to such a result, a tensor may grow this large.
constexpr int64_t kPassingElements = int64_t{1} << 22;
// The results of one evaluation, unless a single node yields more. Planning holds a few times as much.
constexpr int64_t kBatchElements = int64_t{1} << 20;

// Arrays and absent values cannot be stored.
bool YieldsTensors(const Node& node) {
  return IsPlainFunction(node) && node.op != Op::TensorArrayCreate && node.op != Op::TensorArraySplit &&
         node.op != Op::Optional;
}

// Encoded weights stay so in the file, which they would otherwise make several times as large.
bool Decodes(Op op) { return op == Op::DequantizeLinear || op == Op::DequantizePacked || op == Op::Unpack; }

// Even a small layer needs its codes, to be multiplied in integers.
bool DecodesWeights(const Graph& graph, const Node& node) {
  if (node.op != Op::DequantizeLinear || node.inputs.empty() || node.inputs[0] == kNoValue) return false;
  const std::optional<Tensor>& codes = graph.values[node.inputs[0]].constant;
  return !codes || (codes->shape.size() >= 2 && BitsOf(codes->type) == 8);
}

std::vector<ValueId> Present(std::vector<ValueId> ids) {
  std::erase(ids, kNoValue);
  return ids;
}

// The nodes that read only constants and each other, in order.
std::vector<const Node*> FindConstantNodes(const Graph& graph) {
  std::vector<bool> known = FindConstants(graph);
  std::vector<const Node*> nodes;
  for (const Node& node : graph.nodes) {
    const std::vector<ValueId> inputs = Present(node.inputs);
    if (!YieldsTensors(node) || !std::all_of(inputs.begin(), inputs.end(), [&](ValueId id) { return known[id]; })) {
      continue;
    }
    for (const ValueId id : Present(node.outputs)) known[id] = true;
    nodes.push_back(&node);
  }
  return nodes;
}

enum class Ask { kSizes, kValues };

Result<std::vector<Tensor>> Evaluate(const Graph& graph, const std::vector<const Node*>& nodes,
                                     const std::vector<ValueId>& ids, Ask ask, const Evaluator& evaluate) {
  Graph part;
  for (const GraphValue& value : graph.values) part.values.push_back({.constant = value.constant});
  for (const Node* node : nodes) part.nodes.push_back(*node);
  for (const ValueId id : ids) {
    const auto output = static_cast<ValueId>(part.values.size());
    part.values.push_back({.name = std::to_string(id)});
    part.nodes.push_back({.op = ask == Ask::kSizes ? Op::Size : Op::Identity, .inputs = {id}, .outputs = {output}});
    part.outputs.push_back(output);
  }
  RemoveDeadCode(part);
  STRIDA_ASSIGN(const CheckedGraph checked, CheckedGraph::Check(std::move(part)));
  Result<std::vector<Tensor>> results = evaluate(checked);
  for (const GraphValue& value : checked->values) {
    if (value.constant) value.constant->buffer->Evict(0, value.constant->size_bytes());
  }
  return results;
}

// The number of elements of each value that the nodes yield.
Result<std::vector<int64_t>> Measure(const Graph& graph, const std::vector<const Node*>& nodes,
                                     const Evaluator& evaluate) {
  std::vector<ValueId> ids;
  for (const Node* node : nodes) {
    for (const ValueId id : Present(node->outputs)) ids.push_back(id);
  }
  STRIDA_ASSIGN(const std::vector<Tensor> results, Evaluate(graph, nodes, ids, Ask::kSizes, evaluate));
  std::vector<int64_t> sizes(graph.values.size());
  for (size_t i = 0; i < ids.size(); ++i) sizes[ids[i]] = results[i].elements<int64_t>()[0];
  return sizes;
}

// By node number.
std::vector<bool> FindWorthStoring(const Graph& graph, const std::vector<const Node*>& nodes,
                                   const std::vector<int64_t>& sizes) {
  std::vector<int64_t> origins(graph.values.size());  // How many constant elements each value comes from, at most.
  int64_t total = 0;
  for (size_t id = 0; id < origins.size(); ++id) {
    const std::optional<Tensor>& constant = graph.values[id].constant;
    origins[id] = constant ? constant->count() : 0;
    total += origins[id];
  }
  std::vector<bool> too_costly(graph.values.size());
  std::vector<bool> worth(graph.nodes.size());
  for (const Node* node : nodes) {
    int64_t origin = 0;
    int64_t size = 0;
    bool costly = DecodesWeights(graph, *node);
    for (const ValueId id : Present(node->inputs)) {
      origin = std::min(origin + origins[id], total);
      costly = costly || too_costly[id];
    }
    if (Decodes(node->op)) origin = 0;
    for (const ValueId id : Present(node->outputs)) size = std::min(size + sizes[id], kMaxElements);
    for (const ValueId id : Present(node->outputs)) {
      origins[id] = origin;
      too_costly[id] = costly || size > std::max(origin, kPassingElements);
    }
    worth[node - graph.nodes.data()] = !costly && size <= std::max(origin, kSmallElements);
  }
  return worth;
}

// The outputs of the folded nodes that anything else reads, in batches. Those of one node stay together.
std::vector<std::vector<ValueId>> FindNeeded(const Graph& graph, const std::vector<bool>& folded,
                                             const std::vector<int64_t>& sizes) {
  std::vector<bool> needed(graph.values.size());
  for (const ValueId id : graph.outputs) needed[id] = true;
  std::vector<std::vector<ValueId>> batches;
  int64_t room = 0;
  for (size_t i = graph.nodes.size(); i-- > 0;) {
    std::vector<ValueId> outputs = Present(graph.nodes[i].outputs);
    std::erase_if(outputs, [&](ValueId id) { return !needed[id]; });
    if (outputs.empty()) continue;
    if (!folded[i]) {
      for (const ValueId id : Present(graph.nodes[i].inputs)) needed[id] = true;
      continue;
    }
    int64_t size = 0;
    for (const ValueId id : outputs) size += sizes[id];
    if (batches.empty() || size > room) {
      batches.emplace_back();
      room = kBatchElements;
    }
    room -= size;
    batches.back().insert(batches.back().end(), outputs.begin(), outputs.end());
  }
  std::reverse(batches.begin(), batches.end());
  return batches;
}

// Takes the values that have become constants from their nodes, and drops the constants that no output needs any more.
// Values keep their numbers.
void Release(Graph& graph) {
  std::vector<bool> live(graph.values.size());
  for (const ValueId id : graph.inputs) live[id] = true;
  for (const ValueId id : graph.outputs) live[id] = true;
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    for (ValueId& id : node->outputs) {
      if (id != kNoValue && graph.values[id].constant) id = kNoValue;
    }
    if (std::ranges::none_of(node->outputs, [&](ValueId id) { return id != kNoValue && live[id]; })) continue;
    for (const ValueId id : Present(node->inputs)) live[id] = true;
  }
  for (size_t id = 0; id < live.size(); ++id) {
    if (!live[id]) graph.values[id].constant.reset();
  }
}

}  // namespace

// After a failed evaluation the nodes stay, so that the error appears only in a run that reaches them.
void FoldConstants(Graph& graph, const Evaluator& evaluate) {
  const std::vector<const Node*> nodes = FindConstantNodes(graph);
  if (nodes.empty()) return;
  const Result<std::vector<int64_t>> sizes = Measure(graph, nodes, evaluate);
  if (!sizes.ok()) return;
  const std::vector<bool> folded = FindWorthStoring(graph, nodes, *sizes);
  for (const std::vector<ValueId>& ids : FindNeeded(graph, folded, *sizes)) {
    const Result<std::vector<Tensor>> results = Evaluate(graph, nodes, ids, Ask::kValues, evaluate);
    if (!results.ok()) continue;
    for (size_t i = 0; i < ids.size(); ++i) graph.values[ids[i]].constant = (*results)[i];
    Release(graph);
  }
  RemoveDeadCode(graph);
}

}  // namespace strida
