#pragma once

#include "core/dtype.h"

// The encodings of the floats among the small types.
namespace strida {

// Rounds to nearest even. What is too large becomes infinite if the type can say so, else NaN, else its largest number.
// float8_e8m0fnu has only powers of two: it ignores the sign, rounds ties up, and takes zero to its smallest number.
uint16_t EncodeSmallFloat(DType type, double value);
float DecodeSmallFloat(DType type, uint16_t bits);

// The largest finite number.
float LargestSmallFloat(DType type);

}  // namespace strida
