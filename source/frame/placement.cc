#include "frame/placement.h"

#include <algorithm>
#include <cmath>

namespace strida::frame {
namespace {

using Crop = std::array<int32_t, 4>;

Result<Crop> CheckCrop(const strida_frame& frame, const strida_frame_options& options) {
  const auto [left, top, width, height] = options.crop;
  const Crop crop = {left, top, width, height};
  if (crop == Crop{}) return Crop{0, 0, frame.width, frame.height};
  if (left >= 0 && top >= 0 && width > 0 && height > 0 && width <= frame.width - left && height <= frame.height - top)
    return crop;
  return InvalidArgument(
      "a crop of {} by {} at ({}, {}) is empty or leaves the frame, which is {} by {} before it is rotated", width,
      height, left, top, frame.width, frame.height);
}

// The size of the whole picture, in the tensor's pixels.
std::array<double, 2> Fitted(std::array<double, 2> picture, std::array<double, 2> tensor, strida_fit fit) {
  if (fit == STRIDA_STRETCH) return tensor;
  const double across = tensor[0] / picture[0];
  const double down = tensor[1] / picture[1];
  const double gain = fit == STRIDA_LETTERBOX ? std::min(across, down) : std::max(across, down);
  return {std::max(1., std::round(picture[0] * gain)), std::max(1., std::round(picture[1] * gain))};
}

}  // namespace

Taps Axis::Sample(int32_t position) const {
  const double at = std::clamp<double>(origin + step * (position + 0.5) - 0.5, lowest, highest);
  const auto first = static_cast<int32_t>(at);
  return {first, std::min(first + 1, highest), static_cast<float>(at - first)};
}

Result<Placement> Place(const strida_frame& frame, const strida_frame_options& options) {
  if (options.rotation_degrees % 90 != 0) {
    return InvalidArgument("cannot rotate a frame by {} degrees; use 0, 90, 180 or 270", options.rotation_degrees);
  }
  if (options.fit < STRIDA_STRETCH || options.fit > STRIDA_CENTER_CROP) {
    return InvalidArgument("there is no fit {}; use one such as STRIDA_LETTERBOX", options.fit);
  }
  STRIDA_ASSIGN(const Crop crop, CheckCrop(frame, options));
  const int turns = options.rotation_degrees / 90 & 3;
  const std::array<int, 2> source = {turns % 2, 1 - turns % 2};
  const std::array<bool, 2> backwards = {(turns == 1 || turns == 2) != (options.mirror != 0), turns >= 2};
  const std::array<double, 2> tensor = {1. * options.width, 1. * options.height};
  const std::array<double, 2> picture = {1. * crop[2 + source[0]], 1. * crop[2 + source[1]]};
  const std::array<double, 2> fitted = Fitted(picture, tensor, options.fit);

  Placement placement;
  for (int i = 0; i < 2; ++i) {
    const int32_t lowest = crop[source[i]];
    const double margin = std::trunc((tensor[i] - fitted[i]) / 2);
    const double step = (backwards[i] ? -1 : 1) * picture[i] / fitted[i];
    placement[i] = {.source = source[i],
                    .origin = lowest + (backwards[i] ? picture[i] : 0) - margin * step,
                    .step = step,
                    .lowest = lowest,
                    .highest = lowest + crop[2 + source[i]] - 1,
                    .begin = static_cast<int32_t>(std::max(margin, 0.)),
                    .end = static_cast<int32_t>(std::min(margin + fitted[i], tensor[i]))};
  }
  return placement;
}

strida_transform ToTransform(const Placement& placement) {
  strida_transform transform = {};
  for (int i = 0; i < 2; ++i) {
    float* const row = transform.m + 3 * placement[i].source;
    row[i] = static_cast<float>(placement[i].step);
    row[2] = static_cast<float>(placement[i].origin);
  }
  return transform;
}

}  // namespace strida::frame
