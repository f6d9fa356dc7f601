#include "programs.h"

#include <numbers>

namespace strida::test {
namespace {

using enum MapOp;

int Last(const ProgramBuilder& builder) { return builder.program().size() - 1; }

// A new input, a constant or an earlier result, of the same type as `value`.
int RandomOperand(ProgramBuilder& builder, int value, Random& random) {
  const DType type = builder.type(value);
  if (builder.input_types().size() < MapProgram::kMaxInputs && random.Chance(0.4)) return builder.Input(type);
  const int earlier = random.Int(0, value);
  if (builder.type(earlier) == type && random.Chance(0.6)) return earlier;
  return builder.Constant(type, random.Real(-1, 1) * (IsFloat(type) ? 1 : 9));
}

// Float operations here are smooth, so that the error of a long chain stays bounded.
MapOp RandomOperation(DType type, Random& random) {
  if (IsFloat(type)) return random.OneOf({kNeg, kAbs, kTanh, kSigmoid, kErf, kAdd, kAdd, kSub, kMul, kMul, kMin, kMax});
  return random.OneOf({kNeg, kAbs, kAdd, kAdd, kSub, kMul, kDiv, kRem, kMod, kMin, kMax, kAnd, kOr, kXor});
}

void AppendRandomOperation(ProgramBuilder& builder, bool casts, Random& random) {
  const int value = Last(builder);
  const DType type = builder.type(value);
  if (casts && random.Chance(0.2)) {
    // An inexact float has no one right integer.
    const DType to = IsFloat(type) ? random.OneOf({DType::kFloat32, DType::kFloat64})
                                   : random.OneOf({DType::kInt8, DType::kUint16, DType::kInt64, DType::kFloat32});
    if (to != type) builder.Cast(value, to);
  } else if (type != DType::kFloat16 && random.Chance(0.1)) {
    const MapOp comparison = random.OneOf({kLess, kLessEqual});
    const int condition = builder.ApplyConstant(comparison, value, random.Real(-1, 1));
    builder.Apply(kSelect, condition, value, RandomOperand(builder, value, random));
  } else if (const MapOp op = RandomOperation(type, random); Arity(op) == 1) {
    builder.Apply(op, value);
  } else if (const int other = RandomOperand(builder, value, random); random.Chance(0.5)) {
    builder.Apply(op, value, other);
  } else {
    builder.Apply(op, other, value);
  }
}

}  // namespace

int ProgramBuilder::Input(DType type) {
  input_types_.push_back(type);
  return program_.Add({.op = kInput, .type = type, .immediate = {std::ssize(input_types_) - 1}});
}

int ProgramBuilder::Constant(DType type, double value) {
  return program_.Add({.op = kConstant, .type = type, .immediate = Scalar::Of(type, value)});
}

int ProgramBuilder::Apply(MapOp op, int a, int b, int c) {
  return program_.Add({op, IsComparison(op) ? DType::kBool : type(op == kSelect ? b : a), {a, b, c}});
}

int ProgramBuilder::ApplyConstant(MapOp op, int a, double b) { return Apply(op, a, Constant(type(a), b)); }

int ProgramBuilder::Cast(int a, DType type) { return program_.Add({kCast, type, {a}}); }

bool IsValid(MapOp op, DType type) {
  if (op >= kFloor && op <= kErf) return IsFloat(type);
  if (op >= kAnd && op <= kXor) return !IsFloat(type);
  return type != DType::kBool || op == kMin || op == kMax || op >= kEqual;
}

void AppendRandomChain(ProgramBuilder& builder, int length, bool casts, Random& random) {
  constexpr int kLongestOperation = 4;
  for (int i = 0; i < length && builder.program().size() + kLongestOperation <= MapProgram::kMaxInstructions; ++i) {
    AppendRandomOperation(builder, casts, random);
  }
}

void AppendActivation(ProgramBuilder& builder, Random& random) {
  const int x = Last(builder);
  const auto clamp = [&](int value, double high) {
    return builder.ApplyConstant(kMin, builder.ApplyConstant(kMax, value, 0), high);
  };
  switch (random.Int(0, 6)) {
    case 0:  // ReLU.
      builder.ApplyConstant(kMax, x, 0);
      break;
    case 1:
      clamp(x, random.OneOf({0.5, 6.0}));
      break;
    case 2:  // SiLU.
      builder.Apply(kMul, x, builder.Apply(kSigmoid, x));
      break;
    case 3:  // Hard swish.
      builder.Apply(kMul, x, clamp(builder.ApplyConstant(kAdd, builder.ApplyConstant(kMul, x, 1.0 / 6), 0.5), 1));
      break;
    case 4: {  // GELU.
      const int erf = builder.Apply(kErf, builder.ApplyConstant(kDiv, x, std::numbers::sqrt2));
      builder.ApplyConstant(kMul, builder.Apply(kMul, x, builder.ApplyConstant(kAdd, erf, 1)), 0.5);
      break;
    }
    default:
      break;
  }
}

}  // namespace strida::test
