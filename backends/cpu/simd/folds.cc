#include <cmath>

#include "cpu/simd/functions.h"

HWY_BEFORE_NAMESPACE();
namespace strida::cpu::STRIDA_ISA {
namespace {

struct Sum {
  static constexpr float kIdentity = 0;
  static HWY_INLINE Vector Combine(Vector a, Vector b) { return hn::Add(a, b); }
};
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

// Folds term(index, lanes) over [begin, end), in four chains so that none waits for the last result.
template <typename Op, typename Term>
HWY_INLINE Vector FoldTerms(int64_t begin, int64_t end, const Term& term) {
  const Vector identity = Splat(Op::kIdentity);
  Vector total = identity;
  if (begin + 4 * kLanes <= end) {
    Vector chains[4] = {identity, identity, identity, identity};
    for (; begin + 4 * kLanes <= end; begin += 4 * kLanes) {
      STRIDA_UNROLL
      for (int i = 0; i < 4; ++i) chains[i] = Op::Combine(term(begin + i * kLanes, Whole()), chains[i]);
    }
    total = Op::Combine(Op::Combine(chains[0], chains[1]), Op::Combine(chains[2], chains[3]));
  }
  ForEachVector(begin, end, [&](int64_t i, auto lanes) STRIDA_INLINE_LAMBDA {
    total = Op::Combine(lanes.Else(term(i, lanes), identity), total);
  });
  return total;
}

// Goes on in double precision after each piece, so that the error does not grow with the count.
template <typename Term>
HWY_INLINE double SumTerms(int64_t count, const Term& term) {
  constexpr int64_t kPiece = 128 * kLanes;
  double total = 0;
  for (int64_t i = 0; i < count; i += kPiece) total += SumOfLanes(FoldTerms<Sum>(i, std::min(count, i + kPiece), term));
  return total;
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

// Each pass takes several rows, whose work then overlaps in the core however short they are.
constexpr int64_t kRowsAtOnce = 16;

// `sum` is that of exp(shifted), whose largest term is 1. Where the others are tiny, that 1 has rounded them away.
float LogOfSum(float sum, const float* shifted, int64_t count) {
  if (!(sum < 1.01f)) return std::log(sum);
  const double rest = SumTerms(count, [&](int64_t i, auto lanes) STRIDA_INLINE_LAMBDA {
    const Vector x = lanes.Load(shifted + i);
    return hn::IfThenElseZero(hn::Lt(x, Zeros()), ExpOfNegative(x));
  });
  return static_cast<float>(std::log1p(rest));
}

void SoftmaxOfFewRows(const RowArgs& args, int64_t first, int64_t rows, bool log) {
  const int64_t columns = args.columns;
  float largest[kRowsAtOnce];
  float sums[kRowsAtOnce];
  for (int64_t r = 0; r < rows; ++r) {
    largest[r] = static_cast<float>(ExtremeOfRun<Max>(args.input.data + (first + r) * args.input.stride, columns));
  }
  for (int64_t r = 0; r < rows; ++r) {
    const float* input = args.input.data + (first + r) * args.input.stride;
    float* output = args.output + (first + r) * args.output_stride;
    const Vector shift = Splat(largest[r]);
    sums[r] = static_cast<float>(SumTerms(columns, [&](int64_t i, auto lanes) STRIDA_INLINE_LAMBDA {
      const Vector shifted = hn::Sub(lanes.Load(input + i), shift);
      const Vector exp = ExpOfNegative(shifted);
      lanes.Store(log ? shifted : exp, output + i);
      return exp;
    }));
  }
  for (int64_t r = 0; r < rows; ++r) {
    float* output = args.output + (first + r) * args.output_stride;
    const Vector scale = Splat(log ? 1 : 1 / sums[r]);
    const Vector shift = Splat(log ? -LogOfSum(sums[r], output, columns) : 0);
    ForEachVector(0, columns, [&](int64_t i, auto lanes) STRIDA_INLINE_LAMBDA {
      lanes.Store(hn::MulAdd(lanes.Load(output + i), scale, shift), output + i);
    });
  }
}

void Softmax(const RowArgs& args, bool log) {
  for (int64_t row = 0; row < args.rows; row += kRowsAtOnce) {
    SoftmaxOfFewRows(args, row, std::min(kRowsAtOnce, args.rows - row), log);
  }
}

void NormOfFewRows(const RowArgs& args, int64_t first, int64_t rows, bool centred, float epsilon) {
  const int64_t columns = args.columns;
  const double share = 1 / static_cast<double>(columns);
  float means[kRowsAtOnce];
  float scales[kRowsAtOnce];
  for (int64_t r = 0; r < rows; ++r) {
    const float* input = args.input.data + (first + r) * args.input.stride;
    means[r] = centred ? static_cast<float>(SumRun(input, columns) * share) : 0;
  }
  for (int64_t r = 0; r < rows; ++r) {
    const float* input = args.input.data + (first + r) * args.input.stride;
    const double squares = SumTerms(columns, [&](int64_t i, auto lanes) STRIDA_INLINE_LAMBDA {
      const Vector deviation = hn::Sub(lanes.Load(input + i), Splat(means[r]));
      return hn::Mul(deviation, deviation);
    });
    scales[r] = 1 / std::sqrt(static_cast<float>(squares * share) + epsilon);
  }
  for (int64_t r = 0; r < rows; ++r) {
    const float* input = args.input.data + (first + r) * args.input.stride;
    float* output = args.output + (first + r) * args.output_stride;
    const Vector mean = Splat(means[r]);
    const Vector scale = Splat(scales[r]);
    ForEachVector(0, columns, [&](int64_t i, auto lanes) STRIDA_INLINE_LAMBDA {
      lanes.Store(hn::Mul(hn::Sub(lanes.Load(input + i), mean), scale), output + i);
    });
  }
}

void Norm(const RowArgs& args, bool centred, float epsilon) {
  for (int64_t row = 0; row < args.rows; row += kRowsAtOnce) {
    NormOfFewRows(args, row, std::min(kRowsAtOnce, args.rows - row), centred, epsilon);
  }
}

}  // namespace

void AddFolds(Microkernels& table) {
  table.softmax = Softmax;
  table.norm = Norm;
  table.sum = {.run = SumRun, .rows = FoldRows<Sum>};
  table.max = {.run = ExtremeOfRun<Max>, .rows = FoldRows<Max>};
  table.min = {.run = ExtremeOfRun<Min>, .rows = FoldRows<Min>};
}

}  // namespace strida::cpu::STRIDA_ISA
HWY_AFTER_NAMESPACE();
