// The operations of a map on floats, within a few units in the last place and with IEEE's special cases. The built-in
// functions of Vulkan promise neither.

#define NOT_A_NUMBER AsFloat(0x7FC00000u)

uint Magnitude(const float x) { return AsUint(x) & 0x7FFFFFFFu; }
bool IsNan(const float x) { return Magnitude(x) > 0x7F800000u; }
bool IsFinite(const float x) { return Magnitude(x) < 0x7F800000u; }
bool HasSign(const float x) { return AsUint(x) >= 0x80000000u; }
// Not by merging masked bits, which LLVM 15, and so lavapipe, can miscompile for AVX-512.
float WithSignOf(const float x, const float signer) { return HasSign(signer) ? -fabs(x) : fabs(x); }
float Truth(const bool holds) { return holds ? 1.0f : 0.0f; }

// x * 2^n, for n in [-252, 254].
float Scale(const float x, const int n) {
  EXACT float scaled = x * AsFloat(Uint((n >> 1) + 127) << 23) * AsFloat(Uint(n - (n >> 1) + 127) << 23);
  return scaled;
}

float Neg(const float x) { return -x; }
float Abs(const float x) { return fabs(x); }
float Sign(const float x) { return Magnitude(x) == 0u || IsNan(x) ? x : WithSignOf(1.0f, x); }
float Floor(const float x) { return floor(x); }
float Ceil(const float x) { return ceil(x); }
float Round(const float x) { return rint(x); }
float Sqrt(const float x) { return x < 0.0f ? NOT_A_NUMBER : sqrt(x); }
float Add(const float a, const float b) { return a + b; }
float Sub(const float a, const float b) { return a - b; }
float Mul(const float a, const float b) { return a * b; }
float Div(const float a, const float b) { return a / b; }
float Min(const float a, const float b) { return a < b || IsNan(a) ? a : b; }
float Max(const float a, const float b) { return a > b || IsNan(a) ? a : b; }
// A compiler may assume that there is no NaN, and so fold x == x, which is how models look for one.
float Ordered(const float a, const float b) { return Truth(max(Magnitude(a), Magnitude(b)) <= 0x7F800000u); }
float Equal(const float a, const float b) { return a == b ? Ordered(a, b) : 0.0f; }
float Less(const float a, const float b) { return a < b ? Ordered(a, b) : 0.0f; }
float LessEqual(const float a, const float b) { return a <= b ? Ordered(a, b) : 0.0f; }
// These three are for bools, as 0 and 1.
float And(const float a, const float b) { return min(a, b); }
float Or(const float a, const float b) { return max(a, b); }
float Xor(const float a, const float b) { return fabs(a - b); }

// ---- Exponentials and logarithms ----

#define LN2_HIGH 0.693359375f  // Its products with an exponent are exact.
#define LN2_LOW -2.12194440e-4f

// e^x = 2^n (1 + rest), by Taylor's series within half of log 2.
STRUCT(Exponential) {
  int n;
  float rest;
};

Exponential SplitExp(const float x) {
  const float n = rint(x * 1.44269504f);
  EXACT float r = x - n * LN2_HIGH - n * LN2_LOW;
  const float high = 1.0f / 120.0f + r * (1.0f / 720.0f + r * (1.0f / 5040.0f));
  const Exponential split = {Int(n), r + r * r * (0.5f + r * (1.0f / 6.0f + r * (1.0f / 24.0f + r * high)))};
  return split;
}

float Exp(const float x) {
  const Exponential split = SplitExp(clamp(x, -110.0f, 90.0f));
  return IsNan(x) ? x : Scale(1.0f + split.rest, split.n);
}

float Expm1(const float x) {
  const Exponential split = SplitExp(clamp(x, -20.0f, 90.0f));
  EXACT float result = Scale(split.rest + (1.0f - Scale(1.0f, -split.n)), split.n);
  return IsNan(x) ? x : result;
}

float Tanh(const float x) {
  const float grown = Expm1(2.0f * fmin(fabs(x), 10.0f));
  return IsNan(x) ? x : WithSignOf(grown / (grown + 2.0f), x);
}

float Sigmoid(const float x) { return 1.0f / (1.0f + Exp(-x)); }

