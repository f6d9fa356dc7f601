#pragma once

#include <memory>

#include "gpu/options.h"
#include "program/backend.h"

namespace strida {

Result<std::shared_ptr<Backend>> MakeGpuBackend(GpuOptions options);

}  // namespace strida
