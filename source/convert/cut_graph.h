// Cutting a graph that has been converted already.
#pragma once

#include <span>

#include "convert/cut.h"

namespace strida {

// Numbers the values that share a name, as those within one source operator do. Inputs, outputs and `kept` keep theirs.
void MakeNamesUnique(Graph& graph, std::span<const ValueId> kept = {});

// These take a graph whose names are unique.
Wiring WiringOf(const Graph& graph);
Status CutGraph(Graph& graph, const Cut& cut);

}  // namespace strida
