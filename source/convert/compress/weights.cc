#include "convert/compress/weights.h"

#include <numeric>
#include <string_view>

#include "convert/literals.h"
#include "convert/value_uses.h"
#include "schema/op_generated.h"

namespace strida {
namespace {

// Fewer weights would save little, and may be no learned ones at all.
constexpr int64_t kMinWeights = 256;
constexpr int64_t kUsualBlock = 32;
constexpr int64_t kBlockMultiple = 8;

// It does not depend on the order of the elements.
uint64_t SumOfWords(const Tensor& weights) {
  const std::span words(reinterpret_cast<const uint16_t*>(weights.data()), weights.size_bytes() / 2);
  return std::accumulate(words.begin(), words.end(), uint64_t{0},
                         [](uint64_t sum, uint64_t word) { return sum + word * word; });
}

}  // namespace

Result<WeightEncoder> WeightEncoder::Make(const Graph& graph, const CompressOptions& options) {
  if (options.block != 0 && options.weights == WeightType::kFloat16) {
    return InvalidArgument("fp16 weights have no scales, so they take no block size; leave it out");
  }
  if (options.block != CompressOptions::kPerChannel && (options.block < 0 || options.block % kBlockMultiple != 0)) {
    return InvalidArgument("the block size is {}; give a multiple of {}, such as 32", options.block, kBlockMultiple);
  }
  WeightEncoder encoder(options);
  if (options.weights == WeightType::kInt4) encoder.Survey(graph);
  return encoder;
}

void WeightEncoder::Survey(const Graph& graph) {
  const std::vector<bool> constants = FindConstants(graph);
  for (const Node& node : graph.nodes) {
    for (const Graph& nested : node.graphs) Survey(nested);
    const std::optional<Layer> layer = AsLayer(graph, constants, node);
    if (!layer || layer->kind == Layer::kOther || layer->weights.shape.size() != 2) continue;
    const Tensor& weights = layer->weights;
    (layer->kind == Layer::kTable ? tables_ : matrices_).emplace(weights.type, weights.count(), SumOfWords(weights));
  }
}

// 0 for one scale for each channel.
int64_t WeightEncoder::BlockOf(const Layer& layer, WeightType type) const {
  const int64_t depth = layer.weights.shape[layer.kind == Layer::kColumns ? 0 : 1];
  int64_t block = options_->block;
  if (type == WeightType::kInt4 && block <= 0) block = block == 0 ? kUsualBlock : depth;
  if (block <= 0 || type != options_->weights || layer.kind == Layer::kTransposedFilters) return 0;
  block = std::gcd(block, depth);
  return block % kBlockMultiple == 0 ? block : 0;
}

WeightType WeightEncoder::TypeOf(const Layer& layer) const {
  const Tensor& weights = layer.weights;
  const WeightType own = weights.type == DType::kFloat16 ? WeightType::kFloat16 : WeightType::kFloat32;
  const WeightType wanted = options_->weights;
  if (layer.kind == Layer::kOther) return own;
  if (options_->calibrate && layer.kind != Layer::kTable) return wanted;
  if (weights.count() < kMinWeights || (layer.has_narrow_groups && wanted != WeightType::kFloat16)) return own;
  if (wanted != WeightType::kInt4) return wanted;
  // A language model loses most where its table of tokens also gives the logits.
  const Fingerprint print = {weights.type, weights.count(), SumOfWords(weights)};
  const bool is_tied = tables_.contains(print) && matrices_.contains(print);
  return is_tied || BlockOf(layer, wanted) == 0 ? WeightType::kInt8 : wanted;
}

Result<ValueId> WeightEncoder::Encode(const Layer& layer, const Appender& graph, CompressReport::Layer& report) {
  const WeightType type = report.weights = TypeOf(layer);
  const DType original = layer.weights.type;
  if (type == WeightType::kFloat32 || (type == WeightType::kFloat16 && original == DType::kFloat16)) {
    return kNoValue;
  }
  // Each output's weights then lie together, as they do in a table.
  const bool transposed = layer.kind == Layer::kColumns;
  STRIDA_ASSIGN(const Tensor weights, ToFloat32(layer.weights, transposed));
  const int64_t block = BlockOf(layer, type);
  const int axis = block > 0 || layer.kind == Layer::kTransposedFilters ? 1 : 0;
  const std::string_view bytes(reinterpret_cast<const char*>(weights.data()), weights.size_bytes());
  const std::string key =
      Format("{} {} {} {} {}", weights.shape, type, block, axis, std::hash<std::string_view>()(bytes));
  if (!rounded_.contains(key)) {
    Result<Rounded> made = type == WeightType::kFloat16 ? RoundToHalves(weights)
                           : block == 0                 ? RoundByChannel(weights, axis)
                                        : RoundByBlock(weights, block, type == WeightType::kInt4 ? 4 : 8);
    if (!made.ok() && made.status().code() == ErrorCode::kInvalidArgument) {
      return InvalidArgument("the weights of {} '{}' do not fit {}: they {}", OpName(report.op), report.name, type,
                             made.status().message());
    }
    STRIDA_ASSIGN(rounded_[key], std::move(made));
  }
  layer.weights.buffer->Evict(0, layer.weights.size_bytes());

  const Rounded& rounded = rounded_[key];
  report.weight_error = rounded.error;
  ValueId decoded = graph.Constant(rounded.codes);
  if (type == WeightType::kFloat16) {
    decoded = graph.Add(Op::Cast, {decoded}, {IntAttribute("to", static_cast<int>(original))});
  } else {
    std::vector<ValueId> inputs = {decoded, graph.Constant(rounded.scales)};
    std::vector<Attribute> attributes = {IntAttribute("axis", axis), IntAttribute("block_size", block),
                                         IntAttribute("output_dtype", static_cast<int>(original))};
    if (type == WeightType::kInt4) {
      constexpr uint8_t kMiddle = 8;
      STRIDA_ASSIGN(Tensor zero, Tensor::Copy(DType::kUint8, {}, &kMiddle));
      inputs.push_back(graph.Constant(std::move(zero)));
      attributes.push_back(IntAttribute("nibbles", 1));
    }
    decoded = graph.Add(Op::DequantizeLinear, std::move(inputs), std::move(attributes));
  }
  return transposed ? graph.Add(Op::Transpose, {decoded}, {{"perm", std::vector<int64_t>{1, 0}}}) : decoded;
}

}  // namespace strida
