#pragma once

#include <cstdint>

#include "graph/graph.h"

namespace strida::fuzz {

// Makes a few changes that mostly leave the graph sound, so that they reach the operators: to attributes, constants,
// declared types and wiring. It also grafts on nodes and attributes from the graphs that it has seen.
void Mutate(Graph& graph, uint32_t seed);

}  // namespace strida::fuzz
