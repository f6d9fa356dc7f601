#pragma once

#include "gpu/driver.h"

namespace strida {

gpu::Driver& VulkanDriver();

}  // namespace strida
