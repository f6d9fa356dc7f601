#pragma once

#include <span>

#include "geometry/environment.h"

namespace strida {

// Concat. If the node's result feeds back, and the first part is an input or the end of one, the others are written
// behind it, where it already lies.
Result<Value> Append(Environment& environment, std::span<const Value> parts, int axis);

}  // namespace strida
