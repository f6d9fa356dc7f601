#include <bit>
#include <cmath>
#include <type_traits>
#include <utility>

#include "cpu/simd/vectors.h"

// The map operations on any type, as plain loops that the compiler vectorises.
HWY_BEFORE_NAMESPACE();
namespace strida::cpu::STRIDA_ISA {
namespace {

using enum MapOp;
using enum DType;

template <typename T>
HWY_INLINE T* At(const Tile& tile, int64_t row, int64_t column) {
  return reinterpret_cast<T*>(tile.data + row * tile.row_bytes) + (column & tile.column_mask);
}

template <auto kFunction, typename Out, typename... In>
HWY_INLINE void Each(int64_t count, Out* output, const In*... inputs) {
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) output[i] = kFunction(inputs[i]...);
}

// kFast can be vectorised, but is right only where kSuits.
template <auto kSuits, auto kFast, auto kSlow, typename Out, typename... In>
HWY_INLINE void EachGuarded(int64_t count, Out* output, const In*... inputs) {
  std::conditional_t<(sizeof(In) + ...) == 4 * sizeof...(In), int32_t, int64_t> unsuited = 0;
#pragma omp simd reduction(| : unsuited)
  for (int64_t i = 0; i < count; ++i) unsuited |= kSuits(inputs[i]...) ? 0 : 1;
  if (unsuited == 0) return Each<kFast>(count, output, inputs...);
  for (int64_t i = 0; i < count; ++i) output[i] = kSuits(inputs[i]...) ? kFast(inputs[i]...) : kSlow(inputs[i]...);
}

template <auto... kFunctions, typename Out, typename... In, size_t... kIndex>
HWY_INLINE void Apply(const TileArgs& args, Out (* /*signature*/)(In...), std::index_sequence<kIndex...> /*inputs*/) {
  constexpr bool kGuarded = sizeof...(kFunctions) > 1;
  constexpr int64_t kGuardedColumns = 512;
  const int64_t columns = args.columns;
  const bool repeats = (args.inputs[kIndex].column_mask & ...) == 0;
  const int64_t step = repeats ? args.repeats : kGuarded ? kGuardedColumns : columns;
  const Tile output = args.output;
  const Tile inputs[] = {args.inputs[kIndex]...};
  for (int64_t row = 0; row < args.rows; ++row) {
    for (int64_t column = 0; column < columns; column += step) {
      const int64_t count = std::min(step, columns - column);
      if constexpr (kGuarded) {
        EachGuarded<kFunctions...>(count, At<Out>(output, row, column), At<In>(inputs[kIndex], row, column)...);
      } else {
        Each<kFunctions...>(count, At<Out>(output, row, column), At<In>(inputs[kIndex], row, column)...);
      }
    }
  }
}

template <typename Out, typename... In>
constexpr std::index_sequence_for<In...> InputsOf(Out (* /*signature*/)(In...)) {
  return {};
}

template <auto kFunction>
void Loop(const TileArgs& args) {
  Apply<kFunction>(args, kFunction, InputsOf(kFunction));
}

template <auto kSuits, auto kFast, auto kSlow>
void Guarded(const TileArgs& args) {
  Apply<kSuits, kFast, kSlow>(args, kFast, InputsOf(kFast));
}

// The type in which arithmetic wraps.
template <typename T>
using Wrapping = typename std::conditional_t<std::is_integral_v<T>, std::make_unsigned<T>, std::type_identity<T>>::type;

template <MapOp kOp, typename T>
HWY_INLINE T Unary(T a) {
  const auto x = static_cast<Wrapping<T>>(a);
  if constexpr (kOp == kNeg) return static_cast<T>(-x);
  if constexpr (kOp == kAbs && std::is_integral_v<T>) return a > 0 ? a : static_cast<T>(-x);
  if constexpr (kOp == kAbs && !std::is_integral_v<T>) return std::abs(a);
  if constexpr (kOp == kSign) return a > 0 ? 1 : a < 0 ? -1 : a;
  if constexpr (kOp == kFloor) return std::floor(a);
  if constexpr (kOp == kCeil) return std::ceil(a);
  if constexpr (kOp == kRound) return std::rint(a);
  if constexpr (kOp == kSqrt) return std::sqrt(a);
}

template <MapOp kOp, typename T>
HWY_INLINE T Binary(T a, T b) {
  const auto x = static_cast<Wrapping<T>>(a);
  const auto y = static_cast<Wrapping<T>>(b);
  if constexpr (kOp == kAdd) return static_cast<T>(x + y);
  if constexpr (kOp == kSub) return static_cast<T>(x - y);
  if constexpr (kOp == kMul) return static_cast<T>(x * y);
  if constexpr (kOp == kDiv) return a / b;
  if constexpr (kOp == kMin) return std::isnan(a) ? a : a < b ? a : b;
  if constexpr (kOp == kMax) return std::isnan(a) ? a : a > b ? a : b;
  if constexpr (kOp == kAnd) return a & b;
  if constexpr (kOp == kOr) return a | b;
  if constexpr (kOp == kXor) return a ^ b;
}

template <MapOp kOp, typename T>
HWY_INLINE uint8_t Compare(T a, T b) {
  if constexpr (kOp == kEqual) return a == b;
  if constexpr (kOp == kLess) return a < b;
  if constexpr (kOp == kLessEqual) return a <= b;
}

template <typename T>
HWY_INLINE T Select(uint8_t condition, T a, T b) {
  return condition != 0 ? a : b;
}

// ---- Casts ----

template <typename From, typename To, typename Via = To>
HWY_INLINE To Convert(From value) {
  return static_cast<To>(static_cast<Via>(value));
}

template <typename T>
HWY_INLINE uint8_t IsTrue(T value) {
  return value != 0;
}

template <typename From, typename Via>
HWY_INLINE bool FitsIn(From value) {
  return std::abs(value) < -static_cast<From>(std::numeric_limits<Via>::min());
}

template <typename From, typename To>
To Saturate(From value) {
  return static_cast<To>(Cast(kFloat64, kInt64, Scalar::Real(value)).bits);
}

template <typename From, typename To>
TileFunction CastToInteger() {
  using Via = std::conditional_t<sizeof(To) == 8, int64_t, int32_t>;
  if constexpr (std::is_integral_v<From>) {
    return Loop<Convert<From, To>>;
  } else {
    return Guarded<FitsIn<From, Via>, Convert<From, To, Via>, Saturate<From, To>>;
  }
}

template <typename T>
TileFunction FindCast(DType to) {
  if (to == kFloat32) return Loop<Convert<T, float>>;
  if (to == kFloat64) return Loop<Convert<T, double>>;
  if (to == kBool) return Loop<IsTrue<T>>;
  if (to == kInt64) return CastToInteger<T, int64_t>();
  if (to == kFloat16 || to == kUint64 || IsSmall(to)) return nullptr;
  if (SizeOf(to) == 4) return CastToInteger<T, uint32_t>();
  return SizeOf(to) == 2 ? CastToInteger<T, uint16_t>() : CastToInteger<T, uint8_t>();
}

// A bfloat16 is the upper half of a float32.
HWY_INLINE float FromBFloat16(uint16_t bits) { return std::bit_cast<float>(uint32_t{bits} << 16); }
HWY_INLINE uint16_t ToBFloat16(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  return std::isnan(value) ? (bits >> 16 & 0x8000) | 0x7FC0 : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
}

#if STRIDA_X86_VECTORS
template <bool kWidens>
void CastHalves(const TileArgs& args) {
  constexpr int64_t kWidth = 8;
  constexpr int64_t kFromBytes = kWidens ? 2 : 4;
  constexpr int64_t kToBytes = kWidens ? 4 : 2;
  const auto convert = [](const std::byte* from, std::byte* to) STRIDA_INLINE_LAMBDA {
    if constexpr (kWidens) {
      _mm256_storeu_ps(reinterpret_cast<float*>(to),
                       _mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i*>(from))));
    } else {
      const __m256 floats = _mm256_loadu_ps(reinterpret_cast<const float*>(from));
      _mm_storeu_si128(reinterpret_cast<__m128i*>(to), _mm256_cvtps_ph(floats, _MM_FROUND_TO_NEAREST_INT));
    }
  };
  const int64_t mask = args.inputs[0].column_mask;
  const int64_t rest = args.columns % kWidth;
  const int64_t end = args.columns - rest;
  for (int64_t row = 0; row < args.rows; ++row) {
    const std::byte* from = At<std::byte>(args.inputs[0], row, 0);
    auto* to = At<std::byte>(args.output, row, 0);
    for (int64_t c = 0; c < end; c += kWidth) convert(from + (c & mask) * kFromBytes, to + c * kToBytes);
    if (rest == 0) continue;
    std::byte tail[kWidth * sizeof(float)] = {};
    std::copy_n(from + (end & mask) * kFromBytes, rest * kFromBytes, tail);
    convert(tail, tail);
    std::copy_n(tail, rest * kToBytes, to + end * kToBytes);
  }
}
#endif

