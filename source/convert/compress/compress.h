#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "graph/checked_graph.h"

// Makes a model's weights, and perhaps its activations, narrower. See docs/quantization.md.
namespace strida {

// In order of size.
enum class WeightType { kFloat32, kFloat16, kInt8, kInt4 };

// Such as "int8".
std::string_view ToString(WeightType type);

// Runs a graph on each sample, and hands over its outputs. One that is no tensor has no buffer.
using OutputVisitor = std::function<Status(std::span<const Tensor> outputs)>;
using SampleRunner = std::function<Status(const CheckedGraph&, const OutputVisitor&)>;

struct CompressOptions {
  static constexpr int64_t kPerChannel = -1;

  WeightType weights = WeightType::kInt8;
  int64_t block = 0;  // The weights that share a scale. 0 is kPerChannel for int8, and 32 for int4.
  SampleRunner run;   // Null if there are no samples.
  bool calibrate = false;
  int64_t keep_float = 0;  // So many of the calibrated layers with the largest errors.
  std::function<void(std::string_view stage, double fraction)> progress;  // Optional.
};

// An error is the root mean square of a difference over that of the original.
struct CompressReport {
  struct Layer {
    std::string name;
    Op op;
    WeightType weights = WeightType::kFloat32;
    bool quantized_input = false;
    double weight_error = 0;
    std::optional<double> output_error;  // If it alone is quantised.
  };
  struct Output {
    std::string name;
    double error;
    double largest_error;  // Over the largest magnitude.
    int64_t not_finite;    // The elements that became so. The errors leave them out.
  };

  std::vector<Layer> layers;
  std::vector<Output> outputs;  // Those of floats, if there are samples.
};

Result<CheckedGraph> Compress(const CheckedGraph& original, const CompressOptions& options, CompressReport& report);

}  // namespace strida
