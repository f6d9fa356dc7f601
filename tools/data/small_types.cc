#include "data/small_types.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace strida::cli {
namespace {

enum class Kind {
  kSigned,
  kUnsigned,
  kIeee,        // The largest exponent is for infinities and NaN.
  kOnesAreNan,  // There are no infinities here or below.
  kMinusZeroIsNan,
  kFinite,
  kExponentOnly,
};

struct SmallType {
  DType dtype;
  int bits;
  Kind kind;
  int fraction_bits = 0;
  int bias = 0;
};

constexpr SmallType kSmallTypes[] = {
    {STRIDA_BFLOAT16, 16, Kind::kIeee, 7, 127},
    {STRIDA_FLOAT8_E4M3FN, 8, Kind::kOnesAreNan, 3, 7},
    {STRIDA_FLOAT8_E4M3FNUZ, 8, Kind::kMinusZeroIsNan, 3, 8},
    {STRIDA_FLOAT8_E5M2, 8, Kind::kIeee, 2, 15},
    {STRIDA_FLOAT8_E5M2FNUZ, 8, Kind::kMinusZeroIsNan, 2, 16},
    {STRIDA_FLOAT8_E8M0FNU, 8, Kind::kExponentOnly, 0, 127},
    {STRIDA_FLOAT6_E2M3FN, 6, Kind::kFinite, 3, 1},
    {STRIDA_FLOAT6_E3M2FN, 6, Kind::kFinite, 2, 3},
    {STRIDA_FLOAT4_E2M1FN, 4, Kind::kFinite, 1, 1},
    {STRIDA_INT4, 4, Kind::kSigned},
    {STRIDA_UINT4, 4, Kind::kUnsigned},
    {STRIDA_INT2, 2, Kind::kSigned},
    {STRIDA_UINT2, 2, Kind::kUnsigned},
};

const SmallType* Find(DType dtype) { return std::ranges::find(kSmallTypes, dtype, &SmallType::dtype); }

// Of a code without its sign.
double Magnitude(const SmallType& type, int code) {
  const int ones = (1 << (type.bits - 1)) - 1;
  const int exponent = code >> type.fraction_bits;
  const int unit = 1 << type.fraction_bits;
  const int fraction = code % unit;
  if (type.kind == Kind::kIeee && exponent == ones >> type.fraction_bits) return fraction == 0 ? INFINITY : NAN;
  if (type.kind == Kind::kOnesAreNan && code == ones) return NAN;
  return std::ldexp(exponent == 0 ? fraction : fraction + unit, std::max(exponent, 1) - type.bias - type.fraction_bits);
}

}  // namespace

bool IsSmall(DType dtype) { return dtype >= STRIDA_BFLOAT16 && Find(dtype) != std::end(kSmallTypes); }

bool IsSmallFloat(DType dtype) {
  return IsSmall(dtype) && Find(dtype)->kind != Kind::kSigned && Find(dtype)->kind != Kind::kUnsigned;
}

int BitsOf(DType dtype) { return Find(dtype)->bits; }

double DecodeSmall(DType dtype, uint16_t code) {
  const SmallType& type = *Find(dtype);
  const int sign = 1 << (type.bits - 1);
  const int bits = code % (2 * sign);
  if (type.kind == Kind::kUnsigned) return bits;
  if (type.kind == Kind::kSigned) return (bits ^ sign) - sign;
  if (type.kind == Kind::kExponentOnly) return bits == 0xFF ? NAN : std::ldexp(1, bits - type.bias);
  if (type.kind == Kind::kMinusZeroIsNan && bits == sign) return NAN;
  return bits < sign ? Magnitude(type, bits) : -Magnitude(type, bits - sign);
}

uint16_t EncodeSmall(DType dtype, double value) {
  if (dtype == STRIDA_BFLOAT16) {
    return std::isnan(value) ? 0x7FC0 : (std::bit_cast<uint32_t>(static_cast<float>(value)) + 0x8000) >> 16;
  }
  int nearest = 0;
  double least = INFINITY;
  for (int code = 0; code < 1 << BitsOf(dtype) && least > 0; ++code) {
    const double held = DecodeSmall(dtype, code);
    const double distance = held == value || (std::isnan(held) && std::isnan(value)) ? 0 : std::abs(held - value);
    if (distance < least) {
      least = distance;
      nearest = code;
    }
  }
  return nearest;
}

}  // namespace strida::cli