// ---- Division with a remainder, which is exact in double precision while the numbers are small ----

template <typename T>
HWY_INLINE bool DividesInDoubles(T a, T b) {
  if constexpr (std::is_floating_point_v<T>) {
    return (std::abs(a) < std::abs(b) * 0x1p28f) & (std::abs(b) < kInfinity);
  } else if constexpr (sizeof(T) == 8) {
    constexpr uint64_t kLimit = uint64_t{1} << 52;
    return (b != 0) & (((static_cast<uint64_t>(a) + kLimit) | (static_cast<uint64_t>(b) + kLimit)) < 2 * kLimit);
  } else {
    return (b != 0) & (int32_t{a} != INT32_MIN);
  }
}

template <MapOp kOp, typename T>
HWY_INLINE T FromQuotient(T a, T b, double quotient) {
  if constexpr (kOp == kDiv) return static_cast<T>(quotient);
  T rest;
  if constexpr (std::is_floating_point_v<T>) {
    rest = std::copysign(static_cast<T>(a - std::trunc(quotient) * b), a);
    if constexpr (kOp == kMod) rest = rest == 0 ? std::copysign(rest, b) : rest;
  } else {
    rest = a - static_cast<T>(quotient) * b;
  }
  const T wrapped = (rest < 0) != (b < 0) ? rest + b : rest;
  return kOp == kMod && rest != 0 ? wrapped : rest;
}

