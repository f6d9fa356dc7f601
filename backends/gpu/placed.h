#pragma once

#include "core/buffer.h"
#include "core/dtype.h"
#include "core/layout.h"

namespace strida::gpu {

// A tensor in a device buffer. The layout counts from the buffer's start.
struct Placed {
  const Buffer* buffer = nullptr;
  DType type = DType::kUnknown;
  Layout layout;
};

}  // namespace strida::gpu
