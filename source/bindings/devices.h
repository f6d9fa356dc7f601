#pragma once

#include <string_view>

#include "gpu/driver.h"

namespace strida {

#if defined(STRIDA_OPENCL) || defined(STRIDA_VULKAN)
inline constexpr bool kHasGpuBackend = true;
#else
inline constexpr bool kHasGpuBackend = false;
#endif

bool IsGpuApi(std::string_view backend);

// It fails if the build left the API out, and loads nothing.
Result<gpu::Driver*> FindDriver(std::string_view api);

}  // namespace strida
