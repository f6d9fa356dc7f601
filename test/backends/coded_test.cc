// Products with compressed weights, and in float16 arithmetic, against plain ones.

#include <cmath>

#include "coded_problems.h"
#include "cpu/cpu_backend.h"
#include "cpu/integer_loops.h"
#include "every_backend.h"
#include "expected.h"
#include "generators.h"
#include "gpus.h"
#include "test_backends/allocations.h"

namespace strida::test {
namespace {

// Makes each run of 32 along the last axis exact in the 16 bits that one row of a product with nibbles keeps.
void RoundToRuns(Array& x) {
  constexpr double kMost = 127 * 256;
  for (size_t i = 0; i < x.values.size(); ++i) {
    x.values[i] = Scalar::Real((i % 32 == 0 ? kMost : std::round(x.values[i].real() * kMost)) / 32768);
  }
  x.distinct = {};
}

std::vector<Scalar> ResultsOf(Backend& backend, const Problem& problem, Random& random) {
  Placement placement(backend, problem, random);
  EXPECT_TRUE(backend.Accepts(placement.step)) << Describe(placement.step);
  const Status status = (*backend.Prepare({&placement.step, 1}))->Run(placement.slots, {});
  EXPECT_TRUE(status.ok()) << status.message();
  return placement.ReadOutputs()->front().values;
}

// Each result must be within this share of the sum of its weights' magnitudes, times the largest input.
void ExpectNear(const std::vector<Scalar>& results, Problem plain, double share) {
  const std::vector<Scalar> expected = RunDense(plain)[0].values;
  double largest = 0;
  for (const Scalar x : plain.inputs[0].values) largest = std::max(largest, std::abs(x.real()));
  std::ranges::fill(plain.inputs[0].values, Scalar::Real(largest));
  for (Scalar& weight : plain.inputs[1].values) weight = Scalar::Real(std::abs(weight.real()));
  const std::vector<Scalar> bounds = RunDense(plain)[0].values;
  for (size_t i = 0; i < expected.size(); ++i) {
    ASSERT_NEAR(results[i].real(), expected[i].real(), share * bounds[i].real()) << "element " << i;
  }
}

TEST_P(EveryBackend, CodedProduct) {
  ForEachSeed(GetParam().has_driver ? 40 : 150, [&](Random& random) {
    const Problem product = RandomProduct(random);
    Problem plain;
    do {  // Fusion counts the scales and the zero points among a step's inputs.
      plain = WithEpilogue(random, product, ResultColumnAxis(product));
    } while (plain.inputs.size() + 2 > MapProgram::kMaxInputs);
    plain = Affordable(plain);
    const Coding coding = random.OneOf({Coding::kHalves, Coding::kBytes, Coding::kNibbles, Coding::kNibbles});
    if (coding == Coding::kNibbles && std::holds_alternative<MatMul>(plain.primitive)) RoundToRuns(plain.inputs[0]);
    const bool may_be_split = std::holds_alternative<Convolution>(plain.primitive) && coding == Coding::kNibbles &&
                              plain.inputs[1].sizes[1] % 32 == 0;
    Placement placement(backend(), Encode(random, plain, may_be_split ? Coding::kBytes : coding), random);
    const std::unique_ptr<Executable> executable = Prepare(placement.step);
    if (executable == nullptr) return;
    CheckRun(*executable, placement, plain);
    const int64_t before = Allocations();
    ASSERT_TRUE(executable->Run(placement.slots, {}).ok());
    EXPECT_EQ(Allocations(), before);
  });
}

TEST_P(EveryBackend, NibblesKeepFifteenBitsOfTheLargestInput) {
  ForEachSeed(GetParam().has_driver ? 15 : 60, [&](Random& random) {
    Problem plain = RandomProduct(random);
    const double scale = random.OneOf({1e-20, 1.0, 1e20});
    for (Scalar& x : plain.inputs[0].values) x = Scalar::Of(DType::kFloat32, x.real() * scale);
    const Problem coded = Encode(random, plain, Coding::kNibbles);
    ExpectNear(ResultsOf(backend(), coded, random), plain, 0x1p-15);
  });
}

TEST_P(EveryBackend, NibblesKeepSmallInputsBesideAnOutlier) {
  Random random(0);
  Problem plain = {MatMul{},
                   {RandomArray(random, DType::kFloat32, {1, 64}), RandomArray(random, DType::kFloat32, {64, 20})},
                   {{DType::kFloat32, {1, 20}}}};
  plain.inputs[0].values[37] = Scalar::Real(1e5);
  const Problem coded = Encode(random, plain, Coding::kNibbles);
  ExpectNear(ResultsOf(backend(), coded, random), plain, 0x1p-23);
}

TEST_P(EveryBackend, CodedProductPassesNanOn) {
  Random random(0);
  for (const Coding coding : {Coding::kHalves, Coding::kBytes, Coding::kNibbles}) {
    Problem plain = {MatMul{},
                     {RandomArray(random, DType::kFloat32, {2, 64}), RandomArray(random, DType::kFloat32, {64, 20})},
                     {{DType::kFloat32, {2, 20}}}};
    plain.inputs[0].values[37] = Scalar::Real(NAN);
    const std::vector<Scalar> results = ResultsOf(backend(), Encode(random, plain, coding), random);
    for (size_t i = 0; i < results.size(); ++i) EXPECT_EQ(std::isnan(results[i].real()), i < 20) << i;
  }
}

// Whatever the magnitudes, float16 arithmetic neither overflows nor loses all its digits. Returns its steps.
int64_t CheckHalves(Backend& backend, int seeds) {
  for (int seed = 0; seed < seeds && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE(Format("seed {}", seed));
    Random random(seed);
    Problem plain = RandomProduct(random);
    for (Array& factor : plain.inputs) {
      const double scale = random.OneOf({1e-9, 1.0, 1.0, 900.0, 1e9});
      for (Scalar& x : factor.values) x = Scalar::Of(DType::kFloat32, x.real() * scale);
    }
    const Problem given = random.Chance(0.2) ? Encode(random, plain, Coding::kHalves) : plain;
    ExpectNear(ResultsOf(backend, given, random), plain, 0x1p-8);
  }
  return backend.counters().half_steps;
}

TEST(Halves, RunOnTheCpuIfItHasThem) {
  const int64_t steps = CheckHalves(**MakeCpuBackend({.threads = 2, .halves = true}), 80);
  EXPECT_EQ(steps > 0, cpu::Has(cpu::Extension::kHalves));
}

TEST_P(EveryGpu, HalvesStayInRange) {
  const int64_t steps = CheckHalves(*MakeGpu(GetParam().name, {.halves = true}), 50);
  EXPECT_EQ(steps > 0, HasHalves(GetParam().name));
}

}  // namespace
}  // namespace strida::test
