#pragma once

#include <memory>

#include "core/status.h"
#include "graph/graph.h"

namespace strida {

// How many graphs may lie around a nested one.
inline constexpr int kMaxGraphDepth = 32;

// A graph whose structure is known to be sound, at every depth: ids are in range, each value that is read was defined
// once and earlier, constants have the bytes that their shapes need, operators and types exist, the main graph's
// inputs have types and distinct names, nesting is bounded, and only Loop and If have graphs, whose inputs and outputs
// match the node's. Whether an operator accepts its inputs and attributes is for its geometry computer to say.
//
// It is immutable, and copies share it.
class CheckedGraph {
 public:
  static Result<CheckedGraph> Check(Graph graph);

  const Graph& operator*() const { return *graph_; }
  const Graph* operator->() const { return graph_.get(); }

 private:
  explicit CheckedGraph(std::shared_ptr<const Graph> graph) : graph_(std::move(graph)) {}

  std::shared_ptr<const Graph> graph_;
};

}  // namespace strida