template <MapOp kOp, typename T>
HWY_INLINE T DivideInDoubles(T a, T b) {
  return FromQuotient<kOp>(a, b, static_cast<double>(a) / static_cast<double>(b));
}

template <MapOp kOp, typename T>
T ByDefinition(T a, T b) {
  if constexpr (std::is_floating_point_v<T>) {
    return static_cast<T>(Evaluate(kOp, kFloat64, Scalar::Real(a), Scalar::Real(b)).real());
  } else {
    return static_cast<T>(Evaluate(kOp, kInt64, {a}, {b}).bits);
  }
}

template <MapOp kOp, typename T>
constexpr TileFunction kDivision = Guarded<DividesInDoubles<T>, DivideInDoubles<kOp, T>, ByDefinition<kOp, T>>;

// A repeated divisor becomes a product. A reciprocal that is a little too large lifts a whole quotient past its
// rounding errors, and cannot lift any other quotient of 32-bit numbers to a whole one.
template <MapOp kOp, typename T>
void DivideIntegers(const TileArgs& args) {
  const Tile& divisor = args.inputs[1];
  const bool is_number = divisor.column_mask == 0 && (divisor.row_bytes == 0 || args.rows == 1);
  if (sizeof(T) > 4 || !is_number || args.inputs[0].column_mask == 0) return kDivision<kOp, T>(args);
  const T b = *At<T>(divisor, 0, 0);
  if (b == 0 || b == static_cast<T>(-1)) return kDivision<kOp, T>(args);
  const double reciprocal = (1 + 0x1p-40) / static_cast<double>(b);
  const int64_t columns = args.columns;
  for (int64_t row = 0; row < args.rows; ++row) {
    const T* a = At<T>(args.inputs[0], row, 0);
    T* output = At<T>(args.output, row, 0);
#pragma omp simd
    for (int64_t i = 0; i < columns; ++i) output[i] = FromQuotient<kOp>(a[i], b, a[i] * reciprocal);
  }
}

