#pragma once

#include "gpu/encoder.h"

namespace strida::gpu {

inline constexpr int kMaxSpatialAxes = 3;

// How a window slides over x [N, C, spatial...], whose channels are the columns.
struct Sliding {
  // The output's sizes say how far.
  Sliding(const Window& window, const Placed& x, const Layout& output);
  // For a matmul, which reads each row as it is.
  explicit Sliding(const Sheet& rows);

  Matrix Describe(Launch& launch) const;

  WindowParams params{};
  Sheet input;  // With a row for each pixel.
};

}  // namespace strida::gpu
