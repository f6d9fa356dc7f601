#pragma once

#include "program/program.h"

namespace strida {

// Reduces `axes` to size 1. Over no elements it gives the identity of `kind`, or NaN for a mean. `kind` is not an
// index search.
Value Fold(Reduce::Kind kind, Value x, const Axes& axes);

// The norms over `axes`, which keep a size of 1.
Value L1(Value x, const Axes& axes);
Value L2(Value x, const Axes& axes);

// first, first + 1, ..., rank - 1.
Axes AxesFrom(int first, int rank);

}  // namespace strida
