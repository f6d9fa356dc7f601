#pragma once

#include "gpu/driver.h"

namespace strida {

gpu::Driver& OpenClDriver();

}  // namespace strida
