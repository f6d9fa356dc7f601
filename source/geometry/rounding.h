#pragma once

#include "geometry/context.h"

namespace strida {

// A cast by the node's `saturate` and `round_mode`, which matter only to floats of 8 bits.
Result<Value> CastByAttributes(Context& context, Value x, DType type);

}  // namespace strida
