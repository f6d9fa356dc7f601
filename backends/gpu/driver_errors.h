#pragma once

#include "gpu/driver.h"

// What both drivers say. `cause` is the API's own word for what happened.
namespace strida::gpu {

Status DeviceLost(const DeviceInfo& device, std::string_view cause);

// `action` is such as "allocate 64 bytes".
Status DeviceOutOfMemory(const DeviceInfo& device, std::string_view action, std::string_view cause);
Status DeviceFailed(const DeviceInfo& device, std::string_view action, std::string_view cause);

Status CheckBufferSize(const DeviceInfo& device, size_t size_bytes);

}  // namespace strida::gpu
