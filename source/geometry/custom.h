#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>

#include "graph/checked_graph.h"

namespace strida {

// What an application defines for a Custom node: one of the two functions. An input that is left out has no type.
struct CustomOperator {
  // Gives a graph of other operators, which takes the inputs that are present. Those have no elements here.
  std::function<Result<CheckedGraph>(const Node& node, std::span<const Tensor> inputs)> compose;
  // Gives the outputs, in memory of their own.
  std::function<Result<std::vector<Tensor>>(const Node& node, std::span<const Tensor> inputs)> run;
};

using CustomOperators = std::map<std::string, CustomOperator>;

// Null if the node is not a Custom one, or has no definition.
const CustomOperator* FindDefinition(const CustomOperators& operators, const Node& node);

}  // namespace strida
