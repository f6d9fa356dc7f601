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

// One node may take this much work, or this much for each constant element that it comes from.
constexpr int64_t kCostlyWork = int64_t{1} << 28;
constexpr int64_t kWorkPerElement = 64;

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

// By value: the number of the node that yields it, if that reads only constants and other such nodes, or -1.
std::vector<int> FindMakers(const Graph& graph) {
  const std::vector<bool> constants = FindConstants(graph);
  std::vector<int> makers(graph.values.size(), -1);
  const auto is_known = [&](ValueId id) { return id == kNoValue || constants[id] || makers[id] >= 0; };
  for (int number = 0; number < std::ssize(graph.nodes); ++number) {
    const Node& node = graph.nodes[number];
    if (!YieldsTensors(node) || !std::ranges::all_of(node.inputs, is_known)) continue;
    for (const ValueId id : Present(node.outputs)) makers[id] = number;
  }
  return makers;
}

// By node number.
std::vector<bool> FindWorthStoring(const Graph& graph, const std::vector<int>& makers, const ElementCounts& sizes) {
  std::vector<int64_t> origins(graph.values.size());  // How many constant elements each value comes from, at most.
  int64_t total = 0;
  for (size_t id = 0; id < origins.size(); ++id) {
    const std::optional<Tensor>& constant = graph.values[id].constant;
    origins[id] = constant ? constant->count() : 0;
    total += origins[id];
  }
  std::vector<bool> too_costly(graph.values.size());
  std::vector<bool> worth(graph.nodes.size());
  for (const Node& node : graph.nodes) {
    const std::vector<ValueId> outputs = Present(node.outputs);
    if (outputs.empty() || makers[outputs[0]] < 0) continue;
    int64_t origin = 0;
    int64_t size = 0;
    bool costly = DecodesWeights(graph, node);
    for (const ValueId id : Present(node.inputs)) {
      origin = std::min(origin + origins[id], total);
      costly = costly || too_costly[id];
    }
    costly = costly || WorkOf(node, sizes) > std::max(kCostlyWork, kWorkPerElement * origin);
    if (Decodes(node.op)) origin = 0;
    for (const ValueId id : outputs) size = std::min(size + sizes.at(id), kMaxElements);
    for (const ValueId id : outputs) {
      origins[id] = origin;
      too_costly[id] = costly || size > std::max(origin, kPassingElements);
    }
    worth[makers[outputs[0]]] = !costly && size <= std::max(origin, kSmallElements);
  }
  return worth;
}

// The outputs of the folded nodes that anything else reads, in batches. Those of one node stay together.
std::vector<std::vector<ValueId>> FindNeeded(const Graph& graph, const std::vector<bool>& folded,
                                             const ElementCounts& sizes) {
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
    for (const ValueId id : outputs) size += sizes.at(id);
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

// Makes constants of values, and at once drops the constants that only their nodes needed. Values keep their numbers.
class Storer {
 public:
  Storer(Graph& graph, const std::vector<int>& makers)
      : graph_(graph), makers_(makers), reads_(CountReads(graph)), open_outputs_(graph.nodes.size()) {
    for (const int maker : makers) {
      if (maker >= 0) ++open_outputs_[maker];
    }
  }

  void Store(ValueId id, const Tensor& tensor) {
    graph_.values[id].constant = tensor;
    for (std::vector<ValueId> closed = {id}; !closed.empty();) {
      const int maker = makers_[closed.back()];
      closed.pop_back();
      if (maker < 0 || --open_outputs_[maker] > 0) continue;
      for (const ValueId input : Present(graph_.nodes[maker].inputs)) {
        if (--reads_[input] > 0) continue;
        graph_.values[input].constant.reset();
        closed.push_back(input);
      }
    }
  }

  void Finish() {
    for (Node& node : graph_.nodes) {
      for (ValueId& id : node.outputs) {
        if (id != kNoValue && graph_.values[id].constant) id = kNoValue;
      }
    }
    RemoveDeadCode(graph_);
  }

 private:
  Graph& graph_;
  const std::vector<int>& makers_;
  std::vector<int> reads_;
  std::vector<int> open_outputs_;  // By node: how many of its outputs are read, and not yet stored.
};

}  // namespace

// After a failed evaluation the nodes stay, so that the error appears only in a run that reaches them. They also stay
// once the allowance is spent.
void FoldConstants(Graph& graph, const Evaluator& evaluate, Allowance& allowance) {
  const std::vector<int> makers = FindMakers(graph);
  std::vector<ValueId> made;
  for (ValueId id = 0; id < std::ssize(makers); ++id) {
    if (makers[id] >= 0) made.push_back(id);
  }
  if (made.empty() || !evaluate) return;
  const std::optional<ElementCounts> sizes = ConstantPart(graph, makers, made).Measure(evaluate, allowance);
  if (!sizes) return;
  Storer storer(graph, makers);
  for (const std::vector<ValueId>& ids : FindNeeded(graph, FindWorthStoring(graph, makers, *sizes), *sizes)) {
    if (!allowance.has_work()) break;
    const auto results = ConstantPart(graph, makers, ids).Compute(*sizes, evaluate, allowance);
    for (size_t i = 0; results && i < ids.size(); ++i) storer.Store(ids[i], (*results)[i]);
  }
  storer.Finish();
}

}  // namespace strida
