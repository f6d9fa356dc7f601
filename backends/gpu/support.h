#pragma once

#include "gpu/driver.h"
#include "program/backend.h"

namespace strida::gpu {

// Whether the shaders can run a step on a device with these limits.
bool Supports(const Step& step, const DeviceLimits& limits);

}  // namespace strida::gpu
