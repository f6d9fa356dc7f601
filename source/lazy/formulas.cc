#include "lazy/formulas.h"

#include "schema/op_generated.h"

namespace strida::lazy {
namespace {

using enum Formula::Flag;
using Operands = const std::vector<Expr>&;

Expr Test(Op op, std::vector<Expr> operands) { return Apply(op, std::move(operands), DType::kBool); }
Expr Differs(const Expr& a, const Expr& b) { return Test(Op::Not, {Test(Op::Equal, {a, b})}); }

template <Op Operator>
Expr Plain(Operands x) {
  return Apply(Operator, x);
}
template <Op Operator>
Expr Predicate(Operands x) {
  return Test(Operator, x);
}
template <Op Operator>
Expr Rounding(Operands x) {
  return IsFloat(x[0].type()) ? Apply(Operator, x) : x[0];
}
template <Op Operator>
Expr Scaled(Operands x) {
  return Apply(Operator, {x[0], x.size() == 3 ? Apply(Op::Mul, {x[1], x[2]}) : x[1]});
}

Expr Truncate(Operands x) {
  if (!IsFloat(x[0].type())) return x[0];
  return Apply(Op::Where, {Test(Op::Less, {x[0], Like(x[0], 0)}), Apply(Op::Ceil, x), Apply(Op::Floor, x)});
}

// PyTorch's is 0 for NaN.
Expr Sign(Operands x) {
  if (!IsFloat(x[0].type())) return Apply(Op::Sign, x);
  return Apply(Op::Where, {Test(Op::IsNaN, x), Like(x[0], 0), Apply(Op::Sign, x)});
}

Expr Fmod(Operands x) { return Apply(Op::Mod, x, DType::kUnknown, {.attributes = {Int("fmod", 1)}}); }

// One less than the truncated quotient, where the remainder and the divisor have opposite signs.
Expr FloorDivideIntegers(Operands x) {
  Expr truncated = Apply(Op::Div, x);
  if (IsUnsigned(truncated.type())) return truncated;
  const Expr product = Apply(Op::Mul, {truncated, x[1]});
  const bool is_positive = x[1].node->kind == Node::kNumber && x[1].node->number.bits > 0;
  const Expr rounded_up =
      is_positive ? Test(Op::Less, {x[0], product})
                  : Test(Op::Less, {Apply(Op::Mul, {Apply(Op::Sub, {x[0], product}), Apply(Op::Sign, {x[1]})}),
                                    Like(product, 0)});
  return Apply(Op::Sub, {truncated, Cast(rounded_up, truncated.type())});
}

// It goes by the two remainders. Flooring a rounded quotient would be wrong for 1 // 0.1, which is 9.
Expr FloorDivide(Operands x) {
  if (!IsFloat(x[0].type())) return FloorDivideIntegers(x);
  const Expr rest = Fmod(x);
  const Expr correction = Cast(Differs(rest, Apply(Op::Mod, x)), rest.type());
  const Expr truncated = Apply(Op::Round, {Apply(Op::Div, {Apply(Op::Sub, {x[0], rest}), x[1]})});
  const Expr by_zero = Test(Op::Equal, {x[1], Like(rest, 0)});
  return Apply(Op::Where, {by_zero, Apply(Op::Div, x), Apply(Op::Sub, {truncated, correction})});
}

// The exponents that PyTorch singles out. It matters for speed, and for the root of minus infinity.
Expr Power(Operands x) {
  const Expr& base = x[0];
  const auto is = [&](double exponent) {
    const Node& node = *x[1].node;
    return node.kind == Node::kNumber && strida::Cast(node.type, DType::kFloat64, node.number).real() == exponent;
  };
  if (is(2)) return Apply(Op::Mul, {base, base});
  if (is(3)) return Apply(Op::Mul, {Apply(Op::Mul, {base, base}), base});
  if (is(0.5)) return Apply(Op::Sqrt, {base});
  if (is(-0.5)) return Apply(Op::Reciprocal, {Apply(Op::Sqrt, {base})});
  if (is(-1) && IsFloat(base.type())) return Apply(Op::Reciprocal, {base});
  return Apply(Op::Pow, x);
}

constexpr int kDivision = kNoBool | kWideHalf | kDivides;
constexpr int kLogic = kAsBool | kKeepsBool;
constexpr int kBits = kNoFloat | kKeepsBool;

constexpr Formula kUnary[] = {
    {"neg", kNoBool, Plain<Op::Neg>},
    {"abs", kNoBool, Plain<Op::Abs>},
    {"sign", 0, Sign},
    {"floor", kNoBool, Rounding<Op::Floor>},
    {"ceil", kNoBool, Rounding<Op::Ceil>},
    {"round", kNoBool, Rounding<Op::Round>},
    {"trunc", kNoBool, Truncate},
    {"sqrt", kToFloat, Plain<Op::Sqrt>},
    {"rsqrt", kToFloat | kWideHalf, [](Operands x) { return Apply(Op::Reciprocal, {Apply(Op::Sqrt, x)}); }},
    {"reciprocal", kToFloat, Plain<Op::Reciprocal>},
    {"exp", kToFloat, Plain<Op::Exp>},
    {"log", kToFloat, Plain<Op::Log>},
    {"sin", kToFloat, Plain<Op::Sin>},
    {"cos", kToFloat, Plain<Op::Cos>},
    {"tan", kToFloat, Plain<Op::Tan>},
    {"tanh", kToFloat, Plain<Op::Tanh>},
    {"erf", kToFloat, Plain<Op::Erf>},
    {"sigmoid", kToFloat, Plain<Op::Sigmoid>},
    {"relu", kNoBool, Plain<Op::Relu>},
    {"isnan", kToFloat | kPredicate, Predicate<Op::IsNaN>},
    {"isinf", kToFloat | kPredicate, Predicate<Op::IsInf>},
    {"logical_not", kLogic, Plain<Op::Not>},
    {"bitwise_not", kBits, Plain<Op::BitwiseNot>},
};

constexpr Formula kBinary[] = {
    {"add", kAlpha | kWideHalf, Scaled<Op::Add>},
    {"sub", kAlpha | kWideHalf | kNoBool, Scaled<Op::Sub>},
    {"mul", kWideHalf, Plain<Op::Mul>},
    {"div", kToFloat | kWideHalf, Plain<Op::Div>},
    {"floor_divide", kDivision, FloorDivide},
    {"div", kDivision, [](Operands x) { return Truncate({Apply(Op::Div, x)}); }},
    {"remainder", kNoBool | kDivides, Plain<Op::Mod>},
    {"fmod", kNoBool | kDivides, Fmod},
    {"pow", kWideHalf, Power},
    {"minimum", 0, Plain<Op::Min>},
    {"maximum", 0, Plain<Op::Max>},
    {"clamp_min", kExactNumbers | kLowBound, Plain<Op::Max>},
    {"clamp_max", kExactNumbers | kHighBound, Plain<Op::Min>},
    {"eq", kPredicate | kKeepsBool, Predicate<Op::Equal>},
    {"ne", kPredicate | kKeepsBool, [](Operands x) { return Differs(x[0], x[1]); }},
    {"lt", kPredicate, Predicate<Op::Less>},
    {"le", kPredicate, Predicate<Op::LessOrEqual>},
    {"gt", kPredicate, Predicate<Op::Greater>},
    {"ge", kPredicate, Predicate<Op::GreaterOrEqual>},
    {"logical_and", kLogic, Plain<Op::And>},
    {"logical_or", kLogic, Plain<Op::Or>},
    {"logical_xor", kLogic, Plain<Op::Xor>},
    {"bitwise_and", kBits, Plain<Op::BitwiseAnd>},
    {"bitwise_or", kBits, Plain<Op::BitwiseOr>},
    {"bitwise_xor", kBits, Plain<Op::BitwiseXor>},
};

constexpr Formula kTernary[] = {
    {"where", kKeepsBool | kExactNumbers, Plain<Op::Where>, 0},
    {"clamp", kExactNumbers | kLowBound | kHighBound,
     [](Operands x) {
       return Apply(Op::Min, {Apply(Op::Max, {x[0], x[1]}), x[2]});
     }},
    {"masked_fill", kKeepsBool | kExactNumbers | kFirstType,
     [](Operands x) {
       return Apply(Op::Where, {x[1], x[2], x[0]});
     },
     1},
};

}  // namespace

const Formula* FindFormula(int op) {
  constexpr std::span<const Formula> kTables[] = {kUnary, kBinary, kTernary};
  if (op <= 0 || OperandCount(op) > std::size(kTables)) return nullptr;
  const std::span<const Formula> table = kTables[OperandCount(op) - 1];
  const size_t row = op % 100 - 1;
  return row < table.size() ? &table[row] : nullptr;
}

}  // namespace strida::lazy
