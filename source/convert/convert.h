#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "graph/checked_graph.h"

namespace strida {

// Runs a graph that has no inputs, and returns its outputs, which are tensors.
using Evaluator = std::function<Result<std::vector<Tensor>>(const CheckedGraph&)>;

struct ConvertOptions {
  Evaluator evaluate;                  // For folding constants.
  std::map<std::string, Dims> shapes;  // Inputs whose shapes are to be fixed.
  bool simplify = true;
  std::function<void(std::string_view stage, double fraction)> progress;  // Optional.
};

// Reads a model in any format that Strida knows, .strida included. The content tells the format.
Result<CheckedGraph> Import(const std::string& path, const ConvertOptions& options);

}  // namespace strida
