#pragma once

#include "convert/graph_builder.h"

namespace strida {

// Rewrites a sound graph, and those nested in it, into one that computes the same outputs under the same names with
// less work. Without an evaluator, constants are not folded.
Status Simplify(Graph& graph, const Evaluator& evaluate);

}  // namespace strida