// ---- Powers, logarithms and exponentials, in double precision ----

constexpr int kFractionBits = 52;
constexpr double kLn2 = 0.6931471805599453;

HWY_INLINE double MulAdd(double a, double b, double c) { return HWY_NATIVE_FMA ? __builtin_fma(a, b, c) : a * b + c; }

// With x = 2^n * m and m near 1, log(m) = 2 atanh((m - 1) / (m + 1)). For a positive normal x.
template <int kTerms>
HWY_INLINE double Log(double x) {
  constexpr uint64_t kOne = std::bit_cast<uint64_t>(1.0);
  const auto bits = std::bit_cast<uint64_t>(x);
  const uint64_t biased = (bits + kOne - std::bit_cast<uint64_t>(0.7071067811865476)) >> kFractionBits;
  const auto m = std::bit_cast<double>(bits + kOne - (biased << kFractionBits));
  const double n = std::bit_cast<double>(biased | std::bit_cast<uint64_t>(0x1p52)) - (0x1p52 + 1023);
  const double s = (m - 1) / (m + 1);
  double series = 2.0 / (2 * kTerms - 1);
  STRIDA_UNROLL
  for (int k = kTerms - 1; k > 0; --k) series = MulAdd(series, s * s, 2.0 / (2 * k - 1));
  return MulAdd(s, series, n * kLn2);
}

// For a result that is a normal number.
template <int kDegree>
HWY_INLINE double Exp(double x) {
  constexpr double kRounder = 0x1.8p52 + 1023;
  const double rounded = MulAdd(x, 1 / kLn2, kRounder);
  const double n = rounded - kRounder;
  const double r = MulAdd(n, -0x1.a39ef35793c76p-33, MulAdd(n, -0x1.62e42feep-1, x));
  double factorial = 1;
  STRIDA_UNROLL
  for (int k = 2; k <= kDegree; ++k) factorial *= k;
  double series = 1 / factorial;
  STRIDA_UNROLL
  for (int k = kDegree; k > 0; --k) series = MulAdd(series, r, 1 / (factorial /= k));
  return series * std::bit_cast<double>(std::bit_cast<uint64_t>(rounded) << kFractionBits);
}

HWY_INLINE bool HasPlainLog(double x) {
  return (x >= std::numeric_limits<double>::min()) & (x <= std::numeric_limits<double>::max());
}
HWY_INLINE bool HasPlainExp(double x) { return std::abs(x) < 700; }
double SlowLog(double x) { return std::log(x); }
double SlowExp(double x) { return std::exp(x); }

HWY_INLINE bool HasPlainPower(float x, float y) {
  const bool has_sign = (x >= 0) | (std::floor(y) == y);
  return (std::abs(x) < kInfinity) & (std::abs(y) < 0x1p24f) & has_sign & ((x != 0) | (y > 0));
}

HWY_INLINE float Power(float x, float y) {
  const double exponent = y * Log<6>(std::abs(x));
  const auto power = static_cast<float>(Exp<8>(exponent < -110 ? -110 : exponent > 110 ? 110 : exponent));
  const float odd = std::abs(y - 2 * std::rint(y * 0.5f)) == 1 ? x : 1;
  return std::copysign(x == 0 ? 0 : power, odd);
}

// ---- Finding them ----

template <typename T>
TileFunction FindReal(MapOp op) {
  if (op == kFloor) return Loop<Unary<kFloor, T>>;
  if (op == kCeil) return Loop<Unary<kCeil, T>>;
  if (op == kRound) return Loop<Unary<kRound, T>>;
  if constexpr (std::is_same_v<T, float>) {
    if (op == kRem) return kDivision<kRem, T>;
    if (op == kMod) return kDivision<kMod, T>;
    if (op == kPow) return Guarded<HasPlainPower, Power, ByDefinition<kPow, T>>;
  } else {
    if (op == kDiv) return Loop<Binary<kDiv, T>>;
    if (op == kSqrt) return Loop<Unary<kSqrt, T>>;
    if (op == kLog) return Guarded<HasPlainLog, Log<11>, SlowLog>;
    if (op == kExp) return Guarded<HasPlainExp, Exp<13>, SlowExp>;
  }
  return nullptr;
}

