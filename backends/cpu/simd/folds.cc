#include <cmath>

#include "cpu/simd/folds.h"
#include "cpu/simd/functions.h"

HWY_BEFORE_NAMESPACE();
namespace strida::cpu::STRIDA_ISA {
namespace {

struct Max {
  static constexpr float kIdentity = -kInfinity;
  static HWY_INLINE Vector Combine(Vector a, Vector b) { return Larger(a, b); }
  static HWY_INLINE Vector Across(Vector a) { return hn::MaxOfLanes(kFloats, a); }
};
struct Min {
  static constexpr float kIdentity = kInfinity;
  static HWY_INLINE Vector Combine(Vector a, Vector b) { return Smaller(a, b); }
  static HWY_INLINE Vector Across(Vector a) { return hn::MinOfLanes(kFloats, a); }
};

constexpr int64_t kPiece = 128 * kLanes;

// Goes on in double precision after each piece, so that the error does not grow with the count.
template <typename Term>
HWY_INLINE double SumTerms(int64_t count, const Term& term) {
  double total = 0;
  for (int64_t i = 0; i < count; i += kPiece) total += SumOfLanes(FoldTerms<Sum>(i, std::min(count, i + kPiece), term));
  return total;
}

// The same for each of up to kLanes rows.
template <typename Term>
HWY_INLINE Vector SumEachRow(int64_t rows, int64_t columns, const Term& term) {
  if (HWY_LIKELY(columns <= kPiece)) return FoldEachRow<Sum>(rows, columns, term);
  Spilled sums(Zeros());
  for (int64_t r = 0; r < rows; ++r) {
    sums.lanes[r] = static_cast<float>(
        SumTerms(columns, [&](int64_t i, auto lanes) STRIDA_INLINE_LAMBDA { return term(r, i, lanes); }));
  }
  return Whole().Load(sums.lanes);
}

double SumRun(const float* input, int64_t count) {
  return SumTerms(count, [&](int64_t i, auto lanes) STRIDA_INLINE_LAMBDA { return lanes.Load(input + i); });
}

template <typename Op>
double ExtremeOfRun(const float* input, int64_t count) {
  const Vector extremes =
      FoldTerms<Op>(0, count, [&](int64_t i, auto lanes) STRIDA_INLINE_LAMBDA { return lanes.Load(input + i); });
  if (!hn::AllFalse(kFloats, hn::IsNaN(extremes))) return std::numeric_limits<double>::quiet_NaN();
  return hn::GetLane(Op::Across(extremes));
}

template <typename Op>
void FoldRuns(FloatRows input, int64_t rows, int64_t columns, float* result) {
  ForEachGroup(rows, [&](int64_t first, int64_t count) STRIDA_INLINE_LAMBDA {
    Part{count}.Store(FoldEachRow<Op>(count, columns, Elements(input, first)), result + first);
  });
}

template <typename Op>
void FoldRows(FloatRows input, int64_t rows, int64_t columns, float* result) {
  ForEachVector(0, columns, [&](int64_t column, auto lanes) STRIDA_INLINE_LAMBDA {
    const float* first = input.data + column;
    Vector even = lanes.Load(first);
    Vector odd = Splat(Op::kIdentity);
    int64_t row = 1;
    for (; row + 1 < rows; row += 2) {
      odd = Op::Combine(lanes.Load(first + row * input.stride), odd);
      even = Op::Combine(lanes.Load(first + (row + 1) * input.stride), even);
    }
    if (row < rows) odd = Op::Combine(lanes.Load(first + row * input.stride), odd);
    lanes.Store(Op::Combine(even, odd), result + column);
  });
}

// `sum` is that of exp(shifted), whose largest term is 1. Where the others are tiny, that 1 has rounded them away.
float LogOfSum(float sum, const float* shifted, int64_t count) {
  if (!(sum < 1.01f)) return std::log(sum);
  const double rest = SumTerms(count, [&](int64_t i, auto lanes) STRIDA_INLINE_LAMBDA {
    const Vector x = lanes.Load(shifted + i);
    return hn::IfThenElseZero(hn::Lt(x, Zeros()), ExpOfNegative(x));
  });
  return static_cast<float>(std::log1p(rest));
}

// Each pass takes a group of rows, whose work then overlaps in the core however short they are. The arguments are a
// copy, since the compiler must assume that a store changes the caller's.
template <bool kLog>
HWY_INLINE void SoftmaxOfGroup(const RowArgs args, int64_t first, int64_t rows) {
  const Elements input(args.input, first);
  const auto output = [&](int64_t r) STRIDA_INLINE_LAMBDA { return args.output + (first + r) * args.output_stride; };
  const Spilled largest(FoldEachRow<Peak>(rows, args.columns, input));
  const Vector sums = SumEachRow(rows, args.columns, [&](int64_t r, int64_t i, auto lanes) STRIDA_INLINE_LAMBDA {
    const Vector shifted = hn::Sub(input(r, i, lanes), Splat(largest.lanes[r]));
    const Vector exp = ExpOfNegative(shifted);
    lanes.Store(kLog ? shifted : exp, output(r) + i);
    return exp;
  });
  const Spilled found(kLog ? sums : hn::Div(Splat(1), sums));
  for (int64_t r = 0; r < rows; ++r) {
    float* row = output(r);
    const Vector by = Splat(kLog ? LogOfSum(found.lanes[r], row, args.columns) : found.lanes[r]);
    ForEachVector(0, args.columns, [&](int64_t i, auto lanes) STRIDA_INLINE_LAMBDA {
      lanes.Store(kLog ? hn::Sub(lanes.Load(row + i), by) : hn::Mul(lanes.Load(row + i), by), row + i);
    });
  }
}

void Softmax(const RowArgs& args, bool log) {
  ForEachGroup(args.rows, [&](int64_t first, int64_t rows) STRIDA_INLINE_LAMBDA {
    log ? SoftmaxOfGroup<true>(args, first, rows) : SoftmaxOfGroup<false>(args, first, rows);
  });
}

HWY_INLINE void NormOfGroup(const NormArgs args, int64_t first, int64_t rows) {
  const Elements input(args.rows.input, first);
  const Elements gain(args.gain, first);
  const Elements bias(args.bias, first);
  const int64_t columns = args.rows.columns;
  const Vector count = Splat(static_cast<float>(columns));
  const Spilled means(args.centred ? hn::Div(SumEachRow(rows, columns, input), count) : Zeros());
  const Vector squares = SumEachRow(rows, columns, [&](int64_t r, int64_t i, auto lanes) STRIDA_INLINE_LAMBDA {
    // The next group is fetched meanwhile, since reading rows again gives the hardware's prefetchers no hint.
    __builtin_prefetch(input.data + (r + rows) * input.stride + i, 0, 2);
    const Vector deviation = hn::Sub(input(r, i, lanes), Splat(means.lanes[r]));
    return hn::Mul(deviation, deviation);
  });
  const Spilled scales(hn::Div(Splat(1), hn::Sqrt(hn::Add(hn::Div(squares, count), Splat(args.epsilon)))));
  for (int64_t r = 0; r < rows; ++r) {
    float* output = args.rows.output + (first + r) * args.rows.output_stride;
    const Vector mean = Splat(means.lanes[r]);
    const Vector scale = Splat(scales.lanes[r]);
    ForEachVector(0, columns, [&](int64_t i, auto lanes) STRIDA_INLINE_LAMBDA {
      Vector value = hn::Mul(hn::Sub(input(r, i, lanes), mean), scale);
      if (gain.data != nullptr) value = hn::Mul(value, gain(r, i, lanes));
      if (bias.data != nullptr) value = hn::Add(value, bias(r, i, lanes));
      lanes.Store(value, output + i);
    });
  }
}

void Norm(const NormArgs& args) {
  ForEachGroup(args.rows.rows,
               [&](int64_t first, int64_t rows) STRIDA_INLINE_LAMBDA { NormOfGroup(args, first, rows); });
}

}  // namespace

void AddFolds(Microkernels& table) {
  table.softmax = Softmax;
  table.norm = Norm;
  table.sum = {.run = SumRun, .runs = FoldRuns<Sum>, .rows = FoldRows<Sum>};
  table.max = {.run = ExtremeOfRun<Max>, .runs = FoldRuns<Max>, .rows = FoldRows<Max>};
  table.min = {.run = ExtremeOfRun<Min>, .runs = FoldRuns<Min>, .rows = FoldRows<Min>};
}

}  // namespace strida::cpu::STRIDA_ISA
HWY_AFTER_NAMESPACE();
