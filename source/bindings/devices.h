#pragma once

#include <string_view>

#include "gpu/driver.h"

namespace strida {

bool IsGpuApi(std::string_view backend);

// It fails if the build left the API out, and loads nothing.
Result<gpu::Driver*> FindDriver(std::string_view api);

}  // namespace strida
