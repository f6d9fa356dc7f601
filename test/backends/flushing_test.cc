// The drivers that tests usually run on keep subnormal numbers, so they never reach this part of the oracle.

#include "flushing.h"

#include <gtest/gtest.h>

#include <cfloat>
#include <cmath>

#include "programs.h"
#include "reference/reference_backend.h"

namespace strida::test {
namespace {

using enum MapOp;
using enum DType;

constexpr double kTiny = 1e-40;

bool Allows(const Problem& problem, double actual) {
  const DType type = problem.outputs[0].type;
  return AnyAdmits(ExpectFlushed(problem)[0], type, Scalar::Of(type, actual));
}

Problem MapOf(const ProgramBuilder& builder, const std::vector<double>& operands) {
  Problem problem = {Map{builder.program()}, {}, {{builder.program().code.back().type, {1}}}};
  for (const double operand : operands) problem.inputs.push_back(Array::Of(builder.type(0), {1}, {operand}));
  return problem;
}

Problem Operation(MapOp op, const std::vector<double>& operands, DType type = kFloat32) {
  ProgramBuilder builder;
  const int a = builder.Input(type);
  builder.Apply(op, a, Arity(op) == 2 ? builder.Input(type) : a);
  return MapOf(builder, operands);
}

TEST(Flushing, TheReferenceBackendKeepsSubnormals) { EXPECT_FALSE(*FlushesSubnormals(*MakeReferenceBackend())); }

TEST(Flushing, OperandsAndResultsMayBecomeZero) {
  EXPECT_TRUE(Allows(Operation(kSqrt, {kTiny}), 0));
  EXPECT_TRUE(Allows(Operation(kMul, {300, kTiny}), 0));
  EXPECT_TRUE(Allows(Operation(kDiv, {1e-20, -kTiny}), -INFINITY));
  EXPECT_FALSE(Allows(Operation(kDiv, {1e-20, -kTiny}), INFINITY));
  EXPECT_TRUE(Allows(Operation(kRem, {0.5, kTiny}), 0));
  EXPECT_TRUE(Allows(Operation(kPow, {-1, kTiny}), 1));
  EXPECT_TRUE(Allows(Operation(kEqual, {0, kTiny}), 1));
  EXPECT_FALSE(Allows(Operation(kEqual, {0, FLT_MIN}), 1));
}

TEST(Flushing, AResultThatIsRightNeitherWayIsRefused) {
  EXPECT_FALSE(Allows(Operation(kPow, {-kTiny, 0.5}), 1e-20));
  EXPECT_FALSE(Allows(Operation(kNeg, {kTiny}), kTiny));
}

TEST(Flushing, TheReciprocalOfAHugeDivisorMayBecomeZero) {
  EXPECT_TRUE(Allows(Operation(kDiv, {FLT_MAX, FLT_MAX}), 0));
  EXPECT_TRUE(Allows(Operation(kDiv, {INFINITY, -FLT_MAX}), NAN));
  EXPECT_FALSE(Allows(Operation(kDiv, {FLT_MAX, 0x1p126}), 0));
}

TEST(Flushing, MinAndMaxMayTakeEitherOfTwoThatSeemEqual) {
  EXPECT_TRUE(Allows(Operation(kMin, {0, kTiny}), kTiny));
  EXPECT_TRUE(Allows(Operation(kMax, {kTiny, -kTiny}), -kTiny));
  EXPECT_FALSE(Allows(Operation(kMin, {0, kTiny}), 2 * kTiny));
  EXPECT_FALSE(Allows(Operation(kMax, {FLT_MIN, kTiny}), kTiny));
}

TEST(Flushing, CastsAndFloat16StayExact) {
  EXPECT_FALSE(Allows(Operation(kNeg, {0x1p-24}, kFloat16), 0));
  for (const DType to : {kFloat16, kBool}) {
    ProgramBuilder builder;
    builder.Cast(builder.Input(kFloat32), to);
    EXPECT_FALSE(Allows(MapOf(builder, {to == kBool ? kTiny : 0x1p-24}), 0));
  }
}

TEST(Flushing, LaterOperationsSeeTheZero) {
  ProgramBuilder builder;
  const int x = builder.Input(kFloat32);
  const int positive = builder.Apply(kLess, builder.Constant(kFloat32, 0), x);
  builder.Apply(kSelect, positive, x, builder.Constant(kFloat32, 7));
  EXPECT_TRUE(Allows(MapOf(builder, {kTiny}), 7));
  EXPECT_FALSE(Allows(MapOf(builder, {kTiny}), 0));
  EXPECT_FALSE(Allows(MapOf(builder, {FLT_MIN}), 7));
}

TEST(Flushing, AScatteredProductMayVanishOnlyIfItWasOnceSubnormal) {
  const auto scatter = [](const std::vector<double>& updates) {
    return Problem{
        Scatter{Scatter::kMul, {kIndexed}},
        {Array::Of(kFloat32, {1}, {0x1p-100}), Array::Of(kFloat32, {2}, updates), Array::Of(kInt32, {2}, {0, 0})},
        {{kFloat32, {1}}}};
  };
  EXPECT_TRUE(Allows(scatter({0x1p-30, 0x1p30}), 0));
  EXPECT_FALSE(Allows(scatter({0x1p30, 0x1p-30}), 0));
  EXPECT_FALSE(Allows(scatter({0x1p30, 0x1p-30}), 0x1.000002p-100));
}

}  // namespace
}  // namespace strida::test
