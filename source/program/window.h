#pragma once

#include <algorithm>

#include "core/arithmetic.h"
#include "program/primitive.h"

namespace strida {

// Null unless it is a convolution or a pool.
inline const Window* WindowOf(const Primitive& primitive) {
  if (const auto* convolution = std::get_if<Convolution>(&primitive)) return &convolution->window;
  const auto* pool = std::get_if<Pool>(&primitive);
  return pool != nullptr ? &pool->window : nullptr;
}

// How many of a window's taps along one axis lie less than `distance` after its first. A window may be nearly all
// padding, and have far too many taps to go through.
inline int64_t TapsBefore(int64_t distance, int64_t taps, int64_t dilation) {
  return std::clamp<int64_t>(dilation == 1 ? distance : CeilDiv(distance, dilation), 0, taps);
}

}  // namespace strida
