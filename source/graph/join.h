#pragma once

#include <span>
#include <string>

#include "graph/checked_graph.h"

namespace strida {

struct JoinLink {
  std::string input;   // Of the second graph.
  std::string output;  // Of the first.
};

// One graph that runs both. Without links, ports of the same name are joined, or if there are none, all in order. The
// others stay, and inputs of the same name become one.
Result<CheckedGraph> JoinGraphs(const CheckedGraph& first, const CheckedGraph& second, std::span<const JoinLink> links);

}  // namespace strida
