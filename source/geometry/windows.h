#pragma once

#include "geometry/context.h"

// The attributes that convolutions and pools share.
namespace strida {

enum class AutoPad { kExplicit, kValid, kSameUpper, kSameLower };

struct Sliding {
  Window window;
  Dims pad_after;
  AutoPad auto_pad = AutoPad::kExplicit;

  int rank() const { return window.size.size(); }
  bool pads_to_same() const { return auto_pad == AutoPad::kSameUpper || auto_pad == AutoPad::kSameLower; }
  // From the first tap to the last, inclusive.
  int64_t Span(int axis) const { return (window.size[axis] - 1) * window.dilation[axis] + 1; }
  // Divides padding between the ends. An odd element goes after for kSameUpper, and otherwise before.
  void SharePadding(int axis, int64_t total);
};

// A list of `count` numbers from `least` to 2^31 - 1. They are all `least` by default.
Result<Dims> SpatialAttribute(Context& context, std::string_view name, int count, int64_t least);

// Checks the kernel, and reads strides, dilations, pads and auto_pad. Automatic padding is left at zero.
Result<Sliding> ReadSliding(Context& context, const Dims& kernel);

// The shape of the result of sliding over x [N, C, spatial...]. It settles automatic padding.
Result<Shape> SlideOver(Value x, Sliding& sliding, bool ceil_mode = false);

}  // namespace strida
