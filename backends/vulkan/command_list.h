#pragma once

#include "vulkan/memory.h"

namespace strida::vulkan {

Result<std::unique_ptr<gpu::Queue>> MakeQueue(Context& context, Allocator& allocator);

}  // namespace strida::vulkan
