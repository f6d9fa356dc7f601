#pragma once

#include <span>

#include "geometry/environment.h"

namespace strida {

// The concatenation of parts that Concat accepts, made by writing the others behind the first, where that already lies.
// Null unless the first is an input that may grow, or the end of one.
Value AppendInPlace(Environment& environment, std::span<const Value> parts, int axis);

}  // namespace strida
