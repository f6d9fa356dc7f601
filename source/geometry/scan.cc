// Running sums and products along an axis.

#include <numbers>

#include "geometry/checks.h"
#include "geometry/maps.h"
#include "geometry/registry.h"
#include "geometry/views.h"

namespace strida {
namespace {

// After the pass with a given reach, each element holds the result over twice that many, so it takes log2(n) maps.
Value Accumulate(Value x, int axis, Term (*combine)(Term, Term), Scalar identity) {
  for (int64_t reach = 1; reach < x.dim(axis); reach *= 2) {
    x = Apply(combine, Pad(Narrow(x, axis, 0, x.dim(axis) - reach), axis, reach, 0, identity), x);
  }
  return x;
}

template <MapOp Operation>
Status LowerCumulative(Context& context) {
  const Value input = context.input(0);
  STRIDA_TRY(CheckType(input, Types::kNumber));
  STRIDA_ASSIGN(const Extent given, ReadInteger(context, 1, "axis", -kMaxRank));
  STRIDA_ASSIGN(const int axis, NormalizeAxis(given.Pin(), input.rank()));
  if (IsEmpty(input.shape())) return context.SetOutput(input);

  const bool reverse = context.Int("reverse", 0) != 0;
  Value x = Widen(reverse ? Reverse(input, axis) : input);
  const Scalar identity = Scalar::Of(x.type(), Operation == MapOp::kMul ? 1 : 0);
  if (context.Int("exclusive", 0) != 0) x = Pad(Narrow(x, axis, 0, x.dim(axis) - 1), axis, 1, 0, identity);
  const auto combine = [](Term a, Term b) { return Call(Operation, a, b); };
  const Value y = Cast(Accumulate(x, axis, combine, identity), input.type());
  return context.SetOutput(reverse ? Reverse(y, axis) : y);
}

// log(exp(a) + exp(b)). Equal infinities have no difference.
Term LogAddExp(Term a, Term b) {
  return Where(Equal(a, b), a + std::numbers::ln2, Max(a, b) + Log1p(Exp(-Abs(a - b))));
}

Status LowerLogCumSumExp(Context& context) {
  const Value x = context.input(0);
  STRIDA_TRY(CheckType(x, Types::kFloat));
  STRIDA_ASSIGN(const int axis, NormalizeAxis(context.Int("axis", 0), x.rank()));
  return context.SetOutput(Cast(Accumulate(Widen(x), axis, LogAddExp, Lowest(x.type())), x.type()));
}

constexpr GeometryComputer kComputers[] = {
    {.op = Op::CumSum, .lower = LowerCumulative<MapOp::kAdd>, .min_inputs = 2, .max_inputs = 2},
    {.op = Op::CumProd, .lower = LowerCumulative<MapOp::kMul>, .min_inputs = 2, .max_inputs = 2},
    {.op = Op::LogCumSumExp, .lower = LowerLogCumSumExp},
};

}  // namespace

std::span<const GeometryComputer> ScanComputers() { return Kept<kComputers>(); }

}  // namespace strida
