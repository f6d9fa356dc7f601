#include <gtest/gtest.h>

#include <cmath>

#include "program/map_program.h"

namespace strida {
namespace {

using enum DType;
using enum MapOp;

int64_t OnIntegers(MapOp op, DType type, int64_t a, int64_t b) { return Evaluate(op, type, {a}, {b}).bits; }
double OnReals(MapOp op, double a, double b) { return Evaluate(op, kFloat32, Scalar::Real(a), Scalar::Real(b)).real(); }

TEST(Scalar, IntegerDivisionIsDefinedEverywhere) {
  EXPECT_EQ(OnIntegers(kDiv, kInt64, -7, 2), -3);
  EXPECT_EQ(OnIntegers(kRem, kInt64, -7, 2), -1);
  EXPECT_EQ(OnIntegers(kMod, kInt64, -7, 2), 1);
  EXPECT_EQ(OnIntegers(kMod, kInt64, 7, -2), -1);
  EXPECT_EQ(OnIntegers(kDiv, kInt64, 7, 0), 0);
  EXPECT_EQ(OnIntegers(kDiv, kInt64, INT64_MIN, -1), INT64_MIN);
  EXPECT_EQ(OnIntegers(kDiv, kUint64, -2, -1), 0);
}

TEST(Scalar, IntegersWrapToTheirType) {
  EXPECT_EQ(OnIntegers(kAdd, kInt8, 127, 1), -128);
  EXPECT_EQ(OnIntegers(kSub, kUint8, 0, 1), 255);
  EXPECT_EQ(OnIntegers(kPow, kInt64, 3, 39), 4052555153018976267);
  EXPECT_EQ(OnIntegers(kPow, kInt32, -1, -3), -1);
  EXPECT_EQ(OnIntegers(kLess, kUint64, 1, -1), 1);
}

TEST(Scalar, FloatsRoundAndPassNaNOn) {
  EXPECT_EQ(OnReals(kAdd, 0x1p24, 1), 0x1p24);
  EXPECT_EQ(OnReals(kRound, 2.5, 0), 2);
  EXPECT_EQ(OnReals(kMod, -1, 3), 2);
  EXPECT_TRUE(std::isnan(OnReals(kMax, NAN, 0)));
  EXPECT_TRUE(std::isnan(OnReals(kMin, 0, NAN)));
}

TEST(Scalar, CastsTruncateAndSaturate) {
  EXPECT_EQ(Scalar::Of(kInt32, -2.9).bits, -2);
  EXPECT_EQ(Scalar::Of(kInt64, 1e30).bits, INT64_MAX);
  EXPECT_EQ(Scalar::Of(kInt64, NAN).bits, 0);
  EXPECT_EQ(Scalar::Of(kBool, 0.25).bits, 1);
  EXPECT_EQ(Lowest(kInt16).bits, -32768);
  EXPECT_EQ(Highest(kUint32).bits, 4294967295);
}

}  // namespace
}  // namespace strida
