// Where a frame lies in its tensor. Cropping, turning, mirroring and resizing each keep the axes apart, so together
// they are one line for each axis of the tensor.
#pragma once

#include <array>

#include "core/status.h"
#include "strida/frame.h"

namespace strida::frame {

// The two pixels of the frame between which one of the tensor lies.
struct Taps {
  int32_t first;
  int32_t second;
  float weight;  // Of the second.
};

struct Axis {
  int source = 0;     // The frame's axis: 0 across, 1 down.
  double origin = 0;  // The position t of the tensor is origin + step * t of the frame.
  double step = 1;
  int32_t lowest = 0;  // The first and last pixels of the crop.
  int32_t highest = 0;
  int32_t begin = 0;  // The tensor's pixels that show the picture. The others are padding.
  int32_t end = 0;

  Taps Sample(int32_t position) const;
};

using Placement = std::array<Axis, 2>;  // Across and down.

// The sizes of the frame and the tensor are positive.
Result<Placement> Place(const strida_frame& frame, const strida_frame_options& options);

strida_transform ToTransform(const Placement& placement);

}  // namespace strida::frame
