#pragma once

#include <vector>

#include "graph/graph.h"

// Which values of a graph are constants, and which are read.
namespace strida {

// By value. An input's default is not a constant, since a caller may replace it.
std::vector<bool> FindConstants(const Graph& graph);
// Null unless the value is among the `constants`, which may be older than it.
const Tensor* ConstantOf(const Graph& graph, const std::vector<bool>& constants, ValueId id);
// By value. Being an output of the graph counts as a read.
std::vector<int> CountReads(const Graph& graph);

// Replaces each id that is not left out by `new_ids[id]`.
void Renumber(std::vector<ValueId>& ids, const std::vector<ValueId>& new_ids);

// Removes the nodes and values that no output needs, and renumbers the values. Inputs stay.
void RemoveDeadCode(Graph& graph);

}  // namespace strida
