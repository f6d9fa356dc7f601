#include "cpu/simd/vectors.h"

HWY_BEFORE_NAMESPACE();
namespace strida::cpu::STRIDA_ISA {
namespace {

// More than any core's pipes times their latency, and few enough to stay in registers.
constexpr int kChains = kHas32Registers ? 24 : 14;
// A core's prefetchers keep more lines in flight for several streams than for one.
constexpr int kStreams = 4;

template <int kCount>
HWY_INLINE float Total(const Vector (&sums)[kCount]) {
  Vector total = Zeros();
  STRIDA_UNROLL
  for (int i = 0; i < kCount; ++i) total = hn::Add(total, sums[i]);
  return SumOfLanes(total);
}

float MultiplyAdd(int64_t rounds, float growth) {
  const Vector factor = Splat(growth);
  Vector chains[kChains];
  // They start apart, and each product depends on the last, so that the compiler can neither merge nor hoist any.
  STRIDA_UNROLL
  for (int i = 0; i < kChains; ++i) chains[i] = Splat(static_cast<float>(i + 1));
  for (int64_t round = 0; round < rounds; ++round) {
    STRIDA_UNROLL
    for (int i = 0; i < kChains; ++i) chains[i] = hn::MulAdd(chains[i], factor, chains[i]);
  }
  return Total(chains);
}

float Read(const float* data, int64_t count) {
  const int64_t length = count / kStreams;
  Vector sums[2 * kStreams];
  STRIDA_UNROLL
  for (int i = 0; i < 2 * kStreams; ++i) sums[i] = Zeros();
  for (int64_t at = 0; at < length; at += 2 * kLanes) {
    STRIDA_UNROLL
    for (int i = 0; i < 2 * kStreams; ++i) {
      sums[i] = hn::Add(sums[i], Whole().Load(data + i / 2 * length + at + i % 2 * kLanes));
    }
  }
  return Total(sums);
}

}  // namespace

void AddPeakLoops(Microkernels& table) {
  table.peak = {.multiply_add = MultiplyAdd, .flops_per_round = 2 * kChains * kLanes, .read = Read};
}

}  // namespace strida::cpu::STRIDA_ISA
HWY_AFTER_NAMESPACE();
