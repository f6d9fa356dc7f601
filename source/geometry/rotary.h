#pragma once

#include "geometry/context.h"

namespace strida {

// The cosines and sines of the angles by which pairs of a head's elements turn.
struct Angles {
  Value cosines;
  Value sines;
};

// first, first + 1, ..., as [1, count]. With a `first` for each item of a batch, it is [batch, count].
Result<Value> PositionsFrom(Value first, Extent count);

// The rows of two tables at the positions [batch, length].
Result<Angles> AnglesAt(Context& context, const Angles& tables, Value positions);

// x is [batch, heads, length, size], and the angles [batch or 1, length, pairs]. Elements beyond the pairs stay.
Result<Value> Rotate(Value x, const Angles& angles, bool interleaved);

}  // namespace strida
