#pragma once

#include <string_view>

#include "runtime/session.h"

namespace strida {

// Makes the backend that has this name, and its fallback.
Result<SessionOptions> MakeBackends(std::string_view name, std::string_view precision, int threads);

}  // namespace strida
