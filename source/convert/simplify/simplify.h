#pragma once

#include "convert/constant_part.h"

namespace strida {

// Rewrites a sound graph, and those nested in it, into one that computes the same outputs under the same names with
// less work. Without an evaluator, constants are not folded.
Status Simplify(Graph& graph, const Evaluator& evaluate, Allowance& allowance);

}  // namespace strida
