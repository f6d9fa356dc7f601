#pragma once

#include "cpu/simd/vectors.h"

HWY_BEFORE_NAMESPACE();
namespace strida::cpu::STRIDA_ISA {

inline constexpr int kPanelVectors = kHas32Registers ? 4 : 2;

// NEON multiplies by a lane, so one load of a serves four steps. Cores that run in order pay a cycle for each load.
inline constexpr bool kByLane = HWY_ARCH_ARM_A64 && kLanes == 4;

// A tile's sums, a row of b and what is loaded of a fill the vector registers. Each row also takes a pointer register.
constexpr int MaxRows(int vectors) {
  const int registers = (kHas32Registers ? 30 : 14) - vectors;
  return std::min(registers / (kByLane ? vectors + 1 : vectors), 8);
}

template <int kCount, int kLane = 0, typename Visit>
HWY_INLINE void ForEachLane(const Visit& visit) {
  visit(std::integral_constant<int, kLane>());
  if constexpr (kLane + 1 < kCount) ForEachLane<kCount, kLane + 1>(visit);
}

// A tile of sums in registers, on its way from a Sink's start to its output. It lies at a row and a column of the sink,
// and `last` covers the last vector of each row. Only the first `rows` rows exist in memory.
template <int kRows, int kVectors, typename Last>
struct Sums {
  HWY_INLINE void Start(const Sink& sink) {
    if (sink.start.data == nullptr) {
      ForEach([](Vector& sum, int /*r*/, int /*v*/, auto /*lanes*/) STRIDA_INLINE_LAMBDA { sum = Zeros(); }, kRows);
      return;
    }
    const int64_t stride = sink.start.stride;
    const float* start = sink.start.data + row * stride + column;
    if (stride == 0) {
      ForEach([&](Vector& sum, int r, int v, auto lanes)
                  STRIDA_INLINE_LAMBDA { sum = r == 0 ? lanes.Load(start + v * kLanes) : at[0][v]; },
              kRows);
      return;
    }
    ForEach([&](Vector& sum, int r, int v, auto lanes)
                STRIDA_INLINE_LAMBDA { sum = r < rows ? lanes.Load(start + r * stride + v * kLanes) : Zeros(); },
            kRows);
  }

  // Fetches what Finish will touch.
  HWY_INLINE void Prefetch(const Sink& sink) const {
    Prefetch(FloatRows{sink.output, sink.output_stride});
    if (sink.addend.data != nullptr) Prefetch(sink.addend);
  }
  HWY_INLINE void Prefetch(const FloatRows& matrix) const {
    const float* line = matrix.data + row * matrix.stride + column;
    for (int64_t r = 0; r < rows; ++r, line += matrix.stride) {
      STRIDA_UNROLL
      for (int64_t i = 0; i < kVectors * kLanes; i += kLineFloats) __builtin_prefetch(line + i, 0, 2);
    }
  }

  HWY_INLINE void Finish(const Sink& sink) {
    if (sink.addend.data != nullptr) {
      const int64_t stride = sink.addend.stride;
      const float* addend = sink.addend.data + row * stride + column;
      ForEach([&](Vector& sum, int r, int v, auto lanes)
                  STRIDA_INLINE_LAMBDA { sum = hn::Add(sum, lanes.Load(addend + r * stride + v * kLanes)); },
              rows);
    }
    if (sink.clamps) {
      const Vector low = Splat(sink.low);
      ForEach([&](Vector& sum, int /*r*/, int /*v*/, auto /*lanes*/) STRIDA_INLINE_LAMBDA { sum = AtLeast(sum, low); },
              kRows);
    }
    if (sink.clamps && sink.high != kInfinity) {
      const Vector high = Splat(sink.high);
      ForEach([&](Vector& sum, int /*r*/, int /*v*/, auto /*lanes*/) STRIDA_INLINE_LAMBDA { sum = AtMost(sum, high); },
              kRows);
    }
    const int64_t stride = sink.output_stride;
    float* output = sink.output + row * stride + column;
    ForEach([&](Vector& sum, int r, int v, auto lanes)
                STRIDA_INLINE_LAMBDA { lanes.Store(sum, output + r * stride + v * kLanes); },
            rows);
  }

  template <typename Visit>
  HWY_INLINE void ForEach(const Visit& visit, int64_t row_count) {
    STRIDA_UNROLL
    for (int r = 0; r < kRows; ++r) {
      if (r >= row_count) break;
      STRIDA_UNROLL
      for (int v = 0; v < kVectors - 1; ++v) visit(at[r][v], r, v, Whole());
      visit(at[r][kVectors - 1], r, kVectors - 1, last);
    }
  }

  int64_t row;
  int64_t column;
  int64_t rows;
  Last last;
  Vector (&at)[kRows][kVectors];
};

}  // namespace strida::cpu::STRIDA_ISA
HWY_AFTER_NAMESPACE();
