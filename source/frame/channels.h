// Any frame, as three strided planes of bytes and the matrix that makes colours of them.
#pragma once

#include <array>
#include <span>

#include "core/status.h"
#include "strida/frame.h"

namespace strida::frame {

struct Channel {
  const uint8_t* data = nullptr;
  std::array<int32_t, 2> stride_bytes = {};  // Across and down.
  int shift = 0;                             // 1 if it has half the frame's width and height.

  int32_t Offset(int axis, int32_t position) const { return (position >> shift) * stride_bytes[axis]; }
};

// With y = luma_gain * max(Y - black, 0), u = U - 128 and v = V - 128:
// R = y + red_v * v, G = y + green_u * u + green_v * v, B = y + blue_u * u.
struct YuvMatrix {
  float black, luma_gain, red_v, green_u, green_v, blue_u;
};

enum class Space { kGrey, kRgb, kYuv };

struct Channels {
  Space space = Space::kRgb;
  std::array<Channel, 3> of = {};  // In the order of the space's name. Grey has only the first.
  YuvMatrix matrix = {};
};

// Checks that every sample lies within its plane, and that `output` overlaps none.
Result<Channels> FindChannels(const strida_frame& frame, std::span<const std::byte> output);

}  // namespace strida::frame
