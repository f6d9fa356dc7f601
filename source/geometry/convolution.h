#pragma once

#include "geometry/context.h"

namespace strida {

// Convolves by the attributes of Conv, in the widened type. It checks its operands, of which the bias may be absent.
Result<Value> ConvolveByAttributes(Context& context, Value x, Value weights, Value bias);

}  // namespace strida
