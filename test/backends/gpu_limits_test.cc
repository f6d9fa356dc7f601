// Steps at and beyond the limits of a GPU.

#include <numeric>

#include "every_backend.h"
#include "generators.h"
#include "gpus.h"
#include "programs.h"

namespace strida::test {
namespace {

using enum DType;

constexpr size_t kSmallBuffer = size_t{64} << 10;

Array Floats(Random& random, const Dims& sizes) { return RandomArray(random, kFloat32, sizes); }

Array Constant(Array array) {
  array.constant = true;
  return array;
}

Array Indices(Random& random, const Dims& sizes, int64_t end) {
  Array array = {kInt64, sizes, std::vector<Scalar>(ElementCount(sizes))};
  for (Scalar& value : array.values) value = {random.Int(-end, end - 1)};
  return array;
}

TEST_P(EveryGpu, WeightsLargerThanABufferAreCutByColumns) {
  Use(MakeGpu(GetParam().name, {.buffer_bytes = kSmallBuffer}));
  ForEachSeed(4, [&](Random& random) {
    const Dims output = {3, 901};
    ProgramBuilder bias;
    const int sum = bias.Input(kFloat32);
    bias.Apply(MapOp::kAdd, sum, bias.Input(kFloat32));
    Check({MatMul{bias.program()},
           {Floats(random, {3, 70}), Constant(Floats(random, {70, 901})), Broadcast(Floats(random, {1, 901}), output)},
           {{kFloat32, output}}},
          random);
  });
}

TEST_P(EveryGpu, EachBatchSizeUsesTheSamePackedWeights) {
  Random random(0);
  const Array weights = Constant(Floats(random, {1, 8, 12}));
  Placement placement(backend(),
                      {MatMul{}, {Floats(random, {5, 3, 8}), Broadcast(weights, {5, 8, 12})}, {{kFloat32, {5, 3, 12}}}},
                      random);
  for (const int64_t batch : {1, 2, 5}) {
    Step step = placement.step;
    step.inputs[0].layout.sizes[0] = step.inputs[1].layout.sizes[0] = step.outputs[0].layout.sizes[0] = batch;
    ASSERT_NE(Prepare(step), nullptr);
    EXPECT_EQ(backend().packed_weight_bytes(), weights.values.size() * sizeof(float));
  }
}

TEST_P(EveryGpu, ATableLargerThanABufferIsGatheredInPieces) {
  Use(MakeGpu(GetParam().name, {.buffer_bytes = kSmallBuffer}));
  ForEachSeed(8, [&](Random& random) {
    const Dims output = {40, 33};
    Check({Gather{{kIndexed, 1}},
           {Constant(Floats(random, {2000, 33})), Broadcast(Indices(random, {40, 1}, 2000), output)},
           {{kFloat32, output}}},
          random);
  });
}

TEST_P(EveryGpu, ARasterReadsPartsOfAConstantLargerThanABuffer) {
  Use(MakeGpu(GetParam().name, {.buffer_bytes = kSmallBuffer}));
  const std::shared_ptr<Buffer> numbers = *AllocateHost(100000 * sizeof(int32_t));
  auto* first = reinterpret_cast<int32_t*>(numbers->host());
  std::iota(first, first + 100000, 0);
  const std::shared_ptr<Buffer> output = *backend().Allocate(3 * sizeof(int32_t));
  const Binding slot{output.get()};
  Step step = {Raster{}, {{kInt32, {0, {3}, {7000}}, -1, numbers}}, {{kInt32, {0, {3}, {1}}, 0}}, true};
  const std::unique_ptr<Executable> executable = Prepare(step);
  for (const int32_t offset : {0, 8001, 16383, 50000, 85999}) {
    step.inputs[0].layout.offset = offset;
    std::array<int32_t, 3> got{};
    ASSERT_TRUE(executable->Run({&slot, 1}, {}).ok());
    ASSERT_TRUE(backend().Download(slot, std::as_writable_bytes(std::span(got))).ok());
    EXPECT_EQ(got, (std::array{offset, offset + 7000, offset + 14000}));
  }
  step.inputs[0].layout = {0, {3}, {20000}};
  EXPECT_EQ(executable->Run({&slot, 1}, {}).code(), ErrorCode::kOutOfMemory);
}

TEST_P(EveryGpu, AMapOfAConstantLargerThanABufferIsDeclined) {
  Use(MakeGpu(GetParam().name, {.buffer_bytes = kSmallBuffer}));
  const std::shared_ptr<Buffer> numbers = *AllocateHost(2 * kSmallBuffer);
  ProgramBuilder builder;
  builder.Apply(MapOp::kNeg, builder.Input(kFloat32));
  Step step = {Map{builder.program()}, {{kFloat32, {0, {2}, {20000}}, -1, numbers}}, {{kFloat32, {0, {2}, {1}}, 0}}};
  EXPECT_FALSE(backend().Accepts(step));
  step.inputs[0].layout.strides = {10000};
  EXPECT_TRUE(backend().Accepts(step));
}

TEST_P(EveryGpu, DispatchesAreCutAtTheLimitOnGroups) {
  Use(MakeGpu(GetParam().name, {.groups = 3}));
  for (const auto generate : {RandomReduce, RandomSoftmax, RandomGather, RandomScatter, RandomPool})
    CheckSeeds(25, generate);
}

TEST_P(EveryGpu, AShaderThatNeedsFewerLanesLeavesEarlierStepsWorking) {
  Use(MakeGpu(GetParam().name, {.reduce_lanes = 16}));
  Random random(0);
  ProgramBuilder builder;
  builder.Apply(MapOp::kNeg, builder.Input(kFloat32));
  const Problem problem = {Map{builder.program()}, {Floats(random, {1000})}, {{kFloat32, {1000}}}};
  Placement placement(backend(), problem, random);
  const std::unique_ptr<Executable> earlier = Prepare(placement.step);
  CheckRun(*earlier, placement, problem);
  CheckSeeds(20, RandomReduce);
  CheckRun(*earlier, placement, problem);
}

TEST_P(EveryGpu, ProductsThroughLocalMemory) {
  Use(MakeGpu(GetParam().name, {.enough_lanes = 1, .fast_local = true}));
  ForEachSeed(12, [&](Random& random) {
    const Dims image = {1, random.Int(17, 31), random.Int(5, 20), random.Int(5, 20)};
    const int filters = random.Int(17, 70);
    const Problem problem = {Convolution{{{3, 3}, {1, 1}, {1, 1}, {1, 1}}},
                             {Floats(random, image), Floats(random, {filters, image[1], 3, 3})},
                             {{kFloat32, {1, filters, image[2], image[3]}}}};
    Placement placement(backend(), problem, random);
    const std::unique_ptr<Executable> executable = Prepare(placement.step);
    EXPECT_EQ(executable->KernelName(0), GetParam().name + " tiled product");
    CheckRun(*executable, placement, problem);
  });
}

// The problem has 24 blocks, so these go from 2 lanes for each up to 16, which also narrows the tiles.
TEST_P(EveryGpu, IdleLanesShareTheSumsOfAProduct) {
  Random random(0);
  for (const int depth : {67, 68}) {
    const Problem problem = {Convolution{{{2, 2}, {1, 1}, {1, 1}, {0, 0}}},
                             {Floats(random, {1, depth, 3, 6}), Floats(random, {30, depth, 2, 2})},
                             {{kFloat32, {1, 30, 2, 5}}}};
    for (int slices = 2; slices <= 16; slices *= 2) {
      Use(MakeGpu(GetParam().name, {.enough_lanes = int64_t{24} * slices}));
      Placement placement(backend(), problem, random);
      const std::unique_ptr<Executable> executable = Prepare(placement.step);
      EXPECT_EQ(executable->KernelName(0), GetParam().name + " split product");
      CheckRun(*executable, placement, problem);
    }
  }
}

// Some drivers end a lane's loops without a word after 65,535 turns in all.
TEST_P(EveryGpu, TheLongestSumsThatAreAccepted) {
  Random random(0);
  const auto check = [&](const Primitive& primitive, const std::vector<Dims>& inputs, const Dims& output) {
    Problem problem = {primitive, {}, {{kFloat32, output}}};
    // Positive terms, so that any that were lost would show.
    for (const Dims& sizes : inputs) problem.inputs.push_back(RandomArray(random, kFloat32, sizes, 0.5, 1));
    Check(problem, random);
  };
  check(MatMul{}, {{5, 131071}, {131071, 29}}, {5, 29});
  check(Convolution{{{64, 64}, {1, 1}, {1, 1}, {0, 0}}}, {{1, 31, 64, 65}, {29, 31, 64, 64}}, {1, 29, 1, 2});
  check(Convolution{{{64, 64}, {1, 1}, {1, 1}, {0, 0}}, 3}, {{1, 3, 64, 65}, {3, 1, 64, 64}}, {1, 3, 1, 2});
  check(Softmax{0}, {{1 << 21}}, {1 << 21});
  check(Norm{1e-5F}, {{1 << 21}}, {1 << 21});
  check(Reduce{Reduce::kSum}, {{3, 1 << 20}}, {1, 1});
  check(Attention{}, {{1, 511}, {511, 32767}, {32767, 255}}, {1, 255});
}

TEST_P(EveryGpu, AnEpilogueOfOtherTypesIsASecondPass) {
  Random random(0);
  ProgramBuilder builder;
  const int sum = builder.Input(kFloat32);
  builder.Apply(MapOp::kMul, sum, builder.Cast(builder.Input(kInt8), kFloat32));
  Check({MatMul{builder.program()},
         {Floats(random, {9, 7}), Floats(random, {7, 13}), RandomArray(random, kInt8, {9, 13})},
         {{kFloat32, {9, 13}}}},
        random);
}

TEST_P(EveryGpu, TheFirstOfManyBadIndicesIsReported) {
  Random random(0);
  Problem problem = {Gather{{kIndexed, kIndexed}},
                     {Floats(random, {5, 6}), Indices(random, {3000}, 5), Indices(random, {3000}, 6)},
                     {{kFloat32, {3000}}}};
  for (int64_t i = 1700; i < 3000; ++i) problem.inputs[1].values[i] = {i << 33};
  for (int64_t i = 1234; i < 3000; ++i) problem.inputs[2].values[i] = {-i * 1000000007};
  Placement placement(backend(), problem, random);
  const Status status = Prepare(placement.step)->Run(placement.slots, {});
  ASSERT_FALSE(status.ok());
  EXPECT_EQ(status.message(), IndexOutOfRange(-1234000008638, 1, 6).In(placement.step.label).message());
}

}  // namespace
}  // namespace strida::test
