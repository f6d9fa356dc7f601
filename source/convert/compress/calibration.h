#pragma once

#include <map>

#include "convert/compress/histogram.h"
#include "convert/compress/weights.h"

// What runs on samples tell about a model.
namespace strida {

// What becomes of the main graph's layers.
struct Calibration {
  // Of their inputs, and of the shortcuts.
  std::map<ValueId, ActivationGrid> grids;
  std::map<size_t, ValueId> shortcuts;  // By node: the output of a convolution that waits to be added to a later one's.
  std::map<size_t, double> errors;      // By node.
  std::set<size_t> quantized;           // Those that are not kept in float.
};

Result<Calibration> Calibrate(const Graph& graph, const CompressOptions& options, WeightEncoder& encoder);

// Appends the nodes that round x to the grid.
Result<ValueId> RoundToGrid(ValueId x, const ActivationGrid& grid, const Appender& graph);

Result<std::vector<CompressReport::Output>> CompareOutputs(const CheckedGraph& original, const CheckedGraph& compressed,
                                                           const SampleRunner& run);

}  // namespace strida
