#pragma once

#include <array>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "program/scalar.h"

namespace strida {

// Operands share one type, which is also the result's, except where noted. Integers wrap.
enum class MapOp : uint8_t {
  kInput,     // Input number `immediate`.
  kConstant,  // `immediate`.
  // One operand.
  kCast,  // From any type to any.
  kNeg,
  kAbs,
  kSign,
  kFloor,  // From here to kErf: floats only.
  kCeil,
  kRound,  // Ties go to even.
  kSqrt,
  kExp,
  kExpm1,
  kLog,
  kLog1p,
  kSin,
  kCos,
  kTan,
  kTanh,
  kSigmoid,
  kErf,
  // Two operands.
  kAdd,
  kSub,
  kMul,
  kDiv,  // Integers truncate. An integer divided by zero gives 0, here and in the next two.
  kRem,  // With the dividend's sign.
  kMod,  // With the divisor's sign.
  kPow,
  kMin,  // Both give NaN if either operand is NaN.
  kMax,
  kAnd,  // These three are bitwise, on integers and bool.
  kOr,
  kXor,
  kEqual,  // These three give bool.
  kLess,
  kLessEqual,
  // Three operands.
  kSelect,  // bool ? second : third.
};

constexpr int Arity(MapOp op) {
  if (op == MapOp::kSelect) return 3;
  return static_cast<int>(op >= MapOp::kCast) + static_cast<int>(op >= MapOp::kAdd);
}
constexpr bool IsComparison(MapOp op) { return op >= MapOp::kEqual && op <= MapOp::kLessEqual; }

std::string_view ToString(MapOp op);

struct Instruction {
  MapOp op;
  DType type;                     // Of the result.
  std::array<int, 3> operands{};  // Earlier instructions.
  Scalar immediate;

  friend bool operator==(const Instruction&, const Instruction&) = default;
};

// An elementwise function as straight-line code. Its result is that of the last instruction.
struct MapProgram {
  static constexpr int kMaxInstructions = 48;
  static constexpr int kMaxInputs = 8;

  std::vector<Instruction> code;

  bool empty() const { return code.empty(); }
  int size() const { return static_cast<int>(code.size()); }
  // Adds an instruction, unless an equal one exists, and returns its number.
  int Add(const Instruction& instruction);
};

// What a program means, one element at a time. Each instruction rounds or wraps to its type.
Scalar Evaluate(const MapProgram& program, std::span<const Scalar> inputs);
// One operation other than kInput, kConstant, kCast and kSelect, on operands of `type`.
Scalar Evaluate(MapOp op, DType type, Scalar a, Scalar b = {});

// Whether it has only float32 and bool values, as an empty one does.
bool IsPlain(const MapProgram& program);

// The operations in order, such as "add max".
std::string ToString(const MapProgram& program);

}  // namespace strida
