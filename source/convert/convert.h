#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "convert/cut.h"
#include "graph/checked_graph.h"

namespace strida {

// Runs a graph that has no inputs, and returns its outputs, which are tensors.
using Evaluator = std::function<Result<std::vector<Tensor>>(const CheckedGraph&)>;

struct ConvertOptions {
  Evaluator evaluate;                  // For folding constants.
  std::map<std::string, Dims> shapes;  // Inputs whose shapes are to be fixed.
  Cut cut;                             // It comes first, so `shapes` may name its inputs.
  std::vector<std::string> custom;     // The operators that become Custom nodes, each with its domain.
  bool simplify = true;
  std::function<void(std::string_view stage, double fraction)> progress;  // Optional.
  std::function<void(const std::string& path)> note_source;  // Optional. It hears of each further file of the model.
};

// Reads a model in any format that Strida knows, .strida included. The content tells the format.
Result<CheckedGraph> Import(const std::string& path, const ConvertOptions& options);

// Of a file as it is. Its operators need not be supported.
Result<Wiring> ReadWiring(const std::string& path);

}  // namespace strida
