#pragma once

#include "opencl/device.h"

namespace strida::opencl {

Result<std::unique_ptr<gpu::Queue>> MakeQueue(Device& device);

}  // namespace strida::opencl
