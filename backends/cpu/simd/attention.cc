#include <cmath>

#include "cpu/simd/folds.h"
#include "cpu/simd/functions.h"

HWY_BEFORE_NAMESPACE();
namespace strida::cpu::STRIDA_ISA {
namespace {

void RowDots(const RowDotArgs& args) {
  ForEachGroup(args.many_count, [&](int64_t first, int64_t count) STRIDA_INLINE_LAMBDA {
    const float* many[kLanes];
    STRIDA_UNROLL
    for (int64_t i = 0; i < kLanes; ++i) many[i] = args.many.data + (first + std::min(i, count - 1)) * args.many.stride;
    for (int64_t row = 0; row < args.few_count; ++row) {
      const float* few = args.few.data + row * args.few.stride;
      Vector sums[kLanes];
      STRIDA_UNROLL
      for (int i = 0; i < kLanes; ++i) sums[i] = Zeros();
      ForEachVector(0, args.depth, [&](int64_t k, auto lanes) STRIDA_INLINE_LAMBDA {
        const Vector factors = lanes.Load(few + k);
        STRIDA_UNROLL
        for (int i = 0; i < kLanes; ++i) sums[i] = hn::MulAdd(factors, lanes.Load(many[i] + k), sums[i]);
      });
      const Vector dots = FoldLines<Sum>(sums);
      float* output = args.output + row * args.output_few_stride + first * args.output_many_stride;
      if (args.output_many_stride == 1) {
        Part{count}.Store(dots, output);
      } else {
        const Spilled spilled(dots);
        for (int64_t i = 0; i < count; ++i) output[i * args.output_many_stride] = spilled.lanes[i];
      }
    }
  });
}

// Applies the scale and the addends to some rows, and returns the largest score of each.
template <int kAddends>
HWY_INLINE Vector FinishScores(const WeighArgs& args, int64_t first, int64_t count) {
  const Vector scale = Splat(args.scale);
  const Elements addends[] = {{args.addends[0], first}, {args.addends[1], first}};
  const int64_t stride = args.stride;
  float* scores = args.scores + first * stride;
  return FoldEachRow<Peak>(count, args.columns, [&](int64_t r, int64_t i, auto lanes) STRIDA_INLINE_LAMBDA {
    Vector score = hn::Mul(lanes.Load(scores + r * stride + i), scale);
    STRIDA_UNROLL
    for (int k = 0; k < kAddends; ++k) score = hn::Add(score, addends[k](r, i, lanes));
    Whole().Store(score, scores + r * stride + i);
    return score;
  });
}

// Turns scores into weights, and returns the sum of each row.
HWY_INLINE Vector Exponentiate(const WeighArgs& args, int64_t first, int64_t count, const Spilled& largest) {
  const int64_t stride = args.stride;
  const int64_t upcoming_columns = args.upcoming_columns;
  float* scores = args.scores + first * stride;
  return FoldEachRow<Sum>(count, args.columns, [&](int64_t r, int64_t i, auto /*lanes*/) STRIDA_INLINE_LAMBDA {
    if (i < upcoming_columns && i % kMaxLanes == 0) {
      STRIDA_UNROLL
      for (const FloatRows& rows : args.upcoming) __builtin_prefetch(rows.data + (first + r) * rows.stride + i, 0, 2);
    }
    const Vector weight = ExpOfNegative(hn::Sub(Whole().Load(scores + r * stride + i), Splat(largest.lanes[r])));
    Whole().Store(weight, scores + r * stride + i);
    return weight;
  });
}

void Weigh(const WeighArgs& args) {
  ForEachGroup(args.rows, [&](int64_t first, int64_t count) STRIDA_INLINE_LAMBDA {
    const Part rows{count};
    const Vector peaks = args.addend_count == 0   ? FinishScores<0>(args, first, count)
                         : args.addend_count == 1 ? FinishScores<1>(args, first, count)
                                                  : FinishScores<2>(args, first, count);
    const Vector before = rows.Load(args.largest + first);
    const Vector largest = hn::Max(before, peaks);
    rows.Store(largest, args.largest + first);
    const Vector decay = ExpOfNegative(hn::Sub(before, largest));
    const Vector added = Exponentiate(args, first, count, Spilled(largest));
    const Vector totals = hn::MulAdd(rows.Load(args.totals + first), decay, added);
    rows.Store(totals, args.totals + first);
    rows.Store(hn::IfThenZeroElse(hn::IsNaN(totals), decay), args.decays + first);
    if (hn::AllFalse(kFloats, hn::IsNaN(totals))) return;
    for (int64_t r = first; r < first + count; ++r) {
      if (std::isnan(args.totals[r])) std::fill_n(args.scores + r * args.stride, args.columns, 0.0f);
    }
  });
}

void ScaleRows(const RowArgs& args, const float* factors) {
  const RowArgs rows = args;  // A copy, since the compiler must assume that a store changes `args`.
  for (int64_t r = 0; r < rows.rows; ++r) {
    const Vector factor = Splat(factors[r]);
    const float* input = rows.input.data + r * rows.input.stride;
    float* output = rows.output + r * rows.output_stride;
    ForEachVector(0, rows.columns, [&](int64_t i, auto lanes) STRIDA_INLINE_LAMBDA {
      lanes.Store(hn::Mul(lanes.Load(input + i), factor), output + i);
    });
  }
}

}  // namespace

void AddAttention(Microkernels& table) {
  table.row_dots = RowDots;
  table.weigh = Weigh;
  table.scale_rows = ScaleRows;
}

}  // namespace strida::cpu::STRIDA_ISA
HWY_AFTER_NAMESPACE();