// Least-squares fits of erf(x) / x below 1, and of log(1 - erf(x)) up to 4.
float Erf(const float x) {
  const float s = x * x;
  const float low = 5.18930703e-3f + s * (-8.01881193e-4f + s * 7.88234611e-5f);
  const float near = x * (1.12837911f + s * (-0.37612626f + s * (0.112835974f + s * (-2.68543269e-2f + s * low))));
  const float t = fmin(fabs(x), 4.0f) - 1.0f;
  const float high = -4.09730971e-2f + t * (8.96112528e-3f + t * -1.12470833e-3f);
  const float far = 1.0f - Exp(-1.84960568f + t * (-2.63895702f + t * (-0.843242943f + t * high)));
  return Magnitude(x) < 0x3F800000u || IsNan(x) ? near : WithSignOf(far, x);
}

// log(|x|) = n log 2 + rest, for a finite x that is not zero.
Exponential SplitLog(const float x) {
  const bool subnormal = Magnitude(x) < 0x00800000u;
  const uint bits = subnormal ? AsUint(Float(Magnitude(x))) : Magnitude(x);
  const int n = Int(bits - 0x3F3504F3u) >> 23;  // It leaves a factor between the root of 1/2 and that of 2.
  EXACT float f = AsFloat(bits - (Uint(n) << 23)) - 1.0f;
  const float s = f / (2.0f + f);  // log(1 + f) = 2 atanh(s)
  const float z = s * s;
  const float series = z * (2.0f / 3.0f + z * (2.0f / 5.0f + z * (2.0f / 7.0f + z * (2.0f / 9.0f))));
  const Exponential split = {subnormal ? n - 149 : n, f - s * (f - series)};
  return split;
}

float Log(const float x) {
  if (Magnitude(x) == 0u) return -INFINITE;
  if (HasSign(x) || !IsFinite(x)) return HasSign(x) ? NOT_A_NUMBER : x;
  const Exponential split = SplitLog(x);
  EXACT float result = Float(split.n) * LN2_LOW + split.rest + Float(split.n) * LN2_HIGH;
  return result;
}

float Log1p(const float x) {
  EXACT float sum = 1.0f + x;
  EXACT float lost = x - (sum - 1.0f);
  return sum > 0.0f && IsFinite(sum) ? Log(sum) + lost / sum : Log(sum);
}

// |a|^b, for finite numbers that are not zero. The product with a's exponent is split so that it stays exact.
float PowOfMagnitude(const float a, const float b) {
  const Exponential log_a = SplitLog(a);
  const float n = Float(log_a.n);
  const float estimate = b * (n * 0.693147181f + log_a.rest);
  if (fabs(estimate) > 110.0f) return estimate > 0.0f ? INFINITE : 0.0f;
  const float b_high = AsFloat(AsUint(b) & 0xFFFFF000u);
  const float whole = rint(b_high * n);
  EXACT float fraction = b_high * n - whole + (b - b_high) * n;
  const Exponential split = SplitExp(fraction * 0.693147181f + b * log_a.rest);
  return Scale(1.0f + split.rest, split.n + Int(whole));
}

float Pow(const float a, const float b) {
  const bool whole = floor(b) == b;
  if (whole && b >= 0.0f && b <= 8.0f) {
    float product = 1.0f;
    for (int i = Int(b); i > 0; --i) product *= a;
    return product;
  }
  if (a == 1.0f || (a == -1.0f && fabs(b) == INFINITE)) return 1.0f;
  // By its bits, as PowOfMagnitude reads it: a comparison may take a subnormal number for zero.
  const bool negative = HasSign(a) && Magnitude(a) != 0u;
  if (IsNan(a) || IsNan(b) || (negative && IsFinite(a) && !whole)) return NOT_A_NUMBER;
  const bool extreme = Magnitude(a) == 0u || !IsFinite(a) || !IsFinite(b);
  const float magnitude = !extreme ? PowOfMagnitude(a, b) : (fabs(a) > 1.0f) != HasSign(b) ? INFINITE : 0.0f;
  return whole && floor(0.5f * b) != 0.5f * b ? WithSignOf(magnitude, a) : magnitude;
}

