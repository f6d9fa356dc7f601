#pragma once

#include <optional>

#include "core/layout.h"
#include "program/map_program.h"

namespace strida {

// A float32 program that is x * scale * gain + addends, where x is its input 0.
struct Affine {
  static constexpr int kMaxAddends = 2;

  float scale = 1;
  int gain = 0;                           // An input, or 0 for none.
  SmallVector<int, kMaxAddends> addends;  // Inputs, in the order in which they are added.
};

// Constant factors and divisors become one scale, which may round differently. An empty program is affine.
std::optional<Affine> MatchAffine(const MapProgram& program);

}  // namespace strida
