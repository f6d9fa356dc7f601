// Reductions: a Reduce, with a Map before or after it.

#include "geometry/reduction.h"

#include <limits>

#include "geometry/checks.h"
#include "geometry/maps.h"
#include "geometry/registry.h"
#include "geometry/views.h"

namespace strida {
namespace {

Scalar OfNothing(Reduce::Kind kind, DType type) {
  if (kind == Reduce::kMax) return Lowest(type);
  if (kind == Reduce::kMin) return Highest(type);
  if (kind == Reduce::kMean) return Scalar::Of(type, std::numeric_limits<double>::quiet_NaN());
  return Scalar::Of(type, kind == Reduce::kProduct ? 1 : 0);
}

template <Reduce::Kind Kind>
Value Plain(Value x, const Axes& axes) {
  return Fold(Kind, x, axes);
}

Value Sum(Value x, const Axes& axes) { return Fold(Reduce::kSum, x, axes); }
Value SumSquare(Value x, const Axes& axes) {
  return Sum(Apply([](Term term) { return term * term; }, x), axes);
}
Value LogSum(Value x, const Axes& axes) { return Apply(MapOp::kLog, Sum(AsReal(x), axes)); }

// Subtracting the maximum keeps exp from overflowing. An infinite one would give NaN, and needs no such help.
Value LogSumExp(Value x, const Axes& axes) {
  x = AsReal(x);
  const auto finite = [](Term max) { return Where(Abs(max) < std::numeric_limits<double>::infinity(), max, 0); };
  const Value shift = Apply(finite, Fold(Reduce::kMax, x, axes));
  const Value total = Sum(Apply([](Term term, Term by) { return Exp(term - by); }, x, shift), axes);
  return Apply([](Term sum, Term by) { return Log(sum) + by; }, total, shift);
}

Status SetReduced(Context& context, Value y, const Axes& axes) {
  return context.SetOutput(context.Int("keepdims", 1) != 0 ? y : Squeeze(y, axes));
}

template <Value (*Formula)(Value, const Axes&), Types Allowed = Types::kNumber>
Status LowerReduce(Context& context) {
  const Value x = context.input(0);
  STRIDA_TRY(CheckType(x, Allowed));
  STRIDA_ASSIGN(Axes axes, ReadAxes(context, 1, x.rank()));
  if (axes.empty() && context.Int("noop_with_empty_axes", 0) == 0) axes = AllAxes(x.rank());
  return SetReduced(context, Cast(Formula(Widen(x), axes), x.type()), axes);
}

template <Reduce::Kind Kind>
Status LowerSearch(Context& context) {
  const Value x = context.input(0);
  STRIDA_TRY(CheckType(x, Types::kNumber));
  STRIDA_ASSIGN(const int axis, NormalizeAxis(context.Int("axis", 0), x.rank()));
  const Shape shape = WithSize(x.shape(), axis, 1);
  if (!IsEmpty(shape) && x.dim(axis) == 0) return InvalidArgument("axis {} of {} has no element to choose", axis, x);

  Program& program = context.program();
  const bool last = context.Int("select_last_index", 0) != 0;
  Value y = program.Add(Reduce{Kind}, {Widen(last ? Reverse(x, axis) : x)}, DType::kInt64, shape);
  if (last) y = Apply(MapOp::kSub, Integer(program, x.dim(axis) - 1), y);
  return SetReduced(context, y, {axis});
}

constexpr GeometryComputer kComputers[] = {
    {.op = Op::ReduceSum, .lower = LowerReduce<Sum>, .max_inputs = 2},
    {.op = Op::ReduceMean, .lower = LowerReduce<Plain<Reduce::kMean>>, .max_inputs = 2},
    {.op = Op::ReduceMax, .lower = LowerReduce<Plain<Reduce::kMax>, Types::kAny>, .max_inputs = 2},
    {.op = Op::ReduceMin, .lower = LowerReduce<Plain<Reduce::kMin>, Types::kAny>, .max_inputs = 2},
    {.op = Op::ReduceProd, .lower = LowerReduce<Plain<Reduce::kProduct>>, .max_inputs = 2},
    {.op = Op::ReduceL1, .lower = LowerReduce<L1>, .max_inputs = 2},
    {.op = Op::ReduceL2, .lower = LowerReduce<L2>, .max_inputs = 2},
    {.op = Op::ReduceSumSquare, .lower = LowerReduce<SumSquare>, .max_inputs = 2},
    {.op = Op::ReduceLogSum, .lower = LowerReduce<LogSum>, .max_inputs = 2},
    {.op = Op::ReduceLogSumExp, .lower = LowerReduce<LogSumExp>, .max_inputs = 2},
    {.op = Op::ArgMax, .lower = LowerSearch<Reduce::kArgMax>},
    {.op = Op::ArgMin, .lower = LowerSearch<Reduce::kArgMin>},
};

}  // namespace

Value Fold(Reduce::Kind kind, Value x, const Axes& axes) {
  if (axes.empty()) return x;
  Shape shape = x.shape();
  for (const int axis : axes) shape[axis] = 1;
  if (IsEmpty(x.shape())) return Fill(x.program(), x.type(), shape, OfNothing(kind, x.type()));
  return x.program().Add(Reduce{kind}, {x}, x.type(), shape);
}

Value L1(Value x, const Axes& axes) { return Sum(Apply(MapOp::kAbs, x), axes); }

Value L2(Value x, const Axes& axes) { return Apply(MapOp::kSqrt, SumSquare(AsReal(x), axes)); }

Axes AxesFrom(int first, int rank) {
  Axes axes;
  for (int a = first; a < rank; ++a) axes.push_back(a);
  return axes;
}

std::span<const GeometryComputer> ReductionComputers() { return Kept<kComputers>(); }

}  // namespace strida
