#pragma once

#include <functional>
#include <span>
#include <vector>

#include "geometry/maps.h"

// Reading images [N, C, spatial...] between their pixels, at positions that are data.
namespace strida {

enum class Interpolation { kLinear, kNearest, kCubic };
enum class Outside { kZeros, kBorder, kReflection };

// One spatial axis of an image.
struct Ruler {
  double size;
  double stride;  // In pixels.
  bool align_corners;
  Outside outside;

  // Where the image starts, and how far it is from there to its end, in pixels.
  double start() const { return align_corners ? 0 : -0.5; }
  double span() const { return align_corners ? size - 1 : size; }

  // The position within the image that stands for any position.
  Term Inside(Term at) const;
};

// It checks the number of spatial axes, and their sizes.
Result<std::vector<Ruler>> RulersOf(Value image, Outside outside, bool align_corners = false);

// A pixel along one axis that each point reads, and its share.
struct Tap {
  Value index;  // Times the stride.
  Value weight;
};

std::vector<Tap> TapsAlong(Value positions, const Ruler& ruler, Interpolation mode);

// Combines the weighted pixels of every choice of a tap for each axis. `read` gathers the pixels with given numbers.
Value Interpolate(const std::function<Value(Value)>& read, std::span<const std::vector<Tap>> axes,
                  MapOp combine = MapOp::kAdd);

}  // namespace strida
