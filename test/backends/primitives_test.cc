// Each primitive on each backend, against the reference kernels on dense layouts.

#include <cfloat>
#include <cmath>
#include <numbers>

#include "every_backend.h"
#include "generators.h"
#include "programs.h"

namespace strida::test {
namespace {

TEST_P(EveryBackend, Raster) { CheckSeeds(150, RandomRaster); }
TEST_P(EveryBackend, Map) { CheckSeeds(200, RandomMap); }
TEST_P(EveryBackend, Reduce) { CheckSeeds(300, RandomReduce); }
TEST_P(EveryBackend, Softmax) { CheckSeeds(100, RandomSoftmax); }
TEST_P(EveryBackend, Norm) { CheckSeeds(80, RandomNorm); }
TEST_P(EveryBackend, Gather) { CheckSeeds(120, RandomGather); }
TEST_P(EveryBackend, Scatter) { CheckSeeds(120, RandomScatter); }
TEST_P(EveryBackend, Resample) { CheckSeeds(80, RandomResample); }
TEST_P(EveryBackend, Pool) { CheckSeeds(120, RandomPool); }
TEST_P(EveryBackend, MatMul) { CheckSeeds(250, RandomMatMul); }
TEST_P(EveryBackend, LargeMatMul) { CheckSeeds(24, RandomLargeMatMul); }
TEST_P(EveryBackend, Attention) { CheckSeeds(backend().limits().attention ? 100 : 20, RandomAttention); }
TEST_P(EveryBackend, LongAttention) { CheckSeeds(GetParam().has_driver ? 6 : 40, RandomLongAttention); }
TEST_P(EveryBackend, Convolution) { CheckSeeds(150, RandomConvolution); }
TEST_P(EveryBackend, StemConvolution) { CheckSeeds(16, RandomStemConvolution); }
TEST_P(EveryBackend, PointwiseConvolution) { CheckSeeds(40, RandomPointwiseConvolution); }
TEST_P(EveryBackend, DepthwiseConvolution) { CheckSeeds(60, RandomDepthwiseConvolution); }
TEST_P(EveryBackend, NarrowGroupConvolution) { CheckSeeds(50, RandomNarrowGroupConvolution); }
TEST_P(EveryBackend, WideConvolution) { CheckSeeds(16, RandomWideConvolution); }

// The placements differ in which axis is contiguous, so these are global pools of both planar and channels-last images.
TEST_P(EveryBackend, ReduceOfManyRowsOrOfShortOnes) {
  ForEachSeed(32, [&](Random& random) {
    const auto kind = random.OneOf({Reduce::kSum, Reduce::kMean, Reduce::kMax, Reduce::kMin});
    const Dims sizes = random.OneOf<Dims>({{901, 35}, {203, 150}, {16, 700}, {49, 131}});
    Array x = RandomArray(random, DType::kFloat32, sizes);
    x.values[random.Bits() % x.values.size()] = Scalar::Real(NAN);
    Check({Reduce{kind}, {x}, {{DType::kFloat32, {1, sizes[1]}}}}, random);
  });
}

TEST_P(EveryBackend, NormAndSoftmaxOfShortRowsAndOfLongOnes) {
  Random random(0);
  for (const Dims& sizes : {Dims{70, 16}, Dims{37, 96}, Dims{23, 7}, Dims{3, 2100}}) {
    Array x = RandomArray(random, DType::kFloat32, sizes);
    x.values[sizes[1] + 3] = Scalar::Real(NAN);
    const Array result = {DType::kFloat32, sizes};
    for (const bool variant : {false, true}) {
      Check({Softmax{1, variant}, {x}, {result}}, random);
      ProgramBuilder builder;
      const int unit = builder.Input(DType::kFloat32);
      const int scaled = builder.Apply(MapOp::kMul, unit, builder.Input(DType::kFloat32));
      builder.Apply(MapOp::kAdd, scaled, builder.Input(DType::kFloat32));
      const auto row = [&] { return Broadcast(RandomArray(random, DType::kFloat32, {1, sizes[1]}), sizes); };
      Check({Norm{1e-5F, variant, builder.program()}, {x, row(), row()}, {result}}, random);
    }
  }
}

// Values at which operations change their behaviour, and `extra` random ones.
Array HardValues(Random& random, DType type, int extra) {
  Array array = RandomArray(random, type, {extra}, -12, 12);
  const auto add = [&](std::initializer_list<double> magnitudes) {
    for (const double magnitude : magnitudes) {
      array.values.push_back(Scalar::Of(type, magnitude));
      array.values.push_back(Scalar::Of(type, -magnitude));
    }
  };
  add({0, 1, 2, 3, 7, 100, 300, 0x1p24 + 1, 0x1p31, 0x1p63});
  if (IsFloat(type)) {
    add({0.5, 2.5, 1e-4, 1e-20, 1e-40, std::numbers::pi, 20, 88, 89, 0x1p23 - 0.5, FLT_MAX, INFINITY, NAN});
  }
  array.values.push_back(Lowest(type));
  array.values.push_back(Highest(type));
  array.sizes = {std::ssize(array.values)};
  return array;
}

Problem MapProblem(const ProgramBuilder& builder, const std::vector<Array>& inputs) {
  return {Map{builder.program()}, inputs, {{builder.program().code.back().type, inputs[0].sizes}}};
}

// Calls test(op, type) for each valid pair in a range of operations.
void ForEachOperation(MapOp first, MapOp last, const std::function<void(MapOp, DType)>& test) {
  for (int number = static_cast<int>(first); number <= static_cast<int>(last); ++number) {
    for (const DType type : kAllTypes) {
      if (IsValid(static_cast<MapOp>(number), type)) test(static_cast<MapOp>(number), type);
    }
  }
}

TEST_P(EveryBackend, UnaryOperations) {
  Random random(0);
  ForEachOperation(MapOp::kNeg, MapOp::kErf, [&](MapOp op, DType type) {
    ProgramBuilder builder;
    builder.Apply(op, builder.Input(type));
    Check(MapProblem(builder, {HardValues(random, type, 1000)}), random);
  });
}

TEST_P(EveryBackend, BinaryOperations) {
  Random random(0);
  ForEachOperation(MapOp::kAdd, MapOp::kLessEqual, [&](MapOp op, DType type) {
    const Array values = HardValues(random, type, 5);
    const Dims pairs(2, values.sizes[0]);
    ProgramBuilder builder;
    const int a = builder.Input(type);
    builder.Apply(op, a, builder.Input(type));
    Check(MapProblem(builder, {Pick(values, {0, pairs, {1, 0}}), Pick(values, {0, pairs, {0, 1}})}), random);
  });
}

// A backend may have a special form for a constant operand.
TEST_P(EveryBackend, BinaryOperationsWithAConstant) {
  Random random(0);
  ForEachOperation(MapOp::kAdd, MapOp::kLessEqual, [&](MapOp op, DType type) {
    for (const double number : {0.0, 0.5, 2.0, 3.0, -1.0}) {
      for (const bool constant_first : {false, true}) {
        ProgramBuilder builder;
        const int x = builder.Input(type);
        const int constant = builder.Constant(type, number);
        builder.Apply(op, constant_first ? constant : x, constant_first ? x : constant);
        Check(MapProblem(builder, {HardValues(random, type, 20)}), random);
      }
    }
  });
}

TEST_P(EveryBackend, Casts) {
  Random random(0);
  for (const DType from : kAllTypes) {
    for (const DType to : kAllTypes) {
      ProgramBuilder builder;
      builder.Cast(builder.Input(from), to);
      Check(MapProblem(builder, {HardValues(random, from, 100)}), random);
    }
  }
}

TEST_P(EveryBackend, ALogSoftmaxKeepsTermsTooSmallToChangeOne) {
  Random random(0);
  const Problem problem = {
      Softmax{0, true}, {Array::Of(DType::kFloat32, {3}, {-20, 0, -21})}, {{DType::kFloat32, {3}}}};
  Placement placement(backend(), problem, random);
  CheckRun(*Prepare(placement.step), placement, problem);
  EXPECT_NEAR((*placement.ReadOutputs())[0].values[1].real(), -std::exp(-20.0) - std::exp(-21.0), 1e-14);
}

TEST_P(EveryBackend, Select) {
  Random random(0);
  for (const DType type : kAllTypes) {
    ProgramBuilder builder;
    const int condition = builder.Input(DType::kBool);
    const int if_true = builder.Input(type);
    builder.Apply(MapOp::kSelect, condition, if_true, builder.Input(type));
    const Array values = HardValues(random, type, 100);
    const Array reversed = Pick(values, {values.sizes[0] - 1, values.sizes, {-1}});
    Check(MapProblem(builder, {RandomArray(random, DType::kBool, values.sizes), values, reversed}), random);
  }
}

}  // namespace
}  // namespace strida::test
