#pragma once

#include "vulkan/context.h"

namespace strida::vulkan {

// Both arguments outlive the device.
Result<std::unique_ptr<gpu::Device>> OpenDevice(const Api& api, const Physical& physical);

}  // namespace strida::vulkan
