// Integers of 64 bits as pairs of words, the low one first, since devices need not have them.

uvec2 Wide(const int x) { return Uvec2(Uint(x), Uint(x >> 31)); }
bool IsZero(const uvec2 a) { return (a.x | a.y) == 0u; }
bool IsNegative(const uvec2 a) { return Int(a.y) < 0; }
bool WideEqual(const uvec2 a, const uvec2 b) { return a.x == b.x && a.y == b.y; }

bool WideLess(const bool is_signed, const uvec2 a, const uvec2 b) {
  if (a.y == b.y) return a.x < b.x;
  return is_signed ? Int(a.y) < Int(b.y) : a.y < b.y;
}

// The carry comes from the top bits, since Oclgrind can turn a comparison into 255.
uvec2 WideAdd(const uvec2 a, const uvec2 b) {
  const uint low = a.x + b.x;
  return Uvec2(low, a.y + b.y + (((a.x & b.x) | ((a.x | b.x) & ~low)) >> 31));
}

uvec2 WideSub(const uvec2 a, const uvec2 b) { return Uvec2(a.x - b.x, a.y - b.y - (a.x < b.x ? 1u : 0u)); }
uvec2 WideMul(const uvec2 a, const uvec2 b) { return Uvec2(a.x * b.x, mul_hi(a.x, b.x) + a.x * b.y + a.y * b.x); }
uvec2 NegatedIf(const bool negate, const uvec2 a) { return negate ? WideSub(Wide(0), a) : a; }

// By 0 to 63 bits.
uvec2 ShiftLeft(const uvec2 a, const int n) {
  return n >= 32 ? Uvec2(0u, a.x << (n - 32)) : Uvec2(a.x << n, a.y << n | a.x >> 1 >> (31 - n));
}

// The quotient in xy, which truncates, and the remainder in zw. Both are 0 if b is.
uvec4 WideDivide(const bool is_signed, const uvec2 a, const uvec2 b) {
  if (IsZero(b)) return Uvec4(0u, 0u, 0u, 0u);
  const bool a_negative = is_signed && IsNegative(a);
  const bool b_negative = is_signed && IsNegative(b);
  const uvec2 divisor = NegatedIf(b_negative, b);
  uvec2 quotient = NegatedIf(a_negative, a);
  uvec2 rest = Wide(0);
  if ((quotient.y | divisor.y) == 0u) {
    rest.x = quotient.x % divisor.x;
    quotient.x /= divisor.x;
  } else {
    // The dividend's bits leave at the top as the quotient's enter at the bottom.
    for (int bit = 0; bit < 64; ++bit) {
      rest = ShiftLeft(rest, 1);
      rest.x |= quotient.y >> 31;
      quotient = ShiftLeft(quotient, 1);
      if (WideLess(false, rest, divisor)) continue;
      rest = WideSub(rest, divisor);
      quotient.x |= 1u;
    }
  }
  quotient = NegatedIf(a_negative != b_negative, quotient);
  rest = NegatedIf(a_negative, rest);
  return Uvec4(quotient.x, quotient.y, rest.x, rest.y);
}

uvec2 WidePow(const bool is_signed, const uvec2 base, const uvec2 exponent) {
  const bool unit = WideEqual(base, Wide(1)) || WideEqual(base, Wide(-1));
  if (is_signed && IsNegative(exponent) && !unit) return Wide(0);
  uvec2 result = Wide(1);
  uvec2 square = base;
  // mul_hi is bits.x >> 1, from which a compiler would make a funnel shift that Oclgrind cannot run.
  for (uvec2 bits = exponent; !IsZero(bits); bits = Uvec2(mul_hi(bits.x, 1u << 31) | bits.y << 31, bits.y >> 1)) {
    if ((bits.x & 1u) != 0u) result = WideMul(result, square);
    square = WideMul(square, square);
  }
  return result;
}

// bits / 2^n, to the nearest and with ties to even, for n from 1 to 31.
uint ShiftRounded(const uint bits, const int n) {
  const uint kept = bits >> n;
  return kept + ((bits << (32 - n) | (kept & 1u)) > 0x80000000u ? 1u : 0u);
}

float WideToFloat(const bool is_signed, const uvec2 a) {
  if (IsZero(a)) return 0.0f;
  const bool negative = is_signed && IsNegative(a);
  const uvec2 magnitude = NegatedIf(negative, a);
  const int zeros = Int(magnitude.y != 0u ? clz(magnitude.y) : 32u + clz(magnitude.x));
  const uvec2 top = ShiftLeft(magnitude, zeros);
  const uint bits = ShiftRounded(top.y | min(top.x, 1u), 8) + (Uint(189 - zeros) << 23);
  return AsFloat(negative ? bits | 0x80000000u : bits);
}

// It truncates, saturates, and gives 0 for NaN.
uvec2 FloatToWide(const bool to_unsigned, const float x) {
  const int shift = Exponent(x) - 150;
  if (IsNan(x) || shift < -23) return Wide(0);
  if (to_unsigned && !HasSign(x)) {
    if (shift > 40) return Wide(-1);
  } else if (shift >= 40) {
    return HasSign(x) ? Uvec2(0u, 0x80000000u) : Uvec2(0xFFFFFFFFu, 0x7FFFFFFFu);
  }
  return NegatedIf(HasSign(x), ShiftLeft(Uvec2(Mantissa(x) >> max(-shift, 0), 0u), max(shift, 0)));
}
