// Each way of multiplying bytes gives exactly what the reference does, after any epilogue.

#include <gtest/gtest.h>

#include <cmath>

#include "coded_problems.h"
#include "cpu/cpu_backend.h"
#include "expected.h"
#include "generators.h"
#include "placement.h"
#include "programs.h"
#include "test_backends/allocations.h"

namespace strida::test {
namespace {

using enum MapOp;
constexpr DType kFloat32 = DType::kFloat32;

// Writes the epilogues that lowering makes, with their parts left out at random.
class EpilogueMaker {
 public:
  EpilogueMaker(Random& random, Problem& problem) : random_(random), problem_(problem) {}

  void Make() {
    int value = builder_.Input(DType::kInt32);
    if (random_.Chance(0.2)) value = builder_.Apply(kAdd, value, PerColumn(DType::kInt32, -5000, 5000));
    if (random_.Chance(0.85)) value = Finish(Scale(builder_.Cast(value, kFloat32)));
    if (value > 0) *EpilogueOf(problem_.primitive) = builder_.program();
    problem_.outputs[0].type = builder_.type(value);
  }

 private:
  int Input(const Array& array) {
    problem_.inputs.push_back(Broadcast(array, problem_.outputs[0].sizes));
    return builder_.Input(array.type);
  }

  int PerColumn(DType type, double low, double high) {
    Dims sizes(problem_.outputs[0].sizes.size(), 1);
    const int axis = ResultColumnAxis(problem_);
    if (random_.Chance(0.8)) sizes[axis] = problem_.outputs[0].sizes[axis];
    return Input(IsFloat(type) ? RandomArray(random_, type, sizes, low, high)
                               : RandomWholeNumbers(random_, type, sizes, std::lround(low), std::lround(high)));
  }

  // A power of two makes ties, and a huge scale goes beyond int32.
  int Scale(int value) {
    value = random_.Chance(0.7) ? builder_.Apply(kMul, value, PerColumn(kFloat32, -0.002, 0.004))
                                : builder_.ApplyConstant(kMul, value, random_.OneOf({0x1p-9, 0x1p-1, 1e9}));
    if (random_.Chance(0.7)) value = builder_.Apply(kAdd, value, PerColumn(kFloat32, -30, 30));
    return Clamp(value);
  }

  int Clamp(int value) {
    if (random_.Chance(0.4)) value = builder_.ApplyConstant(kMax, value, random_.OneOf({0.0, -20.5, 300.0}));
    return random_.Chance(0.2) ? builder_.ApplyConstant(kMin, value, random_.OneOf({60.5, -400.0})) : value;
  }

  int Quantize(int value, int zero) {
    value = builder_.ApplyConstant(kAdd, builder_.Apply(kRound, value), zero);
    return builder_.Cast(builder_.ApplyConstant(kMin, builder_.ApplyConstant(kMax, value, 0), 255), DType::kUint8);
  }

  int Decode(int codes, int zero) {
    return builder_.ApplyConstant(kMul, builder_.ApplyConstant(kSub, builder_.Cast(codes, kFloat32), zero),
                                  random_.Real(0.3, 1.5));
  }

  int Zero() { return random_.OneOf({0, 3, 128, 255}); }

  int Finish(int value) {
    if (random_.Chance(0.25)) {
      const int zero = Zero();
      value = Decode(Quantize(value, zero), zero);
    }
    if (random_.Chance(0.3)) {
      const Dims& sizes = problem_.outputs[0].sizes;
      const int residual = random_.Chance(0.7)
                               ? Decode(Input(RandomWholeNumbers(random_, DType::kUint8, sizes, 0, 255)), Zero())
                               : Input(RandomArray(random_, kFloat32, sizes, -50, 50));
      value = Clamp(builder_.Apply(kAdd, value, residual));
    }
    if (random_.Chance(0.15)) value = builder_.Apply(kAbs, value);
    if (random_.Chance(0.1)) value = builder_.Apply(kDiv, value, builder_.Constant(kFloat32, 1.7));
    return random_.Chance(0.75) ? Quantize(value, Zero()) : value;
  }

