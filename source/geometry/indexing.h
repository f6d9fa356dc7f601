#pragma once

#include "geometry/context.h"

namespace strida {

// y[a..., i..., b...] = x[a..., indices[i...], b...]. Indices that are known and form few runs become regions.
Result<Value> GatherAlong(Context& context, Value x, int axis, Value indices);

// y[a..., i, b...] = x[a..., indices[a..., i, b...], b...].
Result<Value> GatherElements(Value x, int axis, Value indices);

}  // namespace strida
