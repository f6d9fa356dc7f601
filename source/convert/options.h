#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "convert/constant_part.h"
#include "convert/cut.h"

namespace strida {

struct ConvertOptions {
  Evaluator evaluate;                  // For folding constants.
  std::map<std::string, Dims> shapes;  // Inputs whose shapes are to be fixed.
  Cut cut;                             // It comes first, so `shapes` may name its inputs.
  std::vector<std::string> custom;     // The operators that become Custom nodes, each with its domain.
  std::string signature;               // Of a SavedModel or a TFLite file. Empty for the usual one.
  bool simplify = true;
  std::function<void(std::string_view stage, double fraction)> progress;  // Optional.
  std::function<void(const std::string& path)> note_source;  // Optional. It hears of each file of the model.
};

}  // namespace strida
