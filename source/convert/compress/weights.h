#pragma once

#include <map>
#include <set>

#include "convert/appender.h"
#include "convert/compress/compress.h"
#include "convert/compress/layers.h"
#include "convert/compress/rounding.h"

namespace strida {

// Replaces the weights of layers with codes and the nodes that decode them. Equal weights share their codes.
class WeightEncoder {
 public:
  // It looks at all the layers of the graph, and of those nested in it.
  static Result<WeightEncoder> Make(const Graph& graph, const CompressOptions& options);

  // The type that the layer's weights get.
  WeightType TypeOf(const Layer& layer) const;
  // Appends the nodes, and returns what stands for the weights, or kNoValue if they stay. It fills in what the report
  // says of them.
  Result<ValueId> Encode(const Layer& layer, const Appender& graph, CompressReport::Layer& report);

 private:
  // The type and the size of the weights, and a hash of them that their transpose shares.
  using Fingerprint = std::tuple<DType, int64_t, uint64_t>;

  explicit WeightEncoder(const CompressOptions& options) : options_(&options) {}
  void Survey(const Graph& graph);
  int64_t BlockOf(const Layer& layer, WeightType type) const;

  const CompressOptions* options_;
  std::set<Fingerprint> tables_;
  std::set<Fingerprint> matrices_;
  std::map<std::string, Rounded> rounded_;
};

}  // namespace strida
