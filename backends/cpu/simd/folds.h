#pragma once

#include "cpu/simd/vectors.h"

HWY_BEFORE_NAMESPACE();
namespace strida::cpu::STRIDA_ISA {

struct Sum {
  static constexpr float kIdentity = 0;
  static HWY_INLINE Vector Combine(Vector a, Vector b) { return hn::Add(a, b); }
};

// A maximum that may lose NaN. A softmax can afford that, since the NaN turns up again in its sum.
struct Peak {
  static constexpr float kIdentity = -kInfinity;
  static HWY_INLINE Vector Combine(Vector a, Vector b) { return hn::Max(a, b); }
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

// Lane i of the result folds the lanes of lines[i]. That takes two shuffles a line, whatever the width.
template <typename Op, int kCount = kLanes>
HWY_INLINE Vector FoldLines(const Vector* lines) {
  if constexpr (kCount == 1) {
    return lines[0];
  } else {
    const hn::ScalableTag<std::enable_if_t<(kCount > 1), float>> tag;  // Dependent, as scalars have no shuffles.
    const auto low = FoldLines<Op, kCount / 2>(lines);
    const auto high = FoldLines<Op, kCount / 2>(lines + kCount / 2);
    return Op::Combine(ConcatEven(tag, high, low), ConcatOdd(tag, high, low));
  }
}

// Lane r of the result folds term(r, index, lanes) over a row's columns, for up to kLanes rows. Four rows share each
// loop, so that even short ones keep the core busy.
template <typename Op, typename Term>
HWY_INLINE Vector FoldEachRow(int64_t rows, int64_t columns, const Term& term) {
  const Vector identity = Splat(Op::kIdentity);
  Vector lines[kLanes];
  STRIDA_UNROLL
  for (int64_t r = 0; r < kLanes; ++r) lines[r] = identity;
  int64_t r = 0;
  for (; kLanes >= 4 && r + 4 <= rows; r += 4) {
    Vector chains[4] = {identity, identity, identity, identity};
    ForEachVector(0, columns, [&](int64_t i, auto lanes) STRIDA_INLINE_LAMBDA {
      STRIDA_UNROLL
      for (int k = 0; k < 4; ++k) chains[k] = Op::Combine(lanes.Else(term(r + k, i, lanes), identity), chains[k]);
    });
    STRIDA_UNROLL
    for (int k = 0; k < 4; ++k) lines[r + k] = chains[k];
  }
  for (; r < rows; ++r) {
    lines[r] = FoldTerms<Op>(0, columns, [&](int64_t i, auto lanes) STRIDA_INLINE_LAMBDA { return term(r, i, lanes); });
  }
  return FoldLines<Op>(lines);
}

// The terms that are the elements of some rows.
struct Elements {
  HWY_INLINE Elements(FloatRows rows, int64_t first) : data(rows.data + first * rows.stride), stride(rows.stride) {}

  template <typename Lanes>
  HWY_INLINE Vector operator()(int64_t r, int64_t i, Lanes lanes) const {
    return lanes.Load(data + r * stride + i);
  }

  const float* data;
  int64_t stride;
};

// Calls visit(first, count) for groups of up to kLanes rows, whose statistics then share a vector.
template <typename Visit>
HWY_INLINE void ForEachGroup(int64_t rows, const Visit& visit) {
  for (int64_t first = 0; first < rows; first += kLanes) visit(first, std::min(kLanes, rows - first));
}

// A vector's lanes, to be read one by one.
struct Spilled {
  HWY_INLINE explicit Spilled(Vector value) { Whole().Store(value, lanes); }

  float lanes[kLanes];
};

// The sum, maximum or minimum of float32.
Fold FloatFold(MapOp op);
// NaN if any of them is.
float ExtremeOfFloats(const float* input, int64_t count, bool largest);

}  // namespace strida::cpu::STRIDA_ISA
HWY_AFTER_NAMESPACE();
