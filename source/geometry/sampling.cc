#include "geometry/sampling.h"

#include <algorithm>
#include <cmath>

namespace strida {
namespace {

template <typename Real>
Real Transformed(Sampling::Transform transform, const ResizedAxis& axis, int64_t position) {
  using enum Sampling::Transform;
  const auto x = static_cast<Real>(position);
  const auto input = static_cast<Real>(axis.input_size);
  const auto output = static_cast<Real>(axis.output_size);
  const auto scale = static_cast<Real>(axis.scale);
  const auto start = static_cast<Real>(axis.crop_start);
  const auto end = static_cast<Real>(axis.crop_end);
  const Real half = 0.5;
  switch (transform) {
    case kHalfPixel:
      break;
    case kHalfPixelSymmetric:
      return static_cast<Real>(input / 2 * (1 - output / (scale * input)) + (x + 0.5) / scale - 0.5);
    case kPytorchHalfPixel:
      if (output == 1) return 0;
      break;
    case kAlignCorners:
      return output == 1 ? 0 : x * (input - 1) / (output - 1);
    case kAsymmetric:
      return x / scale;
    case kCropAndResize:
      if (output == 1) return half * (start + end) * (input - 1);
      return start * (input - 1) + x * (end - start) * (input - 1) / (output - 1);
    case kHalfPixelForNearest:
      return (x + half) / scale;
  }
  return (x + half) / scale - half;
}

// Scales are float32, so a coordinate that is meant to be whole, such as 3 / 0.6, is whole only in that precision.
// Decisions therefore use it, as the frameworks that export models do, while it can still tell positions apart.
double CoordinateForDecisions(const Sampling& sampling, const ResizedAxis& axis, int64_t position) {
  constexpr int64_t kMaxFloatSize = 1 << 20;
  if (std::max(axis.input_size, axis.output_size) > kMaxFloatSize) {
    return Transformed<double>(sampling.transform, axis, position);
  }
  return Transformed<float>(sampling.transform, axis, position);
}

double Round(Sampling::Rounding rounding, double x, double scale) {
  using enum Sampling::Rounding;
  // An inexact scale moves a tie slightly to one side.
  constexpr double kTieWidth = 1e-6;
  if (rounding == kPreferFloor) return std::ceil(x - 0.5 - kTieWidth);
  if (rounding == kPreferCeil) return std::floor(x + 0.5 + kTieWidth);
  return rounding == kCeil || (rounding == kFloorOrCeil && scale < 1) ? std::ceil(x) : std::floor(x);
}

// It multiplies by a float32 step, so it can fall just short of a position that a division by the scale reaches.
double NearestInTensorFlow(Sampling::Transform transform, const ResizedAxis& axis, int64_t position) {
  const bool aligns = transform == Sampling::Transform::kAlignCorners;
  const int64_t ends = aligns && axis.output_size > 1 ? 1 : 0;
  const float step = static_cast<float>(axis.input_size - ends) / static_cast<float>(axis.output_size - ends);
  const float x = (static_cast<float>(position) + (transform == Sampling::Transform::kHalfPixel ? 0.5F : 0)) * step;
  return aligns ? std::round(x) : std::floor(x);
}

// Antialiasing stretches the kernel over all the input elements that an output element covers.
double Stretch(const Sampling& sampling, const ResizedAxis& axis) {
  return sampling.antialias ? std::max(1 / axis.scale, 1.0) : 1;
}

double Kernel(const Sampling& sampling, double distance) {
  const double d = std::abs(distance);
  if (sampling.mode == Sampling::Mode::kLinear) return std::max(1 - d, 0.0);
  const double a = sampling.cubic_coefficient;
  if (d <= 1) return (d - 1) * ((a + 2) * d * d - d - 1);
  return d < 2 ? a * (d - 1) * (d - 2) * (d - 2) : 0;
}

}  // namespace

bool IsExtrapolated(const Sampling& sampling, const ResizedAxis& axis, int64_t position) {
  if (sampling.transform != Sampling::Transform::kCropAndResize) return false;
  const double x = CoordinateForDecisions(sampling, axis, position);
  return std::isnan(x) || x < 0 || x > static_cast<double>(axis.input_size - 1);
}

int64_t NearestIndex(const Sampling& sampling, const ResizedAxis& axis, int64_t position) {
  if (IsExtrapolated(sampling, axis, position)) return 0;
  const double x = sampling.rounding == Sampling::Rounding::kTensorFlow
                       ? NearestInTensorFlow(sampling.transform, axis, position)
                       : Round(sampling.rounding, CoordinateForDecisions(sampling, axis, position), axis.scale);
  return static_cast<int64_t>(std::clamp(x, 0.0, static_cast<double>(axis.input_size - 1)));
}

int64_t TapCount(const Sampling& sampling, const ResizedAxis& axis) {
  const double radius = sampling.mode == Sampling::Mode::kCubic ? 2 : 1;
  return 2 * static_cast<int64_t>(std::ceil(radius * Stretch(sampling, axis)));
}

void FindTaps(const Sampling& sampling, const ResizedAxis& axis, int64_t position, std::span<FixedTap> taps) {
  // Rounding errors in a huge crop could put the two precisions far apart.
  const auto size = static_cast<double>(axis.input_size);
  const double x = IsExtrapolated(sampling, axis, position)
                       ? 0
                       : std::clamp(Transformed<double>(sampling.transform, axis, position), -size, 2 * size);
  const double stretch = Stretch(sampling, axis);
  int64_t index = static_cast<int64_t>(std::floor(x)) - std::ssize(taps) / 2 + 1;
  double total = 0;
  for (FixedTap& tap : taps) {
    tap.index = std::clamp<int64_t>(index, 0, axis.input_size - 1);
    const bool excluded = sampling.exclude_outside && tap.index != index;
    tap.weight = excluded ? 0 : Kernel(sampling, (static_cast<double>(index) - x) / stretch);
    total += tap.weight;
    ++index;
  }
  if (total == 0) return;
  for (FixedTap& tap : taps) tap.weight /= total;
}

}  // namespace strida
