#include "convert/compress/rounding.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

namespace strida {
namespace {

constexpr float kLargestHalf = 65504;
constexpr float kLeastNormalHalf = 0x1p-14f;

// Rounds to even, as nearbyint would in a call.
float RoundSmall(float x) { return (x + 0x1.8p23f) - 0x1.8p23f; }

class Error {
 public:
  void Add(double weight, double rounded) {
    difference_ += (weight - rounded) * (weight - rounded);
    total_ += weight * weight;
  }
  double relative() const { return total_ > 0 ? std::sqrt(difference_ / total_) : 0; }

 private:
  double difference_ = 0;
  double total_ = 0;
};

Result<float> LargestOf(std::span<const float> weights) {
  float largest = 0;
  for (const float weight : weights) {
    if (!std::isfinite(weight)) {
      return InvalidArgument("hold {}; leave the model's weights as they are",
                             std::isnan(weight) ? "NaN" : "an infinity");
    }
    largest = std::max(largest, std::abs(weight));
  }
  return largest;
}

// The codes of one block. They are the weights times the inverse of the scale, rounded, from `low` to `high`.
struct Levels {
  float Code(float weight, float inverse) const { return RoundSmall(std::min(std::max(weight * inverse, low), high)); }

  // No code times this overflows, even if the weights are a mask of the lowest float.
  float Bounded(float scale) const {
    const float limit = std::numeric_limits<float>::max() / (high + 1);
    return std::clamp(scale, -limit, limit);
  }

  // Tries several codes for the largest weight, either sign, each with the scale that then fits best.
  float BestScale(std::span<const float> weights) const {
    const float extreme = std::ranges::max(weights, {}, [](float weight) { return std::abs(weight); });
    if (std::abs(extreme) < 1e-30f) return 0;
    if (low == -high) return std::abs(extreme) / high;
    constexpr int kTries = 16;
    float targets[kTries];
    float products[kTries] = {};
    float squares[kTries] = {};
    for (int i = 0; i < kTries; ++i) {
      targets[i] = i < 12 ? low + 1.2f - 0.2f * static_cast<float>(i) : high - 0.4f + 0.3f * static_cast<float>(i - 12);
    }
    for (const float weight : weights) {
      const float share = weight / extreme;
      for (int i = 0; i < kTries; ++i) {
        const float code = Code(share, targets[i]);
        products[i] += code * share;
        squares[i] += code * code;
      }
    }
    int best = 0;
    for (int i = 1; i < kTries; ++i) {
      if (products[i] * products[i] * squares[best] > products[best] * products[best] * squares[i]) best = i;
    }
    return extreme * (products[best] / squares[best]);
  }

  float low;
  float high;
};

float InverseOf(float scale) { return scale != 0 ? 1 / scale : 0; }

}  // namespace

Result<Tensor> ToFloat32(const Tensor& weights, bool transposed) {
  if (weights.type == DType::kFloat32 && !transposed) return weights;
  const int64_t rows = weights.shape[0];
  const int64_t columns = weights.count() / rows;
  STRIDA_ASSIGN(Tensor result, Tensor::Allocate(DType::kFloat32, transposed ? Dims{columns, rows} : weights.shape));
  const std::span<float> to = result.elements<float>();
  const std::span<const float> floats = weights.elements<const float>();
  const std::span<const uint16_t> halves = weights.elements<const uint16_t>();
  constexpr int64_t kStrip = 16;  // Of columns, which a line of the cache holds.
  for (int64_t first = 0; first < columns; first += kStrip) {
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t column = first; column < std::min(first + kStrip, columns); ++column) {
        const int64_t at = row * columns + column;
        to[transposed ? column * rows + row : at] =
            weights.type == DType::kFloat32 ? floats[at] : FromFloat16(halves[at]);
      }
    }
  }
  return result;
}

