#pragma once

#include <cmath>

#include "cpu/simd/vectors.h"

// Elementary functions with a relative error below 1e-6. All of them pass NaN on. The polynomials are minimax fits,
// or Taylor series where their coefficients are written as fractions.
HWY_BEFORE_NAMESPACE();
namespace strida::cpu::STRIDA_ISA {

inline constexpr int kMantissaBits = 23;
inline constexpr int kExponentBias = 127;

// The coefficients start with that of the highest power.
template <typename... Rest>
HWY_INLINE Vector Polynomial(Vector x, float first, Rest... rest) {
  Vector sum = Splat(first);
  ((sum = hn::MulAdd(sum, x, Splat(rest))), ...);
  return sum;
}

// exp(x) = 2^n * mantissa, and mantissa = 1 + fraction.
struct Exponential {
  // Adding this rounds to an integer, and leaves n + kExponentBias in the low bits.
  static constexpr float kRounder = 0x1.8p23f + kExponentBias;

  HWY_INLINE explicit Exponential(Vector x) : rounded(hn::MulAdd(x, Splat(1.44269504f), Splat(kRounder))) {
    // Unless the product with n is fused, ln 2 needs two parts, the first short enough for that to be exact.
    const Vector n = hn::Sub(rounded, Splat(kRounder));
    const Vector r = HWY_NATIVE_FMA ? hn::MulAdd(n, Splat(-0.693147181f), x)
                                    : hn::MulAdd(n, Splat(-1.42860682e-6f), hn::MulAdd(n, Splat(-0.693145752f), x));
    const Vector slope = Polynomial(r, 0.0083380891f, 0.0418727584f, 0.166668311f, 0.49999401f, 1.0f);
    fraction = hn::Mul(r, slope);
    mantissa = hn::MulAdd(r, slope, Splat(1));
  }

  // 2^(n + shift), which must be a normal number, or 2^-127 to give zero, or 2^128 to give infinity.
  HWY_INLINE Vector Power(Vector shift) const { return ToPower(hn::Add(rounded, shift)); }
  HWY_INLINE Vector Power() const { return ToPower(rounded); }
  static HWY_INLINE Vector ToPower(Vector biased) {
    return hn::BitCast(kFloats, hn::ShiftLeft<kMantissaBits>(hn::BitCast(kInts, biased)));
  }

