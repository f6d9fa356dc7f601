#pragma once

#include <algorithm>
#include <functional>
#include <span>
#include <unordered_map>
#include <vector>

#include "convert/allowance.h"
#include "graph/checked_graph.h"

namespace strida {

// Runs a graph that has no inputs, and returns its outputs, which are tensors. It fails past `max_work`, whose unit is
// about the Allowance's.
using Evaluator = std::function<Result<std::vector<Tensor>>(const CheckedGraph& graph, double max_work)>;

inline bool IsAmong(Op op, std::initializer_list<Op> ops) { return std::ranges::count(ops, op) > 0; }

// Whether equal inputs are sure to give equal outputs, and are known to do so at once: a loop may never end.
bool IsPlainFunction(const Node& node);

// Whether the first output is an array. `is_array` says that of the values so far.
bool YieldsArray(const Node& node, const std::vector<bool>& is_array);

// The number of elements of each value that it has.
using ElementCounts = std::unordered_map<ValueId, int64_t>;

// About what it takes to compute a node, in the Allowance's unit.
int64_t WorkOf(const Node& node, const ElementCounts& counts);

// The nodes that compute some values from constants alone. Its cost follows their number, not the size of the graph.
// Evaluations are paid for from the allowance, and give nothing if that runs out or if they fail.
class ConstantPart {
 public:
  // `makers` has, by value, the number of the node that yields it, or -1 for a constant. What is `known` needs no node.
  ConstantPart(const Graph& graph, std::span<const int> makers, std::span<const ValueId> wanted,
               const std::unordered_map<ValueId, Tensor>& known = {});

  // Of all its values, with 0 for an array. Lowering knows most without computing the tensors.
  std::optional<ElementCounts> Measure(const Evaluator& evaluate, Allowance& allowance) const;
  // The wanted values. The counts may be those of a larger part.
  std::optional<std::vector<Tensor>> Compute(const ElementCounts& counts, const Evaluator& evaluate,
                                             Allowance& allowance) const;

 private:
  int64_t Work(const ElementCounts& counts) const;
  // Applies `op` to each of the values.
  std::optional<std::vector<Tensor>> Run(Op op, const std::vector<ValueId>& ids, double max_work,
                                         const Evaluator& evaluate, Allowance& allowance) const;

  const Graph& graph_;
  std::vector<int> nodes_;        // Their numbers in `graph_`, in order.
  std::vector<ValueId> sources_;  // By value of the part: its id in `graph_`.
  std::vector<ValueId> wanted_;   // Values of the part.
  Graph part_;
};

}  // namespace strida
