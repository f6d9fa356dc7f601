#include <gtest/gtest.h>

#include "bench/measure.h"

namespace strida::cli {
namespace {

Statistics Of(int runs, double (*seconds)(int run), double period = 1) {
  std::vector<Sample> samples(runs);
  for (int run = 0; run < runs; ++run) samples[run] = {run * period, seconds(run)};
  return Summarize(samples);
}

TEST(Drift, ALastingSlowdownSuggestsThrottling) {
  const Statistics times = Of(100, [](int run) { return run < 60 ? 2. : 3.; });
  EXPECT_EQ(times.drift, 0.5);
  EXPECT_TRUE(times.suggests_throttling);
}

TEST(Drift, NoiseSpikesAndWarmingUpDoNot) {
  EXPECT_FALSE(Of(100, [](int run) { return 1 + run % 10 + run * 0.01; }).suggests_throttling);
  EXPECT_FALSE(Of(100, [](int run) { return run > 95 ? 9. : 1.; }).suggests_throttling);
  EXPECT_FALSE(Of(100, [](int run) { return run < 50 ? 3. : 2.; }).suggests_throttling);
  EXPECT_FALSE(Of(
                   100, [](int run) { return run < 60 ? 2e-4 : 3e-4; }, 1e-3)
                   .suggests_throttling);
  EXPECT_FALSE(Of(19, [](int run) { return 1. + run; }).drift.has_value());
}

}  // namespace
}  // namespace strida::cli
