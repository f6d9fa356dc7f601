// bfloat16 and the types of 8 bits or fewer, which C++ lacks. An element of under 8 bits is the low bits of a byte.
#pragma once

#include <cstdint>

#include "strida/strida.hpp"

namespace strida::cli {

bool IsSmall(DType dtype);
bool IsSmallFloat(DType dtype);

// These take a small type.
int BitsOf(DType dtype);
double DecodeSmall(DType dtype, uint16_t code);
// A nearest value, so it is exact for those that the type has.
uint16_t EncodeSmall(DType dtype, double value);

}  // namespace strida::cli
