#pragma once

#include <span>
#include <vector>

#include "graph/graph.h"

namespace strida {

// State that a model keeps by itself, with Assign nodes. These are positions among the main graph's inputs and outputs.
struct Variable {
  int input;
  int output;
};

// Their outputs are the graph's last ones.
std::vector<Variable> FindVariables(const Graph& graph);
// The others, which are all that a caller sees.
std::span<const ValueId> ListedOutputs(const Graph& graph);

}  // namespace strida
