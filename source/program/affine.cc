#include "program/affine.h"

#include <cmath>

namespace strida {
namespace {

bool IsX(const Instruction& instruction) { return instruction.op == MapOp::kInput && instruction.immediate.bits == 0; }

// Adds one more operation, unless the form has no place for it.
bool Extend(Affine& affine, MapOp op, const Instruction& operand) {
  if (operand.op == MapOp::kConstant) {
    if ((op != MapOp::kMul && op != MapOp::kDiv) || !affine.addends.empty()) return false;
    const double number = operand.immediate.real();
    affine.scale = static_cast<float>(op == MapOp::kMul ? affine.scale * number : affine.scale / number);
    return std::isnormal(affine.scale);
  }
  if (operand.op != MapOp::kInput || IsX(operand)) return false;
  const int input = static_cast<int>(operand.immediate.bits);
  if (op == MapOp::kMul && affine.gain == 0 && affine.addends.empty()) {
    affine.gain = input;
    return true;
  }
  if (op != MapOp::kAdd || affine.addends.size() == Affine::kMaxAddends) return false;
  affine.addends.push_back(input);
  return true;
}

}  // namespace

std::optional<Affine> MatchAffine(const MapProgram& program) {
  Affine affine;
  int value = -1;
  for (int i = 0; i < program.size(); ++i) {
    const Instruction& instruction = program.code[i];
    if (instruction.type != DType::kFloat32) return std::nullopt;
    if (value < 0 && IsX(instruction)) value = i;
    if (Arity(instruction.op) == 0) continue;
    const int a = instruction.operands[0];
    const int b = instruction.operands[1];
    const bool follows = a == value || (b == value && instruction.op != MapOp::kDiv);
    if (!follows || !Extend(affine, instruction.op, program.code[a == value ? b : a])) return std::nullopt;
    value = i;
  }
  if (value != program.size() - 1) return std::nullopt;
  return affine;
}

}  // namespace strida
