#pragma once

#include <string>
#include <utility>
#include <vector>

#include "graph/graph.h"

// For the passes that add to a finished graph.
namespace strida {

inline ValueId AppendValue(Graph& graph, GraphValue value = {}) {
  graph.values.push_back(std::move(value));
  return static_cast<ValueId>(graph.values.size() - 1);
}

// Appends nodes under one name, and their constants.
class Appender {
 public:
  explicit Appender(Graph& graph, std::string name = "") : graph_(graph), name_(std::move(name)) {}

  ValueId Constant(Tensor tensor) const { return AppendValue(graph_, {.constant = std::move(tensor)}); }

  // Gives the node's one output.
  ValueId Add(Op op, std::vector<ValueId> inputs, std::vector<Attribute> attributes = {}) const {
    const ValueId output = AppendValue(graph_);
    graph_.nodes.push_back({.op = op,
                            .name = name_,
                            .inputs = std::move(inputs),
                            .outputs = {output},
                            .attributes = std::move(attributes)});
    return output;
  }

 private:
  Graph& graph_;
  std::string name_;
};

}  // namespace strida
