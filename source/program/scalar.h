#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

#include "core/dtype.h"

namespace strida {

// One element, widened to 64 bits: a double for the float types, else an integer (uint64 by its bits). Its type is
// known from the context.
struct Scalar {
  int64_t bits = 0;

  static Scalar Real(double value) { return {std::bit_cast<int64_t>(value)}; }
  // The element of `type` for a number, as Cast gives it.
  static Scalar Of(DType type, double value);
  double real() const { return std::bit_cast<double>(bits); }

  friend bool operator==(const Scalar&, const Scalar&) = default;
};

Scalar Load(DType type, const std::byte* element);
void Store(DType type, std::byte* element, Scalar value);

// Floats round to nearest. Integers wrap. A float becomes an integer by truncation, and then wraps; beyond 64 bits it
// saturates first, and NaN gives 0. Anything but zero is true.
Scalar Cast(DType from, DType to, Scalar value);

// The ends of a type's range: infinities for floats.
Scalar Lowest(DType type);
Scalar Highest(DType type);

}  // namespace strida
