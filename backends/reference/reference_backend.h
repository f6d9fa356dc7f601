#pragma once

#include <memory>

#include "program/backend.h"

namespace strida {

// Each primitive as plain loops, for every element type and layout. It declines nothing.
std::shared_ptr<Backend> MakeReferenceBackend();

}  // namespace strida
