// Elements of every type but float64, as program/scalar.h defines them. An integer is extended to a pair of words, and
// a float16 or float32 is the bits of a float in the first.

#include "wide.inc"

uvec2 Real(const float x) { return Uvec2(AsUint(x), 0u); }

// The built-in conversions may round either way, and flush subnormal numbers.
uint ToHalf(const float x) {
  const int exponent = Exponent(x) - 112;
  uint bits = IsNan(x) ? 0x7E00u : 0x7C00u;
  if (exponent < 31) {
    bits = ShiftRounded(Mantissa(x), clamp(14 - exponent, 13, 31)) + (Uint(max(exponent - 1, 0)) << 10);
  }
  return HasSign(x) ? bits | 0x8000u : bits;
}

float FromHalf(const uint bits) {
  const uint magnitude = bits & 0x7FFFu;
  const uint rebased = (magnitude << 13) + (magnitude >= 0x7C00u ? 0x70000000u : 0x38000000u);
  return WithSignOf(magnitude < 0x400u ? Scale(Float(magnitude), -24) : AsFloat(rebased), AsFloat(bits << 16));
}

// Rounds or wraps to the type.
uvec2 Narrow(const int type, const uvec2 value) {
  if (IsReal(type)) return BytesOf(type) == 2 ? Real(FromHalf(ToHalf(AsFloat(value.x)))) : value;
  if ((type & kTruth) != 0) return Uvec2(value.x & 1u, 0u);  // Oclgrind can make true 255.
  if (BytesOf(type) == 8) return value;
  const int unused = 32 - 8 * BytesOf(type);
  return IsSigned(type) ? Wide(Int(value.x << unused) >> unused) : Uvec2(value.x << unused >> unused, 0u);
}

uvec2 LoadValue(const Context c, const int binding, const int type, const int at) {
  const uvec2 bits = LoadRaw(c, binding, BytesOf(type), at);
  if (IsReal(type)) return BytesOf(type) == 2 ? Real(FromHalf(bits.x)) : bits;
  return (type & kTruth) != 0 ? Uvec2(min(bits.x, 1u), 0u) : Narrow(type, bits);
}

void StoreValue(const Context c, const int type, const int at, const uvec2 value) {
  StoreRaw(c, BytesOf(type), at, type == kReal + 2 ? Uvec2(ToHalf(AsFloat(value.x)), 0u) : value);
}

// Before it is narrowed.
uvec2 Cast(const int from, const int to, const uvec2 value) {
  if ((to & kTruth) != 0) return Wide((IsReal(from) ? Magnitude(AsFloat(value.x)) == 0u : IsZero(value)) ? 0 : 1);
  if (IsReal(from) == IsReal(to)) return value;
  return IsReal(to) ? Real(WideToFloat(IsSigned(from), value)) : FloatToWide(to == 8, AsFloat(value.x));
}

// Whether a is strictly the better for kOpMax or kOpMin. NaN beats any number.
bool Beats(const int op, const int type, const uvec2 a, const uvec2 b) {
  const uvec2 low = op == kOpMax ? b : a;
  const uvec2 high = op == kOpMax ? a : b;
  if (!IsReal(type)) return WideLess(IsSigned(type), low, high);
  return IsNan(AsFloat(a.x)) ? !IsNan(AsFloat(b.x)) : AsFloat(low.x) < AsFloat(high.x);
}

// For the operations that fold: kOpAdd, kOpMul, kOpMin and kOpMax. The result is not narrowed.
uvec2 Combine(const int op, const int type, const uvec2 a, const uvec2 b) {
  if (op == kOpAdd) return IsReal(type) ? Real(AsFloat(a.x) + AsFloat(b.x)) : WideAdd(a, b);
  if (op == kOpMul) return IsReal(type) ? Real(AsFloat(a.x) * AsFloat(b.x)) : WideMul(a, b);
  return Beats(op, type, a, b) ? a : b;
}
