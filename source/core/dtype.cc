#include "core/dtype.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <limits>

namespace strida {
namespace {

// By number. The gaps are ONNX's strings and complex numbers.
constexpr std::string_view kNames[] = {"unknown",
                                       "float32",
                                       "uint8",
                                       "int8",
                                       "uint16",
                                       "int16",
                                       "int32",
                                       "int64",
                                       "",
                                       "bool",
                                       "float16",
                                       "float64",
                                       "uint32",
                                       "uint64",
                                       "",
                                       "",
                                       "bfloat16",
                                       "float8_e4m3fn",
                                       "float8_e4m3fnuz",
                                       "float8_e5m2",
                                       "float8_e5m2fnuz",
                                       "uint4",
                                       "int4",
                                       "float4_e2m1fn",
                                       "float8_e8m0fnu",
                                       "uint2",
                                       "int2",
                                       "float6_e2m3fn",
                                       "float6_e3m2fn"};

}  // namespace

DType DTypeFromNumber(int64_t number) {
  const bool known = number >= 0 && number < std::ssize(kNames) && !kNames[number].empty();
  return known ? static_cast<DType>(number) : DType::kUnknown;
}

std::string_view ToString(DType type) { return kNames[static_cast<int>(DTypeFromNumber(static_cast<int>(type)))]; }

uint16_t ToFloat16(double value) {
  const int sign = std::signbit(value) ? 0x8000 : 0;
  const double magnitude = std::abs(value);
  if (std::isnan(value)) return sign | 0x7E00;
  if (magnitude >= 65520) return sign | 0x7C00;
  // Subnormals share the smallest exponent. A significand that rounds up to 2048 carries into the exponent.
  const int exponent = std::max(std::ilogb(magnitude), -14);
  const int significand = static_cast<int>(std::nearbyint(std::ldexp(magnitude, 10 - exponent)));
  return sign | (((exponent + 14) << 10) + significand);
}

float FromFloat16(uint16_t bits) {
  const int exponent = bits >> 10 & 31;
  const int fraction = bits & 1023;
  float magnitude = std::ldexp(static_cast<float>(fraction + (exponent > 0 ? 1024 : 0)), std::max(exponent, 1) - 25);
  if (exponent == 31) {
    magnitude = fraction == 0 ? std::numeric_limits<float>::infinity() : std::numeric_limits<float>::quiet_NaN();
  }
  return (bits & 0x8000) != 0 ? -magnitude : magnitude;
}

}  // namespace strida
