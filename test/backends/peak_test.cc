// The loops that measure the machine do all the work that they are credited with.

#include <gtest/gtest.h>

#include <numeric>
#include <vector>

#include "cpu/microkernels.h"

namespace strida::cpu {
namespace {

TEST(PeakLoops, EveryLaneOfEveryChainTakesEachRound) {
  for (const Microkernels& simd : SupportedMicrokernels()) {
    // Chain i starts at i in each lane, and a growth of 1 doubles it in each round.
    const int64_t chains = simd.peak.flops_per_round / 2 / simd.lanes;
    const int64_t start = simd.lanes * chains * (chains + 1) / 2;
    EXPECT_EQ(simd.peak.multiply_add(5, 1), static_cast<float>(32 * start)) << simd.isa;
  }
}

TEST(PeakLoops, EveryElementIsReadOnce) {
  std::vector<float> data(size_t{3} * 8 * kMaxLanes);
  std::iota(data.begin(), data.end(), 1.0F);
  for (const Microkernels& simd : SupportedMicrokernels()) {
    EXPECT_EQ(simd.peak.read(data.data(), std::ssize(data)), std::accumulate(data.begin(), data.end(), 0.0F))
        << simd.isa;
  }
}

}  // namespace
}  // namespace strida::cpu
