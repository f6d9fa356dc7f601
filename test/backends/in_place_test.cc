// Maps whose output is one of their inputs.

#include "every_backend.h"
#include "generators.h"
#include "programs.h"

namespace strida::test {
namespace {

using enum DType;

// It reads input 0 both first and last, so that a result that was stored early would show.
Problem RandomUpdate(Random& random) {
  const DType type = random.OneOf({kFloat32, kFloat32, kBool});
  ProgramBuilder builder;
  const int x = builder.Input(type);
  const int other = builder.Input(type);
  const int third = builder.Input(type);
  const int fourth = builder.Input(type);
  const MapOp combine = type == kBool ? MapOp::kXor : MapOp::kAdd;
  const int mixed = builder.Apply(type == kBool ? MapOp::kOr : MapOp::kMul, builder.Apply(combine, x, other), third);
  builder.Apply(combine, builder.Apply(combine, mixed, fourth), x);
  const Dims sizes = {random.Int(1, 3), random.OneOf({1, 5, 16, 70}), random.OneOf({1, 3, 4, 17, 64, 300})};
  Problem problem = {Map{builder.program()}, {}, {{type, sizes}}};
  for (int i = 0; i < 4; ++i) problem.inputs.push_back(RandomArray(random, type, sizes));
  return problem;
}

TEST_P(EveryBackend, AMapRunsInPlace) {
  ForEachSeed(40, [&](Random& random) {
    const Problem problem = RandomUpdate(random);
    Placement placement(backend(), problem, random);
    Operand& updated = placement.step.inputs[random.OneOf({0, 0, 3})];
    const Step copy = {Raster{}, {updated}, placement.step.outputs};
    updated = placement.step.outputs[0];
    ASSERT_TRUE(Prepare(copy)->Run(placement.slots, {}).ok());
    const std::unique_ptr<Executable> executable = Prepare(placement.step);
    if (executable == nullptr) return;
    ASSERT_TRUE(executable->Run(placement.slots, {}).ok());
    CheckOutputs(placement, problem);
  });
}

}  // namespace
}  // namespace strida::test
