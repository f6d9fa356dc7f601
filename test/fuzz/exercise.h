#pragma once

#include "graph/checked_graph.h"

namespace strida::fuzz {

// Small enough that a model at the limits still takes only a moment under the sanitizers.
inline constexpr uint64_t kMemoryLimitBytes = uint64_t{32} << 20;

// For folding constants.
Result<std::vector<Tensor>> Evaluate(const CheckedGraph& graph, double max_work);

// Runs a model a few times, on made-up inputs of changing shapes. `choices` decides those, and the session's options.
// It may be refused. Returns whether a run succeeded.
bool Exercise(const CheckedGraph& graph, uint64_t choices);

}  // namespace strida::fuzz
