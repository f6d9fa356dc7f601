#include "core/small_floats.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace strida {
namespace {

constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
constexpr int kNone = -1;

// A sign bit, and below it a code that counts the magnitudes from zero upward.
struct Format {
  int fraction_bits;
  int bias;
  int largest;  // The code of the largest finite number. Those above it are infinity or NaN.
  int nan;      // The sign bit by itself in the types that have no -0.
  int infinity = kNone;
};

Format FormatOf(DType type) {
  using enum DType;
  if (type == kBFloat16) return {7, 127, 0x7F7F, 0x7FC0, 0x7F80};
  if (type == kFloat8E5M2) return {2, 15, 0x7B, 0x7E, 0x7C};
  if (type == kFloat8E4M3FN) return {3, 7, 0x7E, 0x7F};
  if (type == kFloat8E4M3FNUZ) return {3, 8, 0x7F, 0x80};
  if (type == kFloat8E5M2FNUZ) return {2, 16, 0x7F, 0x80};
  if (type == kFloat6E2M3) return {3, 1, 0x1F, kNone};
  if (type == kFloat6E3M2) return {2, 3, 0x1F, kNone};
  return {1, 1, 0x7, kNone};
}

constexpr int kPowerBias = 127;
constexpr int kPowerNan = 0xFF;

int EncodePower(double magnitude) {
  if (!(magnitude < 0x1p128)) return kPowerNan;
  if (magnitude <= 0x1p-127) return 0;
  const int exponent = std::ilogb(magnitude);
  return exponent + kPowerBias + (magnitude >= std::ldexp(1.5, exponent) ? 1 : 0);
}

}  // namespace

uint16_t EncodeSmallFloat(DType type, double value) {
  if (type == DType::kFloat8E8M0) return EncodePower(std::abs(value));
  const Format format = FormatOf(type);
  const int sign_bit = 1 << (BitsOf(type) - 1);
  const int sign = std::signbit(value) ? sign_bit : 0;
  if (std::isnan(value)) return format.nan != kNone ? sign | format.nan : sign ^ sign_bit;

  // Subnormals share the smallest exponent. A significand that rounds up to a power of two carries into the exponent.
  const double magnitude = std::min(std::abs(value), 0x1p128);
  const int smallest = 1 - format.bias;
  const int exponent = std::max(std::ilogb(magnitude), smallest);
  const auto significand = static_cast<int>(std::nearbyint(std::ldexp(magnitude, format.fraction_bits - exponent)));
  const int code = ((exponent - smallest) << format.fraction_bits) + significand;
  if (code <= format.largest) return code == 0 && format.nan == sign_bit ? 0 : sign | code;
  if (format.infinity != kNone) return sign | format.infinity;
  return sign | (format.nan != kNone ? format.nan : format.largest);
}

float DecodeSmallFloat(DType type, uint16_t bits) {
  if (type == DType::kFloat8E8M0) return bits == kPowerNan ? kNan : std::ldexp(1.0F, bits - kPowerBias);
  const Format format = FormatOf(type);
  const int sign_bit = 1 << (BitsOf(type) - 1);
  const int code = bits & (sign_bit - 1);
  const int exponent = std::max(code >> format.fraction_bits, 1);
  const int significand = code - ((exponent - 1) << format.fraction_bits);
  float magnitude = std::ldexp(static_cast<float>(significand), exponent - format.bias - format.fraction_bits);
  if (code > format.largest || bits == format.nan) magnitude = kNan;
  if (code == format.infinity) magnitude = std::numeric_limits<float>::infinity();
  return (bits & sign_bit) != 0 ? -magnitude : magnitude;
}

float LargestSmallFloat(DType type) {
  return DecodeSmallFloat(type, type == DType::kFloat8E8M0 ? kPowerNan - 1 : FormatOf(type).largest);
}

}  // namespace strida
