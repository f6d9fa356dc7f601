// Casts, arithmetic, comparisons and logic. Each becomes a Map.

#include "geometry/checks.h"
#include "geometry/maps.h"
#include "geometry/registry.h"
#include "geometry/rounding.h"
#include "geometry/views.h"

namespace strida {
namespace {

using enum MapOp;
using enum Types;

Status SetCast(Context& context, DType type) {
  STRIDA_ASSIGN(const Value y, CastByAttributes(context, context.input(0), type));
  return context.SetOutput(y);
}

Status LowerCast(Context& context) {
  STRIDA_TRY(CheckPresent(context, "to"));
  STRIDA_ASSIGN(const DType type, TypeAttribute(context, "to", DType::kUnknown));
  return SetCast(context, type);
}

Status LowerCastLike(Context& context) { return SetCast(context, context.input(1).type()); }

template <MapOp Operation, Types Allowed>
Status LowerUnary(Context& context) {
  STRIDA_TRY(CheckType(context.input(0), Allowed));
  return context.SetOutput(Apply(Operation, context.input(0)));
}

Status LowerReciprocal(Context& context) {
  STRIDA_TRY(CheckType(context.input(0), kFloat));
  return context.SetOutput(Apply([](Term x) { return 1 / x; }, context.input(0)));
}

Status LowerIsNaN(Context& context) {
  STRIDA_TRY(CheckType(context.input(0), kFloat));
  return context.SetOutput(Apply([](Term x) { return Not(Equal(x, x)); }, context.input(0)));
}

Status LowerIsInf(Context& context) {
  const Value input = Widen(context.input(0));
  STRIDA_TRY(CheckType(input, kFloat));
  const bool negative = context.Int("detect_negative", 1) != 0;
  const bool positive = context.Int("detect_positive", 1) != 0;
  if (!negative && !positive) return context.SetOutput(Fill(context.program(), DType::kBool, input.shape()));
  const double infinity = (positive ? Highest(input.type()) : Lowest(input.type())).real();
  return context.SetOutput(Apply([=](Term x) { return Equal(negative && positive ? Abs(x) : x, infinity); }, input));
}

Status LowerNot(Context& context) {
  STRIDA_TRY(CheckType(context.input(0), kBool));
  return context.SetOutput(Apply(Not, context.input(0)));
}

Status LowerBitwiseNot(Context& context) {
  STRIDA_TRY(CheckType(context.input(0), kBits));
  return context.SetOutput(Apply([](Term x) { return Call(kXor, x, -1); }, context.input(0)));
}

Status CheckOperands(Value a, Value b, Types allowed) {
  STRIDA_TRY(CheckType(a, allowed));
  STRIDA_TRY(CheckSameType({a, b}));
  return CheckBroadcast({a, b});
}

Status SetBinary(Context& context, MapOp op, Types allowed, int first) {
  STRIDA_TRY(CheckOperands(context.input(0), context.input(1), allowed));
  return context.SetOutput(Apply(op, context.input(first), context.input(1 - first)));
}

template <MapOp Operation, Types Allowed = kNumber>
Status LowerBinary(Context& context) {
  return SetBinary(context, Operation, Allowed, 0);
}

template <MapOp Operation>
Status LowerSwapped(Context& context) {
  return SetBinary(context, Operation, kNumber, 1);
}

Status LowerMod(Context& context) {
  const int64_t fmod = context.Int("fmod", 0);
  if (fmod != 0 && fmod != 1) return Unsupported("fmod must be 0 or 1, but is {}", fmod);
  return SetBinary(context, fmod == 1 ? kRem : kMod, kNumber, 0);
}

// Shifts are products and quotients. Flipping the bits of a negative number around the division makes it round down.
Status LowerBitShift(Context& context) {
  const Value input = context.input(0);
  STRIDA_TRY(CheckPresent(context, "direction"));
  STRIDA_ASSIGN(const bool right, Choose<bool>(context, "direction", {"LEFT", "RIGHT"}));
  STRIDA_TRY(CheckType(input, kNumber));
  STRIDA_TRY(CheckOperands(input, context.input(1), kBits));
  const auto shift = [right](Term x, Term by) {
    const Term within = And(0 <= by, by < BitsOf(x.type()));
    const Term power = Call(kPow, 2, Where(within, by, 0));
    if (!right) return Where(within, x * power, 0);
    const Term sign = -Cast(x < 0, x.type());
    return Where(within, Call(kXor, Call(kXor, x, sign) / power, sign), sign);
  };
  return context.SetOutput(Apply(shift, input, context.input(1)));
}

bool IsConstant(Value x, double number) {
  return x->origin == Origin::kConstant && ElementCount(x.shape()) == 1 &&
         Load(x.type(), x->constant->host()) == Scalar::Of(x.type(), number);
}

Term Power(Term base, Term exponent) {
  DType type = base.type();
  if (exponent.type() != type) type = IsFloat(type) || IsFloat(exponent.type()) ? DType::kFloat64 : DType::kInt64;
  return Cast(Call(kPow, Cast(base, type), Cast(exponent, type)), base.type());
}

Status LowerPow(Context& context) {
  const Value exponent = context.input(1);
  STRIDA_TRY(CheckType(context.input(0), kNumber));
  STRIDA_TRY(CheckType(exponent, kNumber));
  STRIDA_TRY(CheckBroadcast({context.input(0), exponent}));
  const Value base = WithRank(context.input(0), std::max(context.input(0).rank(), exponent.rank()));
  // Squares and cubes are how models spell variance and GELU, and cost far less as products.
  if (IsConstant(exponent, 2)) return context.SetOutput(Apply([](Term x) { return x * x; }, base));
  if (IsConstant(exponent, 3)) {
    return context.SetOutput(Apply([](Term x) { return Cast(Widen(x) * Widen(x) * Widen(x), x.type()); }, base));
  }
  return context.SetOutput(Apply(Power, base, exponent));
}

// Combines all inputs from left to right, in `type`.
Result<Value> Accumulate(Context& context, MapOp op, DType type) {
  const Value first = context.input(0);
  STRIDA_TRY(CheckType(first, kNumber));
  Value result = Cast(first, type);
  for (int i = 1; i < context.input_count(); ++i) {
    STRIDA_TRY(CheckSameType({first, context.input(i)}));
    STRIDA_TRY(CheckBroadcast({result, context.input(i)}));
    result = Apply(op, result, Cast(context.input(i), type));
  }
  return result;
}

template <MapOp Operation>
Status LowerVariadic(Context& context) {
  const DType type = context.input(0).type();
  STRIDA_ASSIGN(const Value y, Accumulate(context, Operation, Operation == kAdd ? Widened(type) : type));
  return context.SetOutput(Cast(y, type));
}

Status LowerMean(Context& context) {
  const DType type = context.input(0).type();
  STRIDA_TRY(CheckType(context.input(0), kFloat));
  STRIDA_ASSIGN(const Value total, Accumulate(context, kAdd, Widened(type)));
  return context.SetOutput(Apply([&](Term sum) { return Cast(sum / context.input_count(), type); }, total));
}

Status LowerWhere(Context& context) {
  const Value condition = context.input(0);
  const Value a = context.input(1);
  const Value b = context.input(2);
  STRIDA_TRY(CheckType(condition, kBool));
  STRIDA_TRY(CheckSameType({a, b}));
  STRIDA_TRY(CheckBroadcast({condition, a, b}));
  return context.SetOutput(Apply([](Term c, Term x, Term y) { return Where(c, x, y); }, condition, a, b));
}

constexpr GeometryComputer Binary(Op op, Status (*lower)(Context&)) {
  return {.op = op, .lower = lower, .min_inputs = 2, .max_inputs = 2};
}

constexpr GeometryComputer kComputers[] = {
    {Op::Cast, LowerCast},
    Binary(Op::CastLike, LowerCastLike),
    {Op::Neg, LowerUnary<kNeg, kNumber>},
    {Op::Abs, LowerUnary<kAbs, kNumber>},
    {Op::Sign, LowerUnary<kSign, kNumber>},
    {Op::Floor, LowerUnary<kFloor, kFloat>},
    {Op::Ceil, LowerUnary<kCeil, kFloat>},
    {Op::Round, LowerUnary<kRound, kFloat>},
    {Op::Sqrt, LowerUnary<kSqrt, kFloat>},
    {Op::Reciprocal, LowerReciprocal},
    {Op::Exp, LowerUnary<kExp, kFloat>},
    {Op::Log, LowerUnary<kLog, kFloat>},
    {Op::Expm1, LowerUnary<kExpm1, kFloat>},
    {Op::Log1p, LowerUnary<kLog1p, kFloat>},
    {Op::Sin, LowerUnary<kSin, kFloat>},
    {Op::Cos, LowerUnary<kCos, kFloat>},
    {Op::Tan, LowerUnary<kTan, kFloat>},
    {Op::Tanh, LowerUnary<kTanh, kFloat>},
    {Op::Erf, LowerUnary<kErf, kFloat>},
    {Op::IsNaN, LowerIsNaN},
    {Op::IsInf, LowerIsInf},
    {Op::Not, LowerNot},
    Binary(Op::Add, LowerBinary<kAdd>),
    Binary(Op::Sub, LowerBinary<kSub>),
    Binary(Op::Mul, LowerBinary<kMul>),
    Binary(Op::Div, LowerBinary<kDiv>),
    Binary(Op::Mod, LowerMod),
    Binary(Op::Pow, LowerPow),
    {.op = Op::Min, .lower = LowerVariadic<kMin>, .max_inputs = kAnyCount},
    {.op = Op::Max, .lower = LowerVariadic<kMax>, .max_inputs = kAnyCount},
    {.op = Op::Sum, .lower = LowerVariadic<kAdd>, .max_inputs = kAnyCount},
    {.op = Op::Mean, .lower = LowerMean, .max_inputs = kAnyCount},
    Binary(Op::Equal, LowerBinary<kEqual, kAny>),
    Binary(Op::Less, LowerBinary<kLess>),
    Binary(Op::LessOrEqual, LowerBinary<kLessEqual>),
    Binary(Op::Greater, LowerSwapped<kLess>),
    Binary(Op::GreaterOrEqual, LowerSwapped<kLessEqual>),
    Binary(Op::And, LowerBinary<kAnd, kBool>),
    Binary(Op::Or, LowerBinary<kOr, kBool>),
    Binary(Op::Xor, LowerBinary<kXor, kBool>),
    {Op::BitwiseNot, LowerBitwiseNot},
    Binary(Op::BitwiseAnd, LowerBinary<kAnd, kBits>),
    Binary(Op::BitwiseOr, LowerBinary<kOr, kBits>),
    Binary(Op::BitwiseXor, LowerBinary<kXor, kBits>),
    Binary(Op::BitShift, LowerBitShift),
    {.op = Op::Where, .lower = LowerWhere, .min_inputs = 3, .max_inputs = 3},
};

}  // namespace

std::span<const GeometryComputer> ElementwiseComputers() { return Kept<kComputers>(); }

}  // namespace strida