template <typename T>
TileFunction FindInteger(MapOp op) {
  if (op == kAnd) return Loop<Binary<kAnd, Wrapping<T>>>;
  if (op == kOr) return Loop<Binary<kOr, Wrapping<T>>>;
  if (op == kXor) return Loop<Binary<kXor, Wrapping<T>>>;
  if (op == kDiv) return DivideIntegers<kDiv, T>;
  if (op == kRem) return DivideIntegers<kRem, T>;
  return op == kMod ? DivideIntegers<kMod, T> : nullptr;
}

template <typename T>
TileFunction FindTyped(MapOp op, DType to) {
  if (op == kCast) return FindCast<T>(to);
  if (op == kSign) return Loop<Unary<kSign, T>>;
  if (op == kEqual) return Loop<Compare<kEqual, Wrapping<T>>>;
  if (op == kLess) return Loop<Compare<kLess, T>>;
  if (op == kLessEqual) return Loop<Compare<kLessEqual, T>>;
  if constexpr (!std::is_same_v<T, float>) {  // FloatOps has these.
    if (op == kNeg && to != kBool) return Loop<Unary<kNeg, Wrapping<T>>>;
    if (op == kAbs && std::is_signed_v<T>) return Loop<Unary<kAbs, T>>;
    if (op == kAdd && to != kBool) return Loop<Binary<kAdd, Wrapping<T>>>;
    if (op == kSub && to != kBool) return Loop<Binary<kSub, Wrapping<T>>>;
    if (op == kMul) return Loop<Binary<kMul, Wrapping<T>>>;
    if (op == kMin) return Loop<Binary<kMin, T>>;
    if (op == kMax) return Loop<Binary<kMax, T>>;
  }
  if constexpr (std::is_integral_v<T>) {
    return FindInteger<T>(op);
  } else {
    return FindReal<T>(op);
  }
}

TileFunction FindTypedOp(MapOp op, DType from, DType to) {
  if (op == kSelect && SizeOf(to) <= 2) return SizeOf(to) == 1 ? Loop<Select<uint8_t>> : Loop<Select<uint16_t>>;
  if (op == kSelect) return SizeOf(to) == 4 ? Loop<Select<uint32_t>> : Loop<Select<uint64_t>>;
  if constexpr (!KeepsKernel("typed") && !KeepsKernel("math")) return nullptr;
  if constexpr (!KeepsKernel("typed")) return from == kFloat32 ? FindTyped<float>(op, to) : nullptr;
#if STRIDA_X86_VECTORS
  if (op == kCast && from == kFloat16 && to == kFloat32) return CastHalves<true>;
  if (op == kCast && from == kFloat32 && to == kFloat16) return CastHalves<false>;
#endif
  if (op == kCast && from == kBFloat16 && to == kFloat32) return Loop<FromBFloat16>;
  if (op == kCast && from == kFloat32 && to == kBFloat16) return Loop<ToBFloat16>;
  if (from == kFloat32) return FindTyped<float>(op, to);
  if (from == kFloat64) return FindTyped<double>(op, to);
  if (from == kInt32) return FindTyped<int32_t>(op, to);
  if (from == kInt64) return FindTyped<int64_t>(op, to);
  if (from == kUint8 || from == kBool) return FindTyped<uint8_t>(op, to);
  if (op == kCast && from == kInt8) return FindCast<int8_t>(to);
  return op == kCast && from == kInt16 ? FindCast<int16_t>(to) : nullptr;
}

}  // namespace

void AddTypedOps(Microkernels& table) { table.find_typed_op = FindTypedOp; }

}  // namespace strida::cpu::STRIDA_ISA
HWY_AFTER_NAMESPACE();
