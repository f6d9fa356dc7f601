// GroupedMatMul, which multiplies each token by the matrices of the experts that it chose.

#include "geometry/checks.h"
#include "geometry/indexing.h"
#include "geometry/maps.h"
#include "geometry/matmul.h"
#include "geometry/registry.h"
#include "geometry/views.h"

namespace strida {
namespace {

// The choices [tokens, each] pick matrices, which then multiply their tokens.
Result<Value> MultiplyByChosen(Context& context, Value x, Value weights, Value choices, bool transposed) {
  STRIDA_ASSIGN(const Value chosen, GatherAlong(context, weights, 0, choices));
  STRIDA_ASSIGN(const Value y, Multiply(Unsqueeze(Unsqueeze(x, 1), 1), transposed ? SwapAxes(chosen, 2, 3) : chosen));
  return Squeeze(y, {2});
}

// Every matrix multiplies every token, and the choices pick results.
Result<Value> MultiplyByAll(Value x, Value weights, Value choices, bool transposed) {
  STRIDA_ASSIGN(const Value all, Multiply(x, transposed ? SwapAxes(weights, 1, 2) : weights));
  const Shape shape = Joined(choices.shape(), {all.dim(2)});
  return AddGather(all, {.walked = shape, .follows = {kIndexed, 0, 2}, .indices = {Unsqueeze(choices, 2)}});
}

Status LowerGroupedMatMul(Context& context) {
  const Value x = context.input(0);
  const Value weights = context.input(1);
  const Value indices = context.input(2);
  const Value bias = context.input(3);
  STRIDA_TRY(CheckSameType({x, weights, bias}));
  STRIDA_TRY(CheckType(indices, Types::kIndex));
  STRIDA_TRY(CheckRank(x, 2, "input"));
  STRIDA_TRY(CheckRank(weights, 3, "weights"));
  STRIDA_TRY(CheckRank(indices, 2, "group_indices"));
  const bool transposed = context.Int("transB", 0) != 0;
  const Extent groups = weights.dim(0);
  STRIDA_TRY(CheckHasShape(weights, WithSize(weights.shape(), transposed ? 2 : 1, x.dim(1)), "weights"));
  STRIDA_TRY(CheckHasShape(indices, {x.dim(0), indices.dim(1)}, "group_indices"));
  STRIDA_TRY(CheckHasShape(bias, {groups, weights.dim(transposed ? 1 : 2)}, "bias"));
  STRIDA_ASSIGN(const Value choices, RefuseNegative(context, indices, groups, "group_indices"));

  // A chosen matrix is written once and read twice, and one that multiplies all tokens is only read.
  const bool few = ElementCount(choices.shape()) * 3 <= groups;
  STRIDA_ASSIGN(Value y, few ? MultiplyByChosen(context, x, weights, choices, transposed)
                             : MultiplyByAll(x, weights, choices, transposed));
  if (bias) {
    STRIDA_ASSIGN(const Value chosen, GatherAlong(context, Widen(bias), 0, choices));
    y = Apply(MapOp::kAdd, y, chosen);
  }
  return context.SetOutput(Cast(y, x.type()));
}

constexpr GeometryComputer kComputers[] = {
    {.op = Op::GroupedMatMul, .lower = LowerGroupedMatMul, .min_inputs = 3, .max_inputs = 4},
};

}  // namespace

std::span<const GeometryComputer> ExpertsComputers() { return Kept<kComputers>(); }

}  // namespace strida
