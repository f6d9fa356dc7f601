#pragma once

#include "program/program.h"

namespace strida {

// NumPy's matmul, in the widened type. It checks its operands.
Result<Value> Multiply(Value a, Value b);

}  // namespace strida
