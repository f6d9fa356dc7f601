#pragma once

#include <string_view>
#include <vector>

#include "geometry/context.h"

// Reading and writing elements whose positions are data.
namespace strida {

// Which element of the data each walked position picks. See Gather and Scatter.
struct Picking {
  Shape walked;
  Axes follows;
  std::vector<Value> indices;
};

// The indices, which broadcast to `walked`, replace one coordinate of their own position.
Picking PickAlong(int axis, Value indices, const Shape& walked);

Status CheckSomethingToPick(Value data);
Result<Value> AddGather(Value data, Picking picking);
// Neither the data nor the updates may be empty.
Value AddScatter(Scatter::Kind kind, Value data, Value updates, const Picking& picking);

// For indices that do not count from the end. A negative one is an error now if it is known, and otherwise becomes one
// that is out of range for an axis of `size`.
Result<Value> RefuseNegative(Context& context, Value indices, Extent size, std::string_view what);

// y[a..., i..., b...] = x[a..., indices[i...], b...]. Indices that are known and form few runs become regions.
Result<Value> GatherAlong(Context& context, Value x, int axis, Value indices);

// y[a..., i, b...] = x[a..., indices[a..., i, b...], b...].
Result<Value> GatherElements(Value x, int axis, Value indices);

}  // namespace strida