  Vector rounded;
  Vector fraction;
  Vector mantissa;
};

// For x <= 0. It gives 0 below -87.7, which spares the cores that are slow on subnormal numbers.
HWY_INLINE Vector ExpOfNegative(Vector x) {
  const Exponential e(AtLeast(x, Splat(-88)));
  return hn::MulAdd(e.Power(), e.fraction, e.Power());
}

HWY_INLINE Vector Exp(Vector x) {
  // Scaling in two steps lets the result overflow and underflow as it should.
  const Exponential e(Clamp(x, Splat(-105), Splat(89)));
  const auto negative = hn::Lt(x, Zeros());
  const Vector power = e.Power(hn::IfThenElse(negative, Splat(64), Splat(-64)));
  return hn::Mul(hn::MulAdd(power, e.fraction, power), hn::IfThenElse(negative, Splat(0x1p-64f), Splat(0x1p64f)));
}

HWY_INLINE Vector Expm1(Vector x) {
  // It works on halves, since 2^n overflows a little before the result does.
  const Exponential e(Clamp(x, Splat(-20), Splat(89)));
  const Vector power = e.Power(Splat(-1));
  const Vector half = hn::MulAdd(power, e.fraction, hn::Sub(power, Splat(0.5f)));
  return hn::CopySign(hn::Add(half, half), x);
}

// numerator * sigmoid(x).
HWY_INLINE Vector TimesSigmoid(Vector numerator, Vector x) {
  const Exponential e(Clamp(hn::Neg(x), Splat(-88), Splat(89)));
  return hn::Div(numerator, hn::MulAdd(e.Power(), e.mantissa, Splat(1)));
}

HWY_INLINE Vector Tanh(Vector x) {
  const Exponential twice(hn::Mul(AtMost(hn::Abs(x), Splat(10)), Splat(-2)));
  const Vector e = hn::MulAdd(twice.Power(), twice.fraction, hn::Sub(twice.Power(), Splat(1)));
  const Vector exp = hn::MulAdd(twice.Power(), twice.fraction, twice.Power());
  // Near 1, adding a small quotient to 1 rounds only once. GELU's 1 + tanh(x) depends on that last bit.
  const auto large = hn::Lt(e, Splat(-0.75f));
  const Vector part = hn::Div(hn::IfThenElse(large, hn::Mul(exp, Splat(-2)), e), hn::Add(e, Splat(2)));
  return hn::CopySign(hn::Add(part, hn::IfThenElseZero(large, Splat(1))), x);
}

// 1 - erf(a) = exp(a * polynomial(a)), which rounds to nothing from a = 4. A quotient of polynomials would be faster,
// but GELU's 1 + erf(x) needs the last bit near -1.
HWY_INLINE Vector Erf(Vector x) {
  const Vector a = AtMost(hn::Abs(x), Splat(4));
  const Vector slope = Polynomial(a, -3.12281045e-5f, 0.000311577343f, -0.00105913042f, -0.000459459581f, 0.0194844864f,
                                  -0.102861233f, -0.63661176f, -1.12837923f);
  const Exponential e(hn::Mul(a, slope));
  return hn::CopySign(hn::MulAdd(e.Power(), e.fraction, hn::Sub(e.Power(), Splat(1))), x);
}

// With x = 2^n * m and m near 1, log(m) = 2 atanh((m - 1) / (m + 1)).
HWY_INLINE Vector Log(Vector x) {
  const auto subnormal = hn::Lt(x, Splat(std::numeric_limits<float>::min()));
  const auto bits = hn::BitCast(kInts, hn::Abs(hn::IfThenElse(subnormal, hn::Mul(x, Splat(0x1p24f)), x)));
  const auto root_half = hn::BitCast(kInts, Splat(0.70710678f));
  const auto above = hn::Sub(bits, root_half);
  const Vector m = hn::BitCast(kFloats, hn::Add(hn::And(above, hn::Set(kInts, (1 << kMantissaBits) - 1)), root_half));
  const Vector n =
      hn::Sub(hn::ConvertTo(kFloats, hn::ShiftRight<kMantissaBits>(above)), hn::IfThenElseZero(subnormal, Splat(24)));
  const Vector s = hn::Div(hn::Sub(m, Splat(1)), hn::Add(m, Splat(1)));
  const Vector series = Polynomial(hn::Mul(s, s), 2.0f / 9, 2.0f / 7, 2.0f / 5, 2.0f / 3, 2.0f);
  const Vector log = hn::MulAdd(n, Splat(0.693147181f), hn::Mul(s, series));
  const Vector not_positive =
      hn::IfThenElse(hn::Eq(x, Zeros()), Splat(-kInfinity), Splat(std::numeric_limits<float>::quiet_NaN()));
  return hn::IfThenElse(hn::Gt(x, Zeros()), hn::IfThenElse(hn::Lt(x, Splat(kInfinity)), log, x), not_positive);
}

// log(1 + t) / t changes so slowly that it may be taken at the t that is left of x after rounding 1 + x.
HWY_INLINE Vector Log1p(Vector x) {
  const Vector sum = hn::Add(x, Splat(1));
  const Vector log = hn::Mul(Log(sum), hn::Div(x, hn::Sub(sum, Splat(1))));
  return hn::IfThenElse(hn::Or(hn::Eq(sum, Splat(1)), hn::Eq(sum, Splat(kInfinity))), x, log);
}

// sin(x + kQuarters * pi / 2), so 0 gives the sine and 1 the cosine.
template <int kQuarters>
HWY_INLINE Vector Sinusoid(Vector x) {
  // x = n * pi / 2 + r. Up to kLimit, n has 15 bits, so its products with the first three parts of pi / 2 are exact.
  constexpr float kLimit = 0x1p15f;
  constexpr float kRounder = 0x1.8p23f + kQuarters;
  const Vector rounded = hn::MulAdd(x, Splat(0.636619772f), Splat(kRounder));
  const Vector n = hn::Sub(rounded, Splat(kRounder));
  Vector r = x;
  STRIDA_UNROLL
  for (const float part : {0x1.92p0f, 0x1.fbp-12f, 0x1.51p-22f, 6.07710051e-11f}) r = hn::MulAdd(n, Splat(-part), r);

  const Vector square = hn::Mul(r, r);
  const Vector sine = hn::Mul(r, Polynomial(square, 1.0f / 362880, -1.0f / 5040, 1.0f / 120, -1.0f / 6, 1.0f));
  const Vector cosine = Polynomial(square, 1.0f / 40320, -1.0f / 720, 1.0f / 24, -1.0f / 2, 1.0f);
  const auto quadrant = hn::BitCast(kInts, rounded);
  const auto odd = hn::RebindMask(kFloats, hn::TestBit(quadrant, hn::Set(kInts, 1)));
  const Vector sign = hn::And(hn::BitCast(kFloats, hn::ShiftLeft<30>(quadrant)), hn::SignBit(kFloats));
  const Vector result = hn::Xor(hn::IfThenElse(odd, cosine, sine), sign);

  // Only the large lanes take the library's answer, so that no result depends on its neighbours.
  const auto large = hn::Gt(hn::Abs(x), Splat(kLimit));
  if (HWY_LIKELY(hn::AllFalse(kFloats, large))) return result;
  float lanes[kLanes];
  Whole().Store(x, lanes);
  for (float& lane : lanes) lane = kQuarters == 0 ? std::sin(lane) : std::cos(lane);
  return hn::IfThenElse(large, Whole().Load(lanes), result);
}

}  // namespace strida::cpu::STRIDA_ISA
HWY_AFTER_NAMESPACE();
