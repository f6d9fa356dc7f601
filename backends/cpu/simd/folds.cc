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

template <typename Op>
HWY_INLINE float ExtremeOfRun(const float* input, int64_t count) {
  const Vector extremes =
      FoldTerms<Op>(0, count, [&](int64_t i, auto lanes) STRIDA_INLINE_LAMBDA { return lanes.Load(input + i); });
  if (!hn::AllFalse(kFloats, hn::IsNaN(extremes))) return std::numeric_limits<float>::quiet_NaN();
  return hn::GetLane(Op::Across(extremes));
}

template <typename Op>
using TotalOf = std::conditional_t<std::is_same_v<Op, Sum>, double, float>;

// Folds some results into the totals from `first` on.
template <typename Op, typename Result>
HWY_INLINE void TakeIn(const FoldArgs& args, bool starts, int64_t first, const Result* results, int64_t count) {
  auto* totals = reinterpret_cast<TotalOf<Op>*>(args.totals) + first;
  if constexpr (std::is_same_v<Op, Sum>) {
#pragma omp simd
    for (int64_t i = 0; i < count; ++i) totals[i] = (starts ? 0 : totals[i]) + results[i];
  } else {
    ForEachVector(0, count, [&](int64_t i, auto lanes) STRIDA_INLINE_LAMBDA {
      const Vector result = lanes.Load(results + i);
      lanes.Store(starts ? result : Op::Combine(result, lanes.Load(totals + i)), totals + i);
    });
  }
}

template <typename Op>
void FoldAlong(const FoldArgs& args) {
  // Runs up to this long are folded several at a time.
  constexpr int64_t kShortRun = 256;
  const FloatRows input{reinterpret_cast<const float*>(args.input), args.stride};
  if (args.columns <= kShortRun) {
    return ForEachGroup(args.rows, [&](int64_t first, int64_t count) STRIDA_INLINE_LAMBDA {
      const Spilled results(FoldEachRow<Op>(count, args.columns, Elements(input, first)));
      TakeIn<Op>(args, args.position == 0, first, results.lanes, count);
    });
  }
  for (int64_t r = 0; r < args.rows; ++r) {
    const float* row = input.data + r * input.stride;
    TotalOf<Op> result;
    if constexpr (std::is_same_v<Op, Sum>) {
      result = SumTerms(args.columns, [&](int64_t i, auto lanes) STRIDA_INLINE_LAMBDA { return lanes.Load(row + i); });
    } else {
      result = ExtremeOfRun<Op>(row, args.columns);
    }
    TakeIn<Op>(args, args.position == 0, r, &result, 1);
  }
}

// Folds kRows rows into `results`.
template <typename Op, int kRows>
HWY_INLINE void FoldRows(const float* input, int64_t stride, int64_t columns, float* results) {
  ForEachVector(0, columns, [&](int64_t c, auto lanes) STRIDA_INLINE_LAMBDA {
    Vector result = lanes.Load(input + c);
    STRIDA_UNROLL
    for (int r = 1; r < kRows; ++r) result = Op::Combine(lanes.Load(input + r * stride + c), result);
    Whole().Store(Op::Combine(result, Whole().Load(results + c)), results + c);
  });
}

template <typename Op>
void FoldAcross(const FoldArgs& args) {
  // Sums go on in double precision after each piece of rows. A few rows are read side by side, each from end to end.
  constexpr int64_t kPieceRows = 128;
  constexpr int64_t kPieceColumns = 1024;
  constexpr int kTogether = 8;
  HWY_ALIGN float results[kPieceColumns];
  for (int64_t first = 0; first < args.columns; first += kPieceColumns) {
    const float* input = reinterpret_cast<const float*>(args.input) + first;
    const int64_t columns = std::min(kPieceColumns, args.columns - first);
    for (int64_t r = 0; r < args.rows;) {
      const bool starts = args.position + r == 0;
      const int64_t end = std::min(args.rows, r + kPieceRows);
      for (int64_t c = 0; c < columns; c += kLanes) Whole().Store(Splat(Op::kIdentity), results + c);
      for (; r + kTogether <= end; r += kTogether) {
        FoldRows<Op, kTogether>(input + r * args.stride, args.stride, columns, results);
      }
      for (; r < end; ++r) FoldRows<Op, 1>(input + r * args.stride, args.stride, columns, results);
      TakeIn<Op>(args, starts, first, results, columns);
    }
  }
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

Fold FloatFold(MapOp op) {
  if (op == MapOp::kAdd) return {FoldAlong<Sum>, FoldAcross<Sum>};
  return op == MapOp::kMax ? Fold{FoldAlong<Max>, FoldAcross<Max>} : Fold{FoldAlong<Min>, FoldAcross<Min>};
}

float ExtremeOfFloats(const float* input, int64_t count, bool largest) {
  return largest ? ExtremeOfRun<Max>(input, count) : ExtremeOfRun<Min>(input, count);
}

void AddFolds(Microkernels& table) {
  if constexpr (KeepsKernel("softmax") || KeepsKernel("attention")) table.softmax = Softmax;
  if constexpr (KeepsKernel("norm")) table.norm = Norm;
}

}  // namespace strida::cpu::STRIDA_ISA
HWY_AFTER_NAMESPACE();
