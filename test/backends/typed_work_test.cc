// Work that tensors ask for more often than networks do: long rows and short ones, of types other than float32.

#include <cmath>

#include "every_backend.h"
#include "generators.h"
#include "programs.h"

namespace strida::test {
namespace {

using enum DType;

TEST_P(EveryBackend, LongReductionsOfEveryType) {
  if (GetParam().has_driver) GTEST_SKIP() << "the GPUs' long reductions have tests of their own";
  ForEachSeed(120, [&](Random& random) {
    const auto kind = random.OneOf({Reduce::kSum, Reduce::kMax, Reduce::kMin, Reduce::kArgMax, Reduce::kArgMin});
    const DType type = random.OneOf({kFloat32, kFloat32, kFloat64, kUint8, kInt16, kInt32, kInt64});
    const Dims sizes = random.OneOf<Dims>({{1, 30011}, {3, 9001}, {21, 1100}});
    Array x = RandomWholeNumbers(random, type, sizes, 0, type == kUint8 ? 255 : 9000);
    if (IsFloat(type) && random.Chance(0.3)) x.values[random.Bits() % x.values.size()] = Scalar::Real(NAN);
    Dims folded = sizes;
    folded[random.Chance(0.7) ? 1 : 0] = 1;
    const bool widens = kind == Reduce::kSum && !IsFloat(type) && backend().limits().widening_reduce;
    Check({Reduce{kind}, {x}, {{widens || kind >= Reduce::kArgMax ? kInt64 : type, folded}}}, random);
  });
}

TEST_P(EveryBackend, MapsOfShortRowsAndOfLongOnes) {
  ForEachSeed(GetParam().has_driver ? 4 : 100, [&](Random& random) {
    const Dims sizes = random.OneOf<Dims>({{2100, 2}, {1500, 3}, {1100, 4}, {3, 2100}, {3, 2900}, {70, 90}});
    ProgramBuilder builder;
    const int x = builder.Input(random.OneOf({kUint8, kInt32, kFloat32}));
    if (builder.type(x) == kUint8) builder.Cast(x, kFloat32);
    AppendRandomChain(builder, random.Int(1, 6), /*casts=*/false, random);
    Problem problem = {Map{builder.program()}, {}, {{builder.program().code.back().type, sizes}}};
    for (const DType type : builder.input_types()) problem.inputs.push_back(RandomBroadcast(random, type, sizes));
    Check(problem, random);
  });
}

// Whatever stands in for a division by a repeated number must round as it does.
TEST_P(EveryBackend, AQuotientByARepeatedNumberIsExact) {
  if (GetParam().has_driver) GTEST_SKIP() << "a GPU's division may be off in the last bits";
  ForEachSeed(40, [&](Random& random) {
    const Dims sizes = {3, 2100};
    const DType type = random.OneOf({kUint8, kInt32, kFloat32, kFloat32});
    Array x = RandomArray(random, type, sizes);
    if (IsFloat(type)) {
      for (const double hard : {-0.0, 1e-38, 3e38, HUGE_VAL}) x.values[random.Int(0, 6299)] = Scalar::Of(type, hard);
    }
    const Array divisors = Broadcast(RandomArray(random, kFloat32, {3, 1}, -1, 9), sizes);
    ProgramBuilder builder;
    const int input = builder.Input(type);
    const int dividend = IsFloat(type) ? input : builder.Cast(input, kFloat32);
    builder.Apply(MapOp::kNeg, builder.Apply(MapOp::kDiv, dividend, builder.Input(kFloat32)));
    Placement placement(backend(), {Map{builder.program()}, {x, divisors}, {{kFloat32, sizes}}}, random);
    ASSERT_TRUE(Prepare(placement.step)->Run(placement.slots, {}).ok());
    const Array result = (*placement.ReadOutputs())[0];
    for (size_t i = 0; i < x.values.size(); ++i) {
      ASSERT_EQ(result.values[i], Evaluate(builder.program(), std::array{x.values[i], divisors.values[i]})) << i;
    }
  });
}

TEST_P(EveryBackend, IntegersDividedByARepeatedNumber) {
  Random random(0);
  const Dims sizes = {700};
  for (const MapOp op : {MapOp::kDiv, MapOp::kRem, MapOp::kMod}) {
    for (const int64_t divisor : {1, 3, 49, -7, -1, 0, 46341, INT32_MAX, INT32_MIN}) {
      ProgramBuilder builder;
      const int a = builder.Input(kInt32);
      builder.Apply(op, a, builder.Input(kInt32));
      // Multiples of the divisor and their neighbours, over the whole range.
      Array x = RandomWholeNumbers(random, kInt32, sizes, INT32_MIN, INT32_MAX);
      for (Scalar& value : x.values) {
        if (divisor != 0) value.bits = static_cast<int32_t>(value.bits / divisor * divisor + random.Int(-1, 1));
      }
      x.values[0].bits = INT32_MIN;
      x.values[1].bits = INT32_MAX;
      Array repeated = RandomArray(random, kInt32, {1});
      repeated.values[0].bits = divisor;
      Check({Map{builder.program()}, {x, Broadcast(repeated, sizes)}, {{kInt32, sizes}}}, random);
    }
  }
}

// One hard value sends its neighbours down a slower path too, so these have none.
TEST_P(EveryBackend, DivisionsAndPowersOfOrdinaryNumbers) {
  Random random(0);
  for (const MapOp op : {MapOp::kDiv, MapOp::kRem, MapOp::kMod, MapOp::kPow}) {
    for (const DType type : {kFloat32, kUint8, kInt32, kInt64}) {
      ProgramBuilder builder;
      const int a = builder.Input(type);
      builder.Apply(op, a, builder.Input(type));
      const Dims sizes = {1500};
      const std::vector inputs = {RandomArray(random, type, sizes, -50, 50),
                                  RandomWholeNumbers(random, type, sizes, 1, 9)};
      Check({Map{builder.program()}, inputs, {{type, sizes}}}, random);
    }
  }
}

}  // namespace
}  // namespace strida::test
