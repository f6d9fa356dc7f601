// Elementwise operators, reductions and random numbers.

#include "convert/tf/op_import.h"

namespace strida::tf {
namespace {

void Rsqrt(OpImport& op) { op.Yield(op(Op::Reciprocal, {op(Op::Sqrt, {op.Input(0)})})); }

ValueId Squared(OpImport& op, ValueId x) { return op(Op::Mul, {x, x}); }
void Square(OpImport& op) { op.Yield(Squared(op, op.Input(0))); }
void SquaredDifference(OpImport& op) { op.Yield(Squared(op, op(Op::Sub, op.Inputs()))); }

void Erfc(OpImport& op) { op.Yield(op(Op::Sub, {op.Scalar(1), op(Op::Erf, {op.Input(0)})})); }

ValueId Finite(OpImport& op, ValueId x) { return op(Op::Not, {op(Op::Or, {op(Op::IsNaN, {x}), op(Op::IsInf, {x})})}); }
void IsFinite(OpImport& op) { op.Yield(Finite(op, op.Input(0))); }

void CheckNumerics(OpImport& op) {
  const ValueId x = op.Input(0);
  op.Assert(op(Op::ReduceMin, {Finite(op, x)}, {IntAttribute("keepdims", 0)}),
            Format("whether all is finite ({})", op.Text("message")));
  op.Yield(x);
}

template <int kLow, int kHigh>
void Clamp(OpImport& op) {
  op.Yield(op(Op::Clip, {op.Input(0), op.Scalar(kLow), op.Scalar(kHigh)}));
}

void ClipByValue(OpImport& op) { op.Yield(op(Op::Max, {op(Op::Min, {op.Input(0), op.Input(2)}), op.Input(1)})); }

void LeakyRelu(OpImport& op) {
  op.Yield(op(Op::LeakyRelu, {op.Input(0)}, {{"alpha", std::vector{op.Float("alpha", 0.2F)}}}));
}

void Gelu(OpImport& op) {
  op.Yield(op(Op::Gelu, {op.Input(0)}, {{"approximate", op.Flag("approximate") ? "tanh" : "none"}}));
}

void Round(OpImport& op) { op.Yield(IsFloat(op.ResultType()) ? op(Op::Round, {op.Input(0)}) : op.Input(0)); }

void NotEqual(OpImport& op) { op.Yield(op(Op::Not, {op(Op::Equal, op.Inputs())})); }

void TruncateMod(OpImport& op) { op.Yield(op(Op::Mod, op.Inputs(), {IntAttribute("fmod", 1)})); }

void FloorDiv(OpImport& op) {
  const ValueId a = op.Input(0);
  const ValueId b = op.Input(1);
  const ValueId quotient = op(Op::Div, {a, b});
  if (IsFloat(op.ResultType())) return op.Yield(op(Op::Floor, {quotient}));
  // Div truncates, which is one too much where the two remainders differ.
  const ValueId exact = op(Op::Equal, {op(Op::Mod, {a, b}), op(Op::Mod, {a, b}, {IntAttribute("fmod", 1)})});
  op.Yield(op(Op::Where, {exact, quotient, op(Op::Sub, {quotient, op.Scalar(1)})}));
}

template <Op kOp>
void ZeroIfSecondIs(OpImport& op) {
  const ValueId zero = op.Scalar(0);
  op.Yield(op(Op::Where, {op(Op::Equal, {op.Input(1), zero}), zero, op(kOp, op.Inputs())}));
}

// The angle within the first octant, reflected into the point's own. 1 / x tells the sign of a zero.
void Atan2(OpImport& op) {
  const ValueId y = op.Input(0);
  const ValueId x = op.Input(1);
  const ValueId zero = op.Scalar(0);
  const ValueId eighth = op(Op::Atan, {op.Scalar(1)});
  const auto is_negative = [&](ValueId z) { return op(Op::Less, {op(Op::Min, {z, op(Op::Reciprocal, {z})}), zero}); };
  const ValueId height = op(Op::Abs, {y});
  const ValueId width = op(Op::Abs, {x});
  const ValueId ratio =
      op(Op::Where, {op(Op::Equal, {height, width}), op(Op::Sign, {width}), op(Op::Div, {height, width})});
  const ValueId acute = op(Op::Atan, {ratio});
  const ValueId angle =
      op(Op::Where, {is_negative(x), op(Op::Sub, {op(Op::Mul, {eighth, op.Scalar(4)}), acute}), acute});
  op.Yield(op(Op::Where, {is_negative(y), op(Op::Neg, {angle}), angle}));
}

// The distance is clamped to the width of the type.
template <bool kRight>
void Shift(OpImport& op) {
  const ValueId by =
      op(Op::Clip, {op.Input(1), op.Scalar(0), op.Scalar(static_cast<float>(BitsOf(op.ResultType()) - 1))});
  op.Yield(op(Op::BitShift, {op.Input(0), by}, {{"direction", kRight ? "RIGHT" : "LEFT"}}));
}

// A condition with fewer axes lines up with the first ones, not the last.
void Select(OpImport& op) {
  const ValueId condition = op.Input(0);
  const ValueId x = op.Input(1);
  const ValueId aligned = op(Op::Unsqueeze, {condition, CountFrom(op, op.Rank(condition), op.Rank(x))});
  op.Yield(op(Op::Where, {aligned, x, op.Input(2)}));
}

void Bucketize(OpImport& op) {
  const ValueId x = op.Unsqueeze(op.Input(0), -1);
  const DType type = op.TypeOption("T").dtype == DType::kFloat64 ? DType::kFloat64 : DType::kFloat32;
  const ValueId boundaries = op.Cast(op.builder().AddConstant(FloatList(op.Floats("boundaries"))), type);
  const ValueId passed = op(Op::Not, {op(Op::Less, {op.Cast(x, type), boundaries})});
  op.Yield(op(Op::ReduceSum, {op.Cast(passed, DType::kInt32), op.Integers({-1})}, {IntAttribute("keepdims", 0)}));
}

void Dequantize(OpImport& op) { op.Yield(op.Cast(op.Input(0), op.ResultType())); }

// The range is first nudged, so that zero is one of its steps.
ValueId FakeQuantize(OpImport& op, ValueId low, ValueId high) {
  const int64_t bits = op.Int("num_bits", 8);
  if (bits < 2 || bits > 16) op.Fail(InvalidModel("num_bits is {}, but must be from 2 to 16", bits));
  const ValueId first = op.Scalar(op.Flag("narrow_range") ? 1 : 0);
  const ValueId last = op.Scalar(op.ok() ? static_cast<float>((1 << bits) - 1) : 0);
  const auto round = [&](ValueId x) { return op(Op::Floor, {op(Op::Add, {x, op.Scalar(0.5F)})}); };
  const auto clamp = [&](ValueId x, ValueId from, ValueId to) { return op(Op::Min, {op(Op::Max, {x, from}), to}); };
  const ValueId steps = op(Op::Sub, {last, first});
  const ValueId width = op(Op::Sub, {high, low});
  const ValueId scale = op(Op::Div, {width, steps});
  const ValueId zero = round(clamp(op(Op::Sub, {first, op(Op::Div, {low, scale})}), first, last));
  const ValueId start = op(Op::Mul, {op(Op::Sub, {first, zero}), scale});
  const ValueId end = op(Op::Mul, {op(Op::Sub, {last, zero}), scale});
  const ValueId offset = op(Op::Sub, {clamp(op.Input(0), start, end), start});
  const ValueId y =
      op(Op::Add, {op(Op::Mul, {round(op(Op::Mul, {offset, op(Op::Div, {steps, width})})), scale}), start});
  return op(Op::Where, {op(Op::Equal, {width, op.Scalar(0)}), op.Scalar(0), y});
}

void FakeQuantByAttributes(OpImport& op) {
  op.Yield(FakeQuantize(op, op.Scalar(op.Float("min", -6)), op.Scalar(op.Float("max", 6))));
}
void FakeQuantByInputs(OpImport& op) { op.Yield(FakeQuantize(op, op.Input(1), op.Input(2))); }

void Bitcast(OpImport& op) {
  const DType to = op.ResultType("type");
  if (BitsOf(op.TypeOption("T").dtype) != BitsOf(to)) return op.Refuse("between types of different sizes");
  op.YieldStored({.id = op(Op::BitCast, {op.Stored(0)}, {IntAttribute("to", static_cast<int>(to))})});
}

// TFLite's converter may name an axis twice.
template <Op kOp>
void Reduce(OpImport& op) {
  const std::optional<std::vector<int64_t>> known = op.PeekIntegers(1);
  std::set<int64_t> distinct;
  for (const int64_t axis : known.value_or(std::vector<int64_t>()))
    distinct.insert(axis < 0 ? axis + op.KnownRank(0).value_or(0) : axis);
  const ValueId axes = known ? op.Integers({distinct.begin(), distinct.end()}) : op.Input(1);
  op.Yield(op(kOp, {op.Input(0), axes},
              {IntAttribute("keepdims", op.Int("keep_dims")), IntAttribute("noop_with_empty_axes", 1)}));
}

template <Op kOp>
void Search(OpImport& op) {
  ValueId x = op.Input(0);
  if (op.TypeOption("T").dtype == DType::kBool) x = op.Cast(x, DType::kUint8);
  const ValueId index =
      op(kOp, {x}, {IntAttribute("axis", op.ConstantInteger(1, "axis")), IntAttribute("keepdims", 0)});
  op.Yield(op.Cast(index, op.ResultType("output_type", DType::kInt64)));
}

template <Op kOp>
void Running(OpImport& op) {
  op.Yield(op(kOp, op.Inputs(),
              {IntAttribute("exclusive", op.Int("exclusive")), IntAttribute("reverse", op.Int("reverse"))}));
}

// Strida's seed is a float32, which holds 24 bits.
std::vector<Attribute> Seed(OpImport& op) {
  const auto first = static_cast<uint64_t>(op.Int("seed"));
  const auto second = static_cast<uint64_t>(op.Int("seed2"));
  if (first == 0 && second == 0) return {};
  return {{"seed", std::vector{static_cast<float>((first * 8191 + second) % 16777213)}}};
}

template <Op kOp>
void Random(OpImport& op) {
  op.Yield(op.Cast(op(kOp, {op.Input(0)}, Seed(op)), op.ResultType("dtype")));
}

void Multinomial(OpImport& op) {
  const ValueId count = op.Reshape(op.Input64(1), op.Integers({}));
  op.Yield(op.Cast(op.DrawClasses(op.Input(0), count, Seed(op)), op.ResultType("output_dtype", DType::kInt64)));
}

constexpr Rule kRules[] = {
    {"Abs ABS", Direct<Op::Abs>},
    {"Neg NEG", Direct<Op::Neg>},
    {"Sign SIGN", Direct<Op::Sign>},
    {"Floor FLOOR", Direct<Op::Floor>},
    {"Ceil CEIL", Direct<Op::Ceil>},
    {"Round Rint ROUND", Round},
    {"Reciprocal Inv", Direct<Op::Reciprocal>},
    {"Sqrt SQRT", Direct<Op::Sqrt>},
    {"Rsqrt RSQRT", Rsqrt},
    {"Square SQUARE", Square},
    {"Exp EXP", Direct<Op::Exp>},
    {"Expm1", Direct<Op::Expm1>},
    {"Log LOG", Direct<Op::Log>},
    {"Log1p", Direct<Op::Log1p>},
    {"Sin SIN", Direct<Op::Sin>},
    {"Cos COS", Direct<Op::Cos>},
    {"Tan", Direct<Op::Tan>},
    {"Asin", Direct<Op::Asin>},
    {"Acos", Direct<Op::Acos>},
    {"Atan", Direct<Op::Atan>},
    {"Sinh", Direct<Op::Sinh>},
    {"Cosh", Direct<Op::Cosh>},
    {"Tanh TANH", Direct<Op::Tanh>},
    {"Asinh", Direct<Op::Asinh>},
    {"Acosh", Direct<Op::Acosh>},
    {"Atanh", Direct<Op::Atanh>},
    {"Erf", Direct<Op::Erf>},
    {"Erfc", Erfc},
    {"IsNan", Direct<Op::IsNaN>},
    {"IsInf", Direct<Op::IsInf>},
    {"IsFinite", IsFinite},
    {"CheckNumerics", CheckNumerics},
    {"LogicalNot LOGICAL_NOT", Direct<Op::Not>},
    {"Invert", Direct<Op::BitwiseNot>},

    {"Relu RELU", Direct<Op::Relu>},
    {"Relu6 RELU6", Clamp<0, 6>},
    {"RELU_N1_TO_1", Clamp<-1, 1>},
    {"RELU_0_TO_1", Clamp<0, 1>},
    {"LeakyRelu LEAKY_RELU", LeakyRelu},
    {"PRELU", Direct<Op::PRelu>},
    {"Elu ELU", Direct<Op::Elu>},
    {"Selu", Direct<Op::Selu>},
    {"GELU", Gelu},
    {"Sigmoid LOGISTIC", Direct<Op::Sigmoid>},
    {"HARD_SWISH", Direct<Op::HardSwish>},
    {"Softplus", Direct<Op::Softplus>},
    {"Softsign", Direct<Op::Softsign>},

    {"Add AddV2 ADD", Direct<Op::Add>},
    {"AddN ADD_N", Direct<Op::Sum>},
    {"Sub SUB", Direct<Op::Sub>},
    {"Mul MUL", Direct<Op::Mul>},
    {"Div RealDiv DIV", Direct<Op::Div>},
    {"FloorDiv FLOOR_DIV", FloorDiv},
    {"FloorMod FLOOR_MOD", Direct<Op::Mod>},
    {"Mod TruncateMod", TruncateMod},
    {"DivNoNan", ZeroIfSecondIs<Op::Div>},
    {"MulNoNan", ZeroIfSecondIs<Op::Mul>},
    {"Pow POW", Direct<Op::Pow>},
    {"SquaredDifference SQUARED_DIFFERENCE", SquaredDifference},
    {"Atan2 ATAN2", Atan2},
    {"Minimum MINIMUM", Direct<Op::Min>},
    {"Maximum MAXIMUM", Direct<Op::Max>},
    {"ClipByValue", ClipByValue},
    {"Equal EQUAL", Direct<Op::Equal>, "incompatible_shape_error"},
    {"NotEqual NOT_EQUAL", NotEqual, "incompatible_shape_error"},
    {"Less LESS", Direct<Op::Less>},
    {"LessEqual LESS_EQUAL", Direct<Op::LessOrEqual>},
    {"Greater GREATER", Direct<Op::Greater>},
    {"GreaterEqual GREATER_EQUAL", Direct<Op::GreaterOrEqual>},
    {"LogicalAnd LOGICAL_AND", Direct<Op::And>},
    {"LogicalOr LOGICAL_OR", Direct<Op::Or>},
    {"BitwiseAnd", Direct<Op::BitwiseAnd>},
    {"BitwiseOr", Direct<Op::BitwiseOr>},
    {"BitwiseXor BITWISE_XOR", Direct<Op::BitwiseXor>},
    {"LeftShift", Shift<false>},
    {"RightShift RIGHT_SHIFT", Shift<true>},
    {"Select SELECT", Select},
    {"SelectV2 SELECT_V2", Direct<Op::Where>},
    {"Bucketize BUCKETIZE", Bucketize},

    {"QUANTIZE", Direct<Op::Identity>},
    {"DEQUANTIZE", Dequantize},
    {"FakeQuantWithMinMaxArgs FAKE_QUANT", FakeQuantByAttributes},
    {"FakeQuantWithMinMaxVars FakeQuantWithMinMaxVarsPerChannel", FakeQuantByInputs},
    {"Bitcast BITCAST", Bitcast},

    {"Sum SUM", Reduce<Op::ReduceSum>},
    {"Mean MEAN", Reduce<Op::ReduceMean>},
    {"Prod REDUCE_PROD", Reduce<Op::ReduceProd>},
    {"Min All REDUCE_MIN REDUCE_ALL", Reduce<Op::ReduceMin>},
    {"Max Any REDUCE_MAX REDUCE_ANY", Reduce<Op::ReduceMax>},
    {"ArgMin ARG_MIN", Search<Op::ArgMin>},
    {"ArgMax ARG_MAX", Search<Op::ArgMax>},
    {"Cumsum CUMSUM", Running<Op::CumSum>},
    {"Cumprod", Running<Op::CumProd>},

    {"RandomUniform RANDOM_UNIFORM", Random<Op::RandomUniform>},
    {"RandomStandardNormal RANDOM_STANDARD_NORMAL", Random<Op::RandomNormal>},
    {"Multinomial MULTINOMIAL", Multinomial},
};

}  // namespace

std::span<const Rule> ArithmeticRules() { return kRules; }

}  // namespace strida::tf
