#pragma once

#include <memory>
#include <span>
#include <string>

#include "graph/checked_graph.h"

namespace strida {

// Checks a .strida file in host memory, at any address. The graph's constants point into it, if they are aligned there.
Result<CheckedGraph> ReadModel(const std::shared_ptr<Buffer>& file);

// The lowest version of the format that can hold the graph.
uint32_t FormatVersionOf(const Graph& graph);

// On failure, a file already at `path` stays as it was.
Status WriteModel(const CheckedGraph& graph, const std::string& path);

}  // namespace strida
