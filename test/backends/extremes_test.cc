// Steps whose numbers are huge while their data are small. They must be quick, and right.

#include <cmath>
#include <stdexcept>

#include "coded_problems.h"
#include "cpu/cpu_backend.h"
#include "every_backend.h"
#include "generators.h"

namespace strida::test {
namespace {

using enum DType;

constexpr int64_t kFar = INT32_MAX;

// Its results, or none if the backend declines it.
std::vector<Scalar> Results(Backend& backend, const Placement& placement) {
  if (!backend.Accepts(placement.step)) return {};
  const auto executable = backend.Prepare({&placement.step, 1});
  const Status status = executable.ok() ? (*executable)->Run(placement.slots, {}) : executable.status();
  if (!status.ok()) throw std::runtime_error(status.message());
  return (*placement.ReadOutputs())[0].values;
}

// Along each axis the first window ends at the third element, and the second at the fourth.
Pool PoolFromAfar(Pool::Kind kind, int axes, int64_t size, int64_t dilation) {
  constexpr int64_t kReached = 3;
  const int64_t pad = (size - 1) * dilation + 1 - kReached;
  return {kind, {Dims(axes, size), Dims(axes, 1), Dims(axes, dilation), Dims(axes, pad)}, Dims(axes), Dims(axes)};
}

TEST_P(EveryBackend, PoolsSkipTheirPadding) {
  Random random(0);
  const std::pair<Pool::Kind, DType> kinds[] = {
      {Pool::kMax, kFloat32}, {Pool::kMax, kUint8}, {Pool::kAverage, kFloat32}, {Pool::kArgMax, kFloat32}};
  // The taps of the second size are 2^66, which is 0 in 64 bits.
  for (const auto& [size, dilation] : {std::pair(kFar, 1), std::pair(int64_t{1} << 22, 2)}) {
    for (const auto& [kind, type] : kinds) {
      Problem problem = {PoolFromAfar(kind, 3, 4, dilation),
                         {RandomWholeNumbers(random, type, {1, 3, 4, 4, 4}, 0, 99)},
                         {{kind == Pool::kArgMax ? kInt64 : type, {1, 3, 2, 2, 2}}}};
      Placement placement(backend(), problem, random);
      placement.step.primitive = PoolFromAfar(kind, 3, size, dilation);
      if (!Results(backend(), placement).empty()) CheckOutputs(placement, problem);
    }
  }
}

TEST_P(EveryBackend, AveragesCountHugePadding) {
  Random random(0);
  constexpr int64_t kSize = int64_t{1} << 22;
  Pool pool = PoolFromAfar(Pool::kAverage, 3, kSize, 1);
  pool.counted_before = pool.window.pad_before;
  const Placement placement(backend(), {pool, {Array::Of(kFloat32, {1, 1, 1, 1, 1}, {3})}, {{kFloat32, Dims(5, 1)}}},
                            random);
  // Two taps along each axis lie beyond the input, and do not count.
  for (const Scalar mean : Results(backend(), placement)) EXPECT_NEAR(mean.real() * std::pow(kSize - 2, 3), 3, 1e-5);
}

TEST_P(EveryBackend, DepthwiseWindowsMayLieFarApart) {
  Random random(0);
  for (const Window& window :
       {Window{{1, 2}, {1, kFar}, {1, 1}, {0, kFar}}, Window{{1, 2}, {1, 1}, {1, kFar - 1}, {0, kFar - 1}}}) {
    const Problem plain = {Convolution{window, 5},
                           {RandomArray(random, kFloat32, {1, 5, 2, 3}), RandomArray(random, kFloat32, {5, 1, 1, 2})},
                           {{kFloat32, {1, 5, 2, 2}}}};
    for (const Problem& problem : {plain, ToIntegers(random, plain)}) {
      const Placement placement(backend(), problem, random);
      if (!Results(backend(), placement).empty()) CheckOutputs(placement, problem);
    }
  }
}

TEST_P(EveryBackend, ReductionsFoldRepeatsAtOnce) {
  Random random(0);
  constexpr int64_t kRepeats = (int64_t{1} << 45) + 1;
  const std::pair<Reduce::Kind, std::vector<double>> cases[] = {{Reduce::kSum, {0, 8.0 * kRepeats}},
                                                                {Reduce::kMean, {0, 4}},
                                                                {Reduce::kProduct, {-1, 0}},
                                                                {Reduce::kMin, {-1, 0}}};
  for (const auto& [kind, expected] : cases) {
    Placement placement(backend(), {Reduce{kind}, {Array::Of(kInt64, {2, 1, 2}, {1, -1, 0, 8})}, {{kInt64, {2, 1, 1}}}},
                        random);
    placement.step.inputs[0].layout.sizes[1] = kRepeats;
    placement.step.inputs[0].layout.strides[1] = 0;
    const std::vector<Scalar> results = Results(backend(), placement);
    EXPECT_TRUE(results.empty() ? GetParam().has_driver : results == Array::Of(kInt64, {2}, expected).values) << kind;
  }
}

TEST_P(EveryBackend, GathersFromAnAxisBeyond32Bits) {
  Random random(0);
  Placement placement(
      backend(), {Gather{{kIndexed}}, {Array::Of(kInt32, {1}, {7}), Array::Of(kInt64, {1}, {0x1p39})}, {{kInt32, {1}}}},
      random);
  placement.step.inputs[0].layout.sizes[0] = int64_t{1} << 40;
  placement.step.inputs[0].layout.strides[0] = 0;
  for (const Scalar picked : Results(backend(), placement)) EXPECT_EQ(picked.bits, 7);
}

TEST_P(EveryGpu, OutputThatFitsNoBufferIsNotEncoded) {
  constexpr int64_t kCount = int64_t{1} << 47;
  const Step fill = {Raster{}, {{kFloat32, {0, {kCount}, {0}}, 0}}, {{kFloat32, {0, {kCount}, {1}}, 1}}};
  const auto executable = backend().Prepare({&fill, 1});
  ASSERT_FALSE(executable.ok());
  EXPECT_EQ(executable.status().code(), ErrorCode::kOutOfMemory);
}

TEST(CpuChains, AreNotEndless) {
  const Operand image = {kFloat32, Layout::Dense(Dims{1, 64, 512, 512})};
  const std::vector<Step> steps(1000, {Pool{Pool::kMax, {{1, 1}, {1, 1}, {1, 1}, {0, 0}}}, {image}, {image}});
  const std::shared_ptr<Backend> backend = *MakeCpuBackend({.threads = 1});
  EXPECT_TRUE(backend->Chains(std::span(steps).first(10)));
  EXPECT_FALSE(backend->Chains(steps));
}

}  // namespace
}  // namespace strida::test