// ---- Remainders and angles, which are exact through integers ----

// A finite |x| is Mantissa(x) * 2^(Exponent(x) - 150).
int Exponent(const float x) { return max(Int(Magnitude(x) >> 23), 1); }
uint Mantissa(const float x) { return Magnitude(x) - (Uint(Exponent(x) - 1) << 23); }

float Rem(const float a, const float b) {
  if (!IsFinite(a) || IsNan(b) || Magnitude(b) == 0u) return NOT_A_NUMBER;
  if (Magnitude(a) < Magnitude(b)) return a;
  uint rest = Mantissa(a) % Mantissa(b);
  for (int shift = Exponent(a) - Exponent(b); shift > 0; shift -= 8) rest = (rest << min(shift, 8)) % Mantissa(b);
  return WithSignOf(Scale(Float(rest), Exponent(b) - 150), a);
}

float Mod(const float a, const float b) {
  const float rest = Rem(a, b);
  if (Magnitude(rest) == 0u) return WithSignOf(0.0f, b);
  return HasSign(rest) != HasSign(b) ? rest + b : rest;
}

// The bits of 2 / pi, from the 32 before the point.
uint TwoOverPiWord(const int i) {
  if (i < 4) return i < 2 ? (i == 0 ? 0u : 0xA2F9836Eu) : (i == 2 ? 0x4E441529u : 0xFC2757D1u);
  return i < 6 ? (i == 4 ? 0xF534DDC0u : 0xDB629599u) : (i == 6 ? 0x3C439041u : 0xFE5163ABu);
}

uint TwoOverPiFrom(const int bit) {
  return TwoOverPiWord(bit >> 5) << (bit & 31) | TwoOverPiWord((bit >> 5) + 1) >> 1 >> (31 - (bit & 31));
}

// The sine of |x| + quarter_turns * pi / 2. Only 96 bits of 2 / pi matter to the product modulo 4.
float TurnedSin(const float x, const uint quarter_turns) {
  if (!IsFinite(x)) return NOT_A_NUMBER;
  float r = fabs(x);
  uint quadrant = quarter_turns;
  if (r > 0.785398f) {
    const uint m = Mantissa(x);
    const int bit = Exponent(x) - 120;
    const uint middle = TwoOverPiFrom(bit + 32);
    const uint low = m * middle + mul_hi(m, TwoOverPiFrom(bit + 64));
    const uint high = m * TwoOverPiFrom(bit) + mul_hi(m, middle) + (low < m * middle ? 1u : 0u);
    quadrant += (high + 0x20000000u) >> 30;
    // mul_hi is low >> 30, from which a compiler would make a funnel shift that Oclgrind cannot run.
    r = (Float(Int(high << 2 | mul_hi(low, 4u))) + Float(low << 2) * 2.32830644e-10f) * 3.65729520e-10f;
  }
  const float s = r * r;
  const float sine = r + r * s * (-1.0f / 6.0f + s * (1.0f / 120.0f + s * (-1.0f / 5040.0f + s * (1.0f / 362880.0f))));
  const float tail = -1.0f / 720.0f + s * (1.0f / 40320.0f + s * (-1.0f / 3628800.0f));
  const float cosine = 1.0f + s * (-0.5f + s * (1.0f / 24.0f + s * tail));
  const float value = (quadrant & 1u) != 0u ? cosine : sine;
  return (quadrant & 2u) != 0u ? -value : value;
}

float Sin(const float x) { return TurnedSin(x, HasSign(x) ? 2u : 0u); }
float Cos(const float x) { return TurnedSin(x, 1u); }
float Tan(const float x) { return Sin(x) / Cos(x); }

// ---- The same on four at a time ----

#define LIFT_UNARY(name, number) \
  vec4 Quad##name(const vec4 a) { return Vec4(name(a.x), name(a.y), name(a.z), name(a.w)); }
#define LIFT_BINARY(name, number)                                                 \
  vec4 Quad##name(const vec4 a, const vec4 b) {                                   \
    return Vec4(name(a.x, b.x), name(a.y, b.y), name(a.z, b.z), name(a.w, b.w)); \
  }
UNARY_OPS(LIFT_UNARY)
BINARY_OPS(LIFT_BINARY)
