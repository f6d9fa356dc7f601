#pragma once

#include <cstdint>
#include <span>

// The arithmetic of Resize along one axis: where each output element falls in the input, and what it takes from there.
namespace strida {

struct Sampling {
  enum class Mode { kNearest, kLinear, kCubic };
  enum class Transform {
    kHalfPixel,
    kHalfPixelSymmetric,
    kPytorchHalfPixel,
    kAlignCorners,
    kAsymmetric,
    kCropAndResize,
    kHalfPixelForNearest,
  };
  enum class Rounding { kPreferFloor, kPreferCeil, kFloor, kCeil, kFloorOrCeil, kTensorFlow };

  Mode mode;
  Transform transform;
  Rounding rounding;
  double cubic_coefficient;
  bool antialias;
  bool exclude_outside;
};

struct ResizedAxis {
  int axis = 0;
  int64_t input_size = 0;
  int64_t output_size = 0;
  double scale = 1;
  // The part of the input that kCropAndResize keeps, as fractions.
  double crop_start = 0;
  double crop_end = 1;
};

// Whether kCropAndResize puts an output element outside the input.
bool IsExtrapolated(const Sampling& sampling, const ResizedAxis& axis, int64_t position);

int64_t NearestIndex(const Sampling& sampling, const ResizedAxis& axis, int64_t position);

struct FixedTap {
  int64_t index;
  double weight;
};

// For each output element, in the linear and cubic modes.
int64_t TapCount(const Sampling& sampling, const ResizedAxis& axis);
// Fills `taps`, which has that many elements.
void FindTaps(const Sampling& sampling, const ResizedAxis& axis, int64_t position, std::span<FixedTap> taps);

}  // namespace strida