  Random& random_;
  Problem& problem_;
  ProgramBuilder builder_;
};

std::vector<CpuOptions> EveryWay() {
  std::vector<CpuOptions> ways;
  for (const std::string& isa : SupportedIsas()) {
    for (const std::string& integers : SupportedIntegerKernels(isa)) {
      ways.push_back({.threads = 1 + static_cast<int>(ways.size() % 2) * 2, .isa = isa, .integers = integers});
    }
  }
  return ways;
}

void CheckExactly(const CpuOptions& way, Backend& backend, const Problem& problem, const std::vector<Scalar>& expected,
                  Random& random) {
  Placement placement(backend, problem, random);
  SCOPED_TRACE(Format("{} {}: {}", way.isa, way.integers, Describe(placement.step)));
  ASSERT_TRUE(backend.Accepts(placement.step));
  const std::unique_ptr<Executable> executable = *backend.Prepare({&placement.step, 1});
  EXPECT_TRUE(CodingOf(problem.primitive) == Coding::kPlain || executable->KernelName(0).ends_with(way.integers));
  ASSERT_TRUE(executable->Run(placement.slots, {}).ok());
  const int64_t before = AllocationCount();
  ASSERT_TRUE(executable->Run(placement.slots, {}).ok());
  EXPECT_EQ(AllocationCount(), before);
  const Result<std::vector<Array>> outputs = placement.ReadOutputs();
  ASSERT_TRUE(outputs.ok()) << outputs.status().message();
  const DType type = problem.outputs[0].type;
  for (size_t i = 0; i < expected.size(); ++i) {
    const Scalar got = outputs->front().values[i];
    ASSERT_TRUE(IsFloat(type) ? got.real() == expected[i].real() : got == expected[i])
        << Format("element {} is {}, not {}", i, ToString(type, got), ToString(type, expected[i]));
  }
}

// The ways are those of the processor that runs the test, which may be an emulated one.
void CheckSeeds(int count, Problem (*generate)(Random&)) {
  const std::vector<CpuOptions> ways = EveryWay();
  std::vector<std::shared_ptr<Backend>> backends;
  backends.reserve(ways.size());
  for (const CpuOptions& way : ways) backends.push_back(*MakeCpuBackend(way));
  for (int seed = 0; seed < count && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE(Format("seed {}", seed));
    Random random(seed);
    const Problem problem = generate(random);
    const std::vector<Scalar> expected = RunDense(problem)[0].values;
    for (size_t i = 0; i < ways.size(); ++i) CheckExactly(ways[i], *backends[i], problem, expected, random);
  }
}

TEST(IntegerKernels, MatchTheReferenceExactly) {
  CheckSeeds(500, [](Random& random) {
    Problem problem = ToIntegers(random, RandomProduct(random));
    EpilogueMaker(random, problem).Make();
    return problem;
  });
}

TEST(IntegerKernels, PoolBytes) {
  CheckSeeds(60, [](Random& random) {
    Problem problem = RandomPool(random);
    while (problem.inputs[0].sizes.size() > 5) problem = RandomPool(random);
    problem.outputs[0].type = DType::kUint8;
    std::get<Pool>(problem.primitive).kind = Pool::kMax;
    problem.inputs[0] = RandomWholeNumbers(random, DType::kUint8, problem.inputs[0].sizes, 0, 255);
    return problem;
  });
}

TEST(IntegerKernels, LookUpAFunctionOfAByte) {
  CheckSeeds(30, [](Random& random) {
    ProgramBuilder builder;
    const int x =
        builder.ApplyConstant(kMul, builder.Cast(builder.Input(DType::kUint8), kFloat32), random.Real(0, 0.2));
    builder.Cast(builder.ApplyConstant(kMul, builder.Apply(kAbs, builder.Apply(kSin, x)), 255), DType::kUint8);
    const Dims sizes = {random.Int(1, 9), random.Int(1, 300)};
    return Problem{
        Map{builder.program()}, {RandomWholeNumbers(random, DType::kUint8, sizes, 0, 255)}, {{DType::kUint8, sizes}}};
  });
}

}  // namespace
}  // namespace strida::test
