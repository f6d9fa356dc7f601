// Steps with more positions than a shader can count, which a GPU takes in pieces.

#include "every_backend.h"
#include "generators.h"
#include "gpus.h"
#include "programs.h"

namespace strida::test {
namespace {

using enum DType;

constexpr int64_t kFewPositions = 250;

class GpuPieces : public EveryGpu {
 protected:
  // Under a lowered limit, the step must be accepted and right, and take a dispatch for every so many positions.
  void CheckInPieces(const Problem& problem) {
    const int64_t positions = ElementCount(problem.inputs[0].sizes);
    ForEachSeed(2, [&](Random& random) {
      EXPECT_LE(CountDispatches(problem, random, 0), 3);
      EXPECT_GE(CountDispatches(problem, random, kFewPositions), positions / kFewPositions);
    });
  }

 private:
  int CountDispatches(const Problem& problem, Random& random, int64_t max_positions) {
    Use(MakeGpu(GetParam().name, {.max_positions = max_positions}));
    Placement placement(backend(), problem, random);
    const std::unique_ptr<Executable> executable = Prepare(placement.step);
    EXPECT_NE(executable, nullptr);
    if (executable == nullptr) return 0;
    CheckRun(*executable, placement, problem);
    return executable->dispatches();
  }
};

TEST_P(GpuPieces, RastersAreCutIntoPieces) {
  Random random(0);
  for (const DType type : {kUint8, kFloat32, kFloat64}) {
    for (const Dims& sizes : {Dims{3001}, Dims{3, 40, 27}}) {
      CheckInPieces({Raster{}, {RandomArray(random, type, sizes)}, {{type, sizes}}});
      CheckInPieces({Raster{}, {Broadcast(RandomArray(random, type, Dims(sizes.size(), 1)), sizes)}, {{type, sizes}}});
    }
  }
}

TEST_P(GpuPieces, MapsAreCutIntoPieces) {
  Random random(0);
  for (const DType type : {kFloat32, kInt8}) {
    ProgramBuilder builder;
    const int x = builder.Input(type);
    builder.Apply(MapOp::kAdd, x, builder.Input(type));
    const Dims sizes = {2, 5, 301};
    CheckInPieces({Map{builder.program()},
                   {RandomArray(random, type, sizes), Broadcast(RandomArray(random, type, {1, 5, 1}), sizes)},
                   {{type, sizes}}});
  }
}

TEST_P(GpuPieces, ReductionsAreCutIntoPieces) {
  Random random(0);
  const Dims sizes = {3, 601, 2};
  for (const DType type : {kFloat32, kInt32}) {
    const Array x = RandomArray(random, type, sizes, 0.9, 1.1);
    for (int kind = Reduce::kSum; kind <= Reduce::kArgMin; ++kind) {
      const Reduce reduce{static_cast<Reduce::Kind>(kind)};
      const bool searches = kind >= Reduce::kArgMax;
      for (const Dims& kept : {Dims{3, 1, 2}, Dims{1, 601, 2}, searches ? Dims{3, 601, 1} : Dims{1, 1, 1}}) {
        CheckInPieces({reduce, {x}, {{searches ? kInt64 : type, kept}}});
      }
    }
  }
}

TEST_P(GpuPieces, RandomStepsInPieces) {
  Use(MakeGpu(GetParam().name, {.max_positions = kFewPositions}));
  CheckSeeds(60, RandomRaster);
  CheckSeeds(100, RandomReduce);
  CheckSeeds(8, RandomMap);
}

// Only the maximum runs: the sum would take a software driver a minute.
TEST_P(GpuPieces, AReductionOfAnExpandedTensorIsAcceptedBeyond32Bits) {
  const std::array<uint8_t, 3> numbers{7, 200, 9};
  const std::shared_ptr<Buffer> x = *backend().Allocate(numbers.size());
  const std::shared_ptr<Buffer> y = *backend().Allocate(1);
  const std::array<Binding, 2> slots{{{x.get()}, {y.get()}}};
  ASSERT_TRUE(backend().Upload(std::as_bytes(std::span(numbers)), slots[0]).ok());
  Step step = {
      Reduce{Reduce::kSum}, {{kUint8, {0, {int64_t{1} << 33, 3}, {0, 1}}, 0}}, {{kUint8, {0, {1, 1}, {1, 1}}, 1}}};
  EXPECT_TRUE(backend().Accepts(step));
  step.primitive = Reduce{Reduce::kMax};
  std::byte largest{};
  ASSERT_TRUE(Prepare(step)->Run(slots, {}).ok());
  ASSERT_TRUE(backend().Download(slots[1], {&largest, 1}).ok());
  EXPECT_EQ(largest, std::byte{200});
}

INSTANTIATE_TEST_SUITE_P(, GpuPieces, testing::ValuesIn(GpuRows()), RowName);
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(GpuPieces);

}  // namespace
}  // namespace strida::test
