#include "program/map_program.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/format.h"

namespace strida {
namespace {

using enum MapOp;

double EvaluateReal(MapOp op, double a, double b) {
  // clang-format off
  switch (op) {
    case kNeg: return -a;
    case kAbs: return std::abs(a);
    case kSign: return a == 0 || std::isnan(a) ? a : std::copysign(1.0, a);
    case kFloor: return std::floor(a);
    case kCeil: return std::ceil(a);
    case kRound: return std::nearbyint(a);
    case kSqrt: return std::sqrt(a);
    case kExp: return std::exp(a);
    case kExpm1: return std::expm1(a);
    case kLog: return std::log(a);
    case kLog1p: return std::log1p(a);
    case kSin: return std::sin(a);
    case kCos: return std::cos(a);
    case kTan: return std::tan(a);
    case kTanh: return std::tanh(a);
    case kSigmoid: return 1 / (1 + std::exp(-a));
    case kErf: return std::erf(a);
    case kAdd: return a + b;
    case kSub: return a - b;
    case kMul: return a * b;
    case kDiv: return a / b;
    case kRem: return std::fmod(a, b);
    case kMod: {
      const double rest = std::fmod(a, b);
      if (rest == 0) return std::copysign(0.0, b);
      return (rest < 0) != (b < 0) ? rest + b : rest;
    }
    case kPow: return std::pow(a, b);
    case kMin: return a < b || std::isnan(a) ? a : b;
    case kMax: return a > b || std::isnan(a) ? a : b;
    default: return a;
  }
  // clang-format on
}

template <typename T>
uint64_t Power(T base, T exponent) {
  // A negative power truncates to 0, except of 1 and -1.
  if (std::cmp_less(exponent, 0) && base != 1 && base != static_cast<T>(-1)) return 0;
  uint64_t result = 1;
  auto square = static_cast<uint64_t>(base);
  for (auto bits = static_cast<uint64_t>(exponent); bits != 0; bits >>= 1, square *= square) {
    if ((bits & 1) != 0) result *= square;
  }
  return result;
}

// T is int64_t or uint64_t. What could overflow is done unsigned.
template <typename T>
uint64_t EvaluateInteger(MapOp op, T a, T b) {
  const auto x = static_cast<uint64_t>(a);
  const auto y = static_cast<uint64_t>(b);
  const bool negative = std::cmp_less(a, 0);
  const bool by_minus_one = std::cmp_equal(b, -1);
  // clang-format off
  switch (op) {
    case kNeg: return -x;
    case kAbs: return negative ? -x : x;
    case kSign: return negative ? UINT64_MAX : std::min<uint64_t>(x, 1);
    case kAdd: return x + y;
    case kSub: return x - y;
    case kMul: return x * y;
    case kDiv: return b == 0 || by_minus_one ? x * y : a / b;
    case kRem:
    case kMod: {
      const T rest = b == 0 || by_minus_one ? 0 : a % b;
      return op == kMod && rest != 0 && negative != std::cmp_less(b, 0) ? rest + b : rest;
    }
    case kPow: return Power(a, b);
    case kMin: return std::min(a, b);
    case kMax: return std::max(a, b);
    case kAnd: return x & y;
    case kOr: return x | y;
    case kXor: return x ^ y;
    default: return x;
  }
  // clang-format on
}

template <typename T>
Scalar Compare(MapOp op, T a, T b) {
  const bool holds = (op != kEqual && a < b) || (op != kLess && a == b);
  return {holds ? 1 : 0};
}

template <typename T>
Scalar EvaluateAs(MapOp op, DType type, T a, T b) {
  if (IsComparison(op)) return Compare(op, a, b);
  if constexpr (std::is_floating_point_v<T>) {
    return Scalar::Of(type, EvaluateReal(op, a, b));
  } else {
    return Cast(DType::kInt64, type, {static_cast<int64_t>(EvaluateInteger(op, a, b))});
  }
}

}  // namespace

std::string_view ToString(MapOp op) {
  constexpr std::string_view kNames[] = {
      "input", "constant", "cast", "neg", "abs", "sign", "floor",   "ceil", "round", "sqrt", "exp",        "expm1",
      "log",   "log1p",    "sin",  "cos", "tan", "tanh", "sigmoid", "erf",  "add",   "sub",  "mul",        "div",
      "rem",   "mod",      "pow",  "min", "max", "and",  "or",      "xor",  "equal", "less", "less_equal", "select"};
  static_assert(std::size(kNames) == static_cast<size_t>(kSelect) + 1);
  return kNames[static_cast<int>(op)];
}

int MapProgram::Add(const Instruction& instruction) {
  const auto number = static_cast<int>(std::find(code.begin(), code.end(), instruction) - code.begin());
  if (empty()) code.reserve(8);
  if (number == size()) code.push_back(instruction);
  return number;
}

Scalar Evaluate(MapOp op, DType type, Scalar a, Scalar b) {
  if (IsFloat(type)) return EvaluateAs(op, type, a.real(), b.real());
  if (type == DType::kUint64) return EvaluateAs(op, type, static_cast<uint64_t>(a.bits), static_cast<uint64_t>(b.bits));
  return EvaluateAs(op, type, a.bits, b.bits);
}

Scalar Evaluate(const MapProgram& program, std::span<const Scalar> inputs) {
  std::array<Scalar, MapProgram::kMaxInstructions> results;
  for (int i = 0; i < program.size(); ++i) {
    const Instruction& instruction = program.code[i];
    const auto [a, b, c] = instruction.operands;
    if (instruction.op == kInput) {
      results[i] = inputs[instruction.immediate.bits];
    } else if (instruction.op == kConstant) {
      results[i] = instruction.immediate;
    } else if (instruction.op == kCast) {
      results[i] = Cast(program.code[a].type, instruction.type, results[a]);
    } else if (instruction.op == kSelect) {
      results[i] = results[results[a].bits != 0 ? b : c];
    } else {
      results[i] = Evaluate(instruction.op, program.code[a].type, results[a], results[b]);
    }
  }
  return results[program.size() - 1];
}

bool IsPlain(const MapProgram& program) {
  return std::ranges::all_of(program.code, [](const Instruction& instruction) {
    return instruction.type == DType::kFloat32 || instruction.type == DType::kBool;
  });
}

std::string ToString(const MapProgram& program) {
  std::vector<MapOp> ops;
  for (const Instruction& instruction : program.code) {
    if (Arity(instruction.op) > 0) ops.push_back(instruction.op);
  }
  return Join(ops, " ");
}

}  // namespace strida
