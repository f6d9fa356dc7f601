#include "program/affine.h"

#include <gmock/gmock.h>

namespace strida {
namespace {

using enum MapOp;

Instruction Input(int number) { return {.op = kInput, .type = DType::kFloat32, .immediate = {number}}; }
Instruction Constant(double value) {
  return {.op = kConstant, .type = DType::kFloat32, .immediate = Scalar::Real(value)};
}
Instruction Call(MapOp op, int a, int b = 0) { return {.op = op, .type = DType::kFloat32, .operands = {a, b}}; }

TEST(AffineTest, FindsTheScaleTheGainAndTheAddends) {
  const Affine affine = MatchAffine({{Input(0), Constant(3), Call(kMul, 1, 0), Constant(4), Call(kDiv, 2, 3), Input(2),
                                      Call(kMul, 4, 5), Input(3), Call(kAdd, 7, 6), Input(1), Call(kAdd, 8, 9)}})
                            .value();
  EXPECT_EQ(affine.scale, 0.75);
  EXPECT_EQ(affine.gain, 2);
  EXPECT_THAT(affine.addends, ::testing::ElementsAre(3, 1));
  EXPECT_EQ(MatchAffine({}).value().scale, 1);
}

TEST(AffineTest, RefusesEveryOtherForm) {
  const std::vector<MapProgram> programs = {
      {{Input(0), Call(kExp, 0)}},
      {{Input(0), Call(kMul, 0, 0)}},
      {{Input(0), Input(1)}},
      {{Input(0), Input(1), Call(kDiv, 0, 1)}},
      {{Input(0), Constant(2), Call(kDiv, 1, 0)}},
      {{Input(0), Constant(0), Call(kDiv, 0, 1)}},
      {{Input(0), Constant(2), Call(kAdd, 0, 1)}},
      {{Input(0), Input(1), Call(kAdd, 0, 1), Constant(2), Call(kMul, 2, 3)}},
      {{Input(0), Input(1), Call(kAdd, 0, 1), Call(kMul, 2, 1)}},
      {{Input(0), Input(1), Call(kMul, 0, 1), Call(kAdd, 2, 0)}},
      {{Input(0), Input(1), Call(kAdd, 0, 1), Call(kAdd, 2, 1), Call(kAdd, 3, 1)}},
  };
  for (const MapProgram& program : programs) EXPECT_FALSE(MatchAffine(program)) << ToString(program);
}

}  // namespace
}  // namespace strida