Result<Rounded> RoundToHalves(const Tensor& weights) {
  const std::span<const float> from = weights.elements<const float>();
  STRIDA_ASSIGN(const float largest, LargestOf(from));
  constexpr std::string_view kAdvice = "use int8, which has scales, or leave them float32";
  if (largest > kLargestHalf) {
    return InvalidArgument("reach {:g}, and float16 ends at {:g}; {}", largest, kLargestHalf, kAdvice);
  }
  if (largest > 0 && largest < kLeastNormalHalf) {
    return InvalidArgument("are at most {:g}, and float16 loses its digits below {:g}; {}", largest, kLeastNormalHalf,
                           kAdvice);
  }
  Rounded result;
  STRIDA_ASSIGN(result.codes, Tensor::Allocate(DType::kFloat16, weights.shape));
  const std::span<uint16_t> to = result.codes.elements<uint16_t>();
  Error error;
  for (size_t i = 0; i < from.size(); ++i) error.Add(from[i], FromFloat16(to[i] = ToFloat16(from[i])));
  result.error = error.relative();
  return result;
}

Result<Rounded> RoundByChannel(const Tensor& weights, int axis) {
  const int64_t channels = weights.shape[axis];
  const int64_t inner = ElementCount(std::span(weights.shape).subspan(axis + 1));
  const std::span<const float> from = weights.elements<const float>();
  Rounded result;
  STRIDA_ASSIGN(result.codes, Tensor::Allocate(DType::kInt8, weights.shape));
  STRIDA_ASSIGN(result.scales, Tensor::Allocate(DType::kFloat32, {channels}));
  const std::span<int8_t> codes = result.codes.elements<int8_t>();
  const std::span<float> scales = result.scales.elements<float>();
  constexpr Levels kLevels = {-127, 127};
  std::ranges::fill(scales, 0x1p-120f);
  for (int64_t run = 0; run * inner < std::ssize(from); ++run) {
    STRIDA_ASSIGN(const float largest, LargestOf(from.subspan(run * inner, inner)));
    scales[run % channels] = std::max(scales[run % channels], kLevels.Bounded(largest / kLevels.high));
  }
  Error error;
  for (int64_t run = 0; run * inner < std::ssize(from); ++run) {
    const float scale = scales[run % channels];
    for (int64_t i = run * inner; i < (run + 1) * inner; ++i) {
      const float code = kLevels.Code(from[i], 1 / scale);
      codes[i] = static_cast<int8_t>(code);
      error.Add(from[i], code * scale);
    }
  }
  result.error = error.relative();
  return result;
}

Result<Rounded> RoundByBlock(const Tensor& weights, int64_t block, int bits) {
  const std::span<const float> from = weights.elements<const float>();
  const Levels levels = bits == 4 ? Levels{-8, 7} : Levels{-127, 127};
  STRIDA_ASSIGN(const float largest, LargestOf(from));
  const bool half_scales = largest / levels.high > 16 * kLeastNormalHalf && largest / levels.high < kLargestHalf / 2;
  const auto shrunk = [&](int64_t factor) {
    Dims shape = weights.shape;
    shape[1] /= factor;
    return shape;
  };
  Rounded result;
  STRIDA_ASSIGN(result.codes, Tensor::Allocate(bits == 4 ? DType::kUint8 : DType::kInt8, shrunk(8 / bits)));
  STRIDA_ASSIGN(result.scales, Tensor::Allocate(half_scales ? DType::kFloat16 : DType::kFloat32, shrunk(block)));
  const std::span<uint8_t> codes = result.codes.elements<uint8_t>();
  const int64_t inner = ElementCount(std::span(weights.shape).subspan(2));
  std::vector<float> run(block);
  Error error;
  for (int64_t i = 0, count = result.scales.count(); i < count; ++i) {
    const int64_t first_row = i / inner * block;
    for (int64_t k = 0; k < block; ++k) run[k] = from[(first_row + k) * inner + i % inner];
    float scale = levels.Bounded(levels.BestScale(run));
    if (half_scales) {
      scale = FromFloat16(result.scales.elements<uint16_t>()[i] = ToFloat16(scale));
    } else {
      result.scales.elements<float>()[i] = scale;
    }
    uint8_t* const to = &codes[first_row * bits / 8 * inner + i % inner];
    for (int64_t k = 0; k < block; ++k) {
      const auto code = static_cast<int>(levels.Code(run[k], InverseOf(scale)));
      error.Add(run[k], static_cast<float>(code) * scale);
      uint8_t& byte = to[(bits == 8 ? k : k / 2) * inner];
      byte = bits == 8 ? code : k % 2 == 0 ? code + 8 : byte | (code + 8) << 4;
    }
  }
  result.error = error.relative();
  return result;
}

}  // namespace strida
