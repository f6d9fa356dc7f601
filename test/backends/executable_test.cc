// What program/backend.h promises beyond the results of single steps.

#include <algorithm>
#include <deque>

#include "every_backend.h"
#include "generators.h"
#include "programs.h"
#include "test_backends/allocations.h"

namespace strida::test {
namespace {

using enum DType;

// In the problems below, the axes of this size are those that vary.
constexpr int64_t kCapacity = 41;

std::vector<Problem> VaryingProblems(const Backend& backend, Random& random) {
  constexpr int64_t kN = kCapacity;
  const auto floats = [&](const Dims& sizes) { return RandomArray(random, kFloat32, sizes); };
  const auto constant = [&](const Dims& sizes) {
    Array array = floats(sizes);
    array.constant = true;
    return array;
  };
  const auto result = [](const Dims& sizes) { return std::vector<Array>{{kFloat32, sizes}}; };
  const auto indices = [&](const Dims& sizes) {
    Array array = {kInt32, {sizes[0], 1}};
    for (int i = 0; i < sizes[0]; ++i) array.values.push_back({random.Int(0, 8)});
    return Broadcast(array, sizes);
  };
  ProgramBuilder product;
  const int first = product.Input(kFloat32);
  product.Apply(MapOp::kMul, first, product.Input(kFloat32));
  const Window window = {{3, 3}, {1, 1}, {1, 1}, {1, 1}};
  std::vector<Problem> problems = {
      {Raster{}, {constant({kN, 5})}, result({kN, 5})},
      {Map{product.program()}, {floats({3, kN, 5}), constant({3, kN, 5})}, result({3, kN, 5})},
      {Reduce{Reduce::kMean}, {floats({3, kN, 5})}, result({3, 1, 5})},
      {Reduce{Reduce::kMax}, {floats({kN, 19})}, result({kN, 1})},
      WithEpilogue(random, {MatMul{}, {floats({kN, 20}), constant({20, 35})}, result({kN, 35})}, 1),
      WithEpilogue(random, {MatMul{}, {floats({2, 3, 16}), floats({2, 16, kN})}, result({2, 3, kN})}, 2),
      WithEpilogue(random, {MatMul{}, {floats({1, kN}), constant({kN, 18})}, result({1, 18})}, 1),
      WithEpilogue(random, {MatMul{}, {floats({7, 9}), constant({9, kN})}, result({7, kN})}, 1),
      WithEpilogue(random, {MatMul{}, {floats({kN, 2, 9}), floats({kN, 9, 4})}, result({kN, 2, 4})}, 2),
      WithEpilogue(random,
                   {Convolution{window}, {floats({1, 8, 4, kN}), constant({9, 8, 3, 3})}, result({1, 9, 4, kN})}, 1),
      WithEpilogue(random,
                   {Convolution{window, 6}, {floats({kN, 6, 3, 4}), constant({6, 1, 3, 3})}, result({kN, 6, 3, 4})}, 1),
      {Pool{Pool::kAverage, window, {0, 0}, {0, 0}}, {floats({1, 5, kN, 4})}, result({1, 5, kN, 4})},
      {Softmax{1}, {floats({3, kN})}, result({3, kN})},
      WithEpilogue(random, {Norm{1e-3F}, {floats({kN, kN})}, result({kN, kN})}, 1),
      {Gather{{kIndexed, 1}}, {constant({9, 6}), indices({kN, 6})}, result({kN, 6})},
      {Scatter{Scatter::kAdd, {kIndexed, 1}}, {floats({9, 6}), floats({kN, 6}), indices({kN, 6})}, result({9, 6})},
      {Resample{0}, {floats({9, kN}), indices({4, 2}), constant({4, 2})}, result({4, kN})},
  };
  if (!backend.limits().attention) return problems;
  problems.push_back({Attention{}, {floats({2, 1, 16}), floats({2, 16, kN}), floats({2, kN, 12})}, result({2, 1, 12})});
  problems.push_back({Attention{product.program()},
                      {floats({3, kN, 5}), floats({3, 5, kN}), constant({3, kN, 7}), floats({3, kN, kN})},
                      result({3, kN, 7})});
  return problems;
}

// Cuts the varying axes of an operand, and of its array, to `length` elements from a random start.
void Narrow(Random& random, int64_t length, Operand& operand, Array& array) {
  Layout kept = Layout::Dense(array.sizes);
  for (int a = 0; a < kept.rank(); ++a) {
    if (kept.sizes[a] != kCapacity) continue;
    const int start = random.Int(0, kCapacity - length);
    for (Layout* layout : {&kept, &operand.layout}) {
      layout->offset += start * layout->strides[a];
      layout->sizes[a] = length;
    }
  }
  array = array.values.empty() ? Array{array.type, kept.sizes} : Pick(array, kept);
}

// Makes `step` a part of `whole`, in place, and returns the same part of the problem.
Problem Narrow(Random& random, int64_t length, const Step& whole, Problem problem, Step& step) {
  for (size_t i = 0; i < step.inputs.size(); ++i) {
    step.inputs[i].layout = whole.inputs[i].layout;
    Narrow(random, length, step.inputs[i], problem.inputs[i]);
  }
  step.outputs[0].layout = whole.outputs[0].layout;
  Narrow(random, length, step.outputs[0], problem.outputs[0]);
  return problem;
}

TEST_P(EveryBackend, OffsetsAndSizesVaryBetweenRuns) {
  ForEachSeed(6, [&](Random& random) {
    for (const Problem& drawn : VaryingProblems(backend(), random)) {
      const Problem problem = Affordable(drawn);
      Placement placement(backend(), problem, random);
      placement.step.varies = true;
      const Step whole = placement.step;
      Narrow(random, random.OneOf({1, 3, 20}), whole, problem, placement.step);
      const std::unique_ptr<Executable> executable = Prepare(placement.step);
      ASSERT_NE(executable, nullptr);
      for (const int64_t length : {2, 41, 1, 17, 17}) {
        CheckRun(*executable, placement, Narrow(random, length, whole, problem, placement.step));
      }
      Narrow(random, kCapacity, whole, problem, placement.step);
      for (int settling = 0; GetParam().has_driver && settling < 2; ++settling) {
        ASSERT_TRUE(executable->Run(placement.slots, {}).ok() && backend().Finish().ok());
      }
      const int64_t before = Allocations();
      EXPECT_TRUE(executable->Run(placement.slots, {}).ok());
      EXPECT_EQ(Allocations(), before) << Describe(placement.step);
    }
  });
}

TEST_P(EveryBackend, RasterPairsAreReplacedBetweenRuns) {
  Random random(0);
  Step step = Placement(backend(), RandomRaster(random, kFloat32), random).step;
  step.varies = true;
  const std::unique_ptr<Executable> executable = Prepare(step);
  ASSERT_NE(executable, nullptr);
  ForEachSeed(20, [&](Random& run_random) {
    const Problem problem = RandomRaster(run_random, kFloat32);
    Placement placement(backend(), problem, run_random);
    step.inputs = placement.step.inputs;
    step.outputs = placement.step.outputs;
    CheckRun(*executable, placement, problem);
  });
}

TEST_P(EveryBackend, BindingsChangeBetweenRuns) {
  Random random(0);
  for (Problem problem : VaryingProblems(backend(), random)) {
    // Equal generators give equal layouts.
    Random twin = random;
    Placement first(backend(), problem, random);
    for (Array& input : problem.inputs) {
      if (!input.constant) std::reverse(input.values.begin(), input.values.end());
    }
    Placement second(backend(), problem, twin);
    const std::unique_ptr<Executable> executable = Prepare(first.step);
    ASSERT_NE(executable, nullptr);
    EXPECT_TRUE(executable->Run(first.slots, {}).ok());
    CheckRun(*executable, second, problem);
  }
}

TEST_P(EveryBackend, RunsManyStepsAndAddsUpTheirTimes) {
  Random random(0);
  const std::vector<Problem> problems = VaryingProblems(backend(), random);
  std::deque<Placement> placements;
  std::vector<Step> steps;
  std::vector<Binding> slots;
  for (const Problem& problem : problems) {
    const Placement& placement = placements.emplace_back(backend(), problem, random);
    Step& step = steps.emplace_back(placement.step);
    for (Operand& input : step.inputs) input.slot += input.constant ? 0 : static_cast<int>(slots.size());
    step.outputs[0].slot += static_cast<int>(slots.size());
    slots.insert(slots.end(), placement.slots.begin(), placement.slots.end());
  }
  const std::unique_ptr<Executable> executable = Prepare(steps);
  ASSERT_NE(executable, nullptr);
  std::vector<double> seconds(steps.size(), 1.0);
  ASSERT_TRUE(executable->Run(slots, seconds).ok());
  EXPECT_GE(std::ranges::min(seconds), 1.0);
  EXPECT_GT(std::ranges::max(seconds), 1.0);
  for (int i = 0; i < std::ssize(steps); ++i) {
    EXPECT_NE(executable->KernelName(i), "");
    CheckOutputs(placements[i], problems[i]);
  }
}

TEST_P(EveryBackend, EachStepSeesWhatTheOneBeforeWrote) {
  constexpr int64_t kSide = 300;
  std::vector<int32_t> values(kSide * kSide);
  for (int32_t i = 0; i < std::ssize(values); ++i) values[i] = i;
  const std::shared_ptr<Buffer> buffers[] = {*backend().Allocate(4 * values.size()),
                                             *backend().Allocate(4 * values.size())};
  const Binding slots[] = {{buffers[0].get()}, {buffers[1].get()}};
  const Layout dense = {0, {kSide, kSide}, {kSide, 1}};
  const Step steps[] = {{Raster{}, {{kInt32, {0, dense.sizes, {1, kSide}}, 0}}, {{kInt32, dense, 1}}},
                        {Raster{}, {{kInt32, {kSide - 1, dense.sizes, {kSide, -1}}, 1}}, {{kInt32, dense, 0}}}};
  const std::unique_ptr<Executable> quarter_turn = Prepare(steps);
  ASSERT_NE(quarter_turn, nullptr);
  ASSERT_TRUE(backend().Upload(std::as_bytes(std::span(values)), slots[0]).ok());
  for (int i = 0; i < 2; ++i) ASSERT_TRUE(quarter_turn->Run(slots, {}).ok());
  std::vector<int32_t> turned(values.size());
  ASSERT_TRUE(backend().Download(slots[0], std::as_writable_bytes(std::span(turned))).ok());
  EXPECT_TRUE(std::equal(turned.begin(), turned.end(), values.rbegin()));
}

// Puts the first index operand out of range, and returns the error that this must give.
Status SpoilIndex(Random& random, Problem& problem) {
  const auto* gather = std::get_if<Gather>(&problem.primitive);
  const Axes& follows = gather != nullptr ? gather->follows : std::get<Scatter>(problem.primitive).follows;
  const auto axis = static_cast<int>(std::ranges::find(follows, kIndexed) - follows.begin());
  const int64_t size = problem.inputs[0].sizes[axis];
  Array& indices = problem.inputs[gather != nullptr ? 1 : 2];
  const int64_t zero_when_narrowed = indices.type == kInt64 ? int64_t{1} << 32 : 1 << 16;
  const int64_t index =
      random.OneOf({size, -size - 1, zero_when_narrowed, Lowest(indices.type).bits, Highest(indices.type).bits});
  std::ranges::replace(indices.values, Scalar(indices.values.back()), Scalar{index});
  // A backend may refuse a constant index as early as Prepare.
  indices.constant = false;
  return IndexOutOfRange(index, axis, size);
}

TEST_P(EveryBackend, IndexOutOfRangeIsAnErrorAfterWhichRunsStillWork) {
  ForEachSeed(60, [&](Random& random) {
    Problem good = random.Chance(0.5) ? RandomGather(random) : RandomScatter(random);
    for (Array& input : good.inputs) input.constant = false;
    Problem bad = good;
    const Status error = SpoilIndex(random, bad);
    Random twin = random;
    Placement bad_placement(backend(), bad, random);
    Placement good_placement(backend(), good, twin);
    const std::unique_ptr<Executable> executable = Prepare(bad_placement.step);
    if (executable == nullptr) return;
    const Status status = executable->Run(bad_placement.slots, {});
    ASSERT_FALSE(status.ok()) << Describe(bad_placement.step);
    EXPECT_EQ(status.code(), error.code());
    EXPECT_EQ(status.message(), error.In(bad_placement.step.label).message());
    EXPECT_TRUE(bad_placement.ReadOutputs().ok()) << "a write went astray";
    CheckRun(*executable, good_placement, good);
  });
}

// Makes each allocation of `attempt` fail in turn, and calls `check` after each.
void FailEachAllocation(const std::function<void()>& attempt, const std::function<void()>& check) {
  for (int64_t allowed = 0, failures = 0; allowed == failures && !testing::Test::HasFailure(); ++allowed) {
    FailOwnAllocation(OwnAllocationCount() + allowed);
    try {
      attempt();
    } catch (const std::bad_alloc&) {
      ++failures;
    }
    FailOwnAllocation(-1);
    check();
  }
}

TEST_P(EveryBackend, RunsStillWorkAfterAnErrorFindsNoMemory) {
  // Threads share so many indices.
  constexpr int64_t kCount = 9000;
  Random random(0);
  const Problem good = {Gather{{kIndexed, 1}},
                        {RandomArray(random, kFloat32, {3, 2}),
                         Broadcast(RandomWholeNumbers(random, kInt32, {kCount, 1}, 0, 2), {kCount, 2})},
                        {{kFloat32, {kCount, 2}}}};
  Problem bad = good;
  std::ranges::replace(bad.inputs[1].values, Scalar{2}, Scalar{3});
  Random twin = random;
  const Placement bad_placement(backend(), bad, random);
  Placement good_placement(backend(), good, twin);
  const std::unique_ptr<Executable> executable = Prepare(bad_placement.step);
  ASSERT_NE(executable, nullptr);
  FailEachAllocation([&] { static_cast<void>(executable->Run(bad_placement.slots, {})); },
                     [&] { CheckRun(*executable, good_placement, good); });
}

TEST_P(EveryBackend, FailedPreparationLeavesNothingBehind) {
  Random random(0);
  const Array x = RandomArray(random, kFloat32, {5, 7});
  const Problem problem = {Raster{}, {x}, {{kFloat32, x.sizes}}};
  // No region of this may pass on to the next raster.
  const Step other = {Raster{}, {{kFloat32, {0, {9}, {0}}, 0}}, {{kFloat32, {0, {9}, {1}}, 1}}};
  Placement placement(backend(), problem, random);
  const std::unique_ptr<Executable> executable = Prepare(placement.step);
  ASSERT_NE(executable, nullptr);
  FailEachAllocation(
      [&] {
        static_cast<void>(backend().Prepare({&other, 1}));
      },
      [&] { CheckRun(*executable, placement, problem); });
}

// Problems whose weights are constant and square, so that their first two axes can be swapped.
std::vector<Problem> ProblemsWithWeights(Random& random) {
  const auto floats = [&](const Dims& sizes) { return RandomArray(random, kFloat32, sizes); };
  const Convolution convolution = {{{3, 3}, {1, 1}, {1, 1}, {1, 1}}};
  std::vector<Problem> problems = {
      {MatMul{}, {floats({20, 48}), floats({48, 48})}, {{kFloat32, {20, 48}}}},
      {convolution, {floats({1, 32, 8, 8}), floats({32, 32, 3, 3})}, {{kFloat32, {1, 32, 8, 8}}}},
  };
  for (Problem& problem : problems) problem.inputs[1].constant = true;
  return problems;
}

TEST_P(EveryBackend, ExecutablesSharePackedWeights) {
  Random random(0);
  for (const Problem& problem : ProblemsWithWeights(random)) {
    Placement placement(backend(), problem, random);
    std::unique_ptr<Executable> first = Prepare(placement.step);
    const size_t packed_bytes = backend().packed_weight_bytes();
    const std::unique_ptr<Executable> second = Prepare(placement.step);
    ASSERT_NE(second, nullptr);
    EXPECT_EQ(backend().packed_weight_bytes(), packed_bytes);
    first.reset();
    CheckRun(*second, placement, problem);
  }
}

TEST_P(EveryBackend, PackedWeightsLiveAsLongAsTheirConstant) {
  std::vector<size_t> packed_bytes;
  for (int round = 0; round < 6; ++round) {
    // The layouts are the same in each round, and the allocator is likely to reuse addresses.
    Random values(round);
    Random layouts(0);
    const Problem problem = ProblemsWithWeights(values)[0];
    Placement placement(backend(), problem, layouts);
    std::unique_ptr<Executable> executable = Prepare(placement.step);
    ASSERT_NE(executable, nullptr);
    CheckRun(*executable, placement, problem);
    packed_bytes.push_back(backend().packed_weight_bytes());
    executable.reset();
    EXPECT_EQ(backend().packed_weight_bytes(), packed_bytes.back());
  }
  EXPECT_LE(packed_bytes.back(), 2 * packed_bytes.front());
}

TEST_P(EveryBackend, SlicesOfAConstantDoNotPileUp) {
  Random random(0);
  const Problem problem = ProblemsWithWeights(random)[0];
  Placement placement(backend(), problem, random);
  const std::unique_ptr<Executable> whole = Prepare(placement.step);
  ASSERT_NE(whole, nullptr);
  const size_t whole_bytes = backend().packed_weight_bytes();
  for (int64_t columns = 1; columns < 48; ++columns) {
    Step slice = placement.step;
    slice.inputs[1].layout.sizes[1] = slice.outputs[0].layout.sizes[1] = columns;
    ASSERT_NE(Prepare(slice), nullptr);
  }
  const size_t packed_bytes = backend().packed_weight_bytes();
  EXPECT_LE(packed_bytes, 6 * whole_bytes);
  CheckRun(*whole, placement, problem);
  EXPECT_EQ(backend().packed_weight_bytes(), packed_bytes);
}

TEST_P(EveryBackend, OneConstantServesUnderTwoLayouts) {
  Random random(0);
  for (Problem problem : ProblemsWithWeights(random)) {
    Placement placement(backend(), problem, random);
    const Step original = placement.step;
    const std::unique_ptr<Executable> first = Prepare(original);
    Layout swapped = Layout::Dense(problem.inputs[1].sizes);
    for (Layout* layout : {&swapped, &placement.step.inputs[1].layout}) {
      std::swap(layout->strides[0], layout->strides[1]);
    }
    const std::unique_ptr<Executable> second = Prepare(placement.step);
    ASSERT_TRUE(first != nullptr && second != nullptr);
    CheckRun(*first, placement, problem);
    problem.inputs[1] = Pick(problem.inputs[1], swapped);
    CheckRun(*second, placement, problem);
  }
}

}  // namespace
}  // namespace strida::test
