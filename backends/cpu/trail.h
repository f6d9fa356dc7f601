#pragma once

#include <cmath>

#include "core/layout.h"
#include "program/map_program.h"

namespace strida::cpu {

// Follows the primitive's result through an epilogue for as long as each value has only one use. A copy is a place to
// come back to.
class Trail {
 public:
  explicit Trail(const MapProgram& program) : program_(&program) {
    for (int i = 0; i < program.size(); ++i) {
      if (program.code[i].op != MapOp::kInput || program.code[i].immediate.bits != 0) continue;
      const bool read_twice = value_ >= 0;
      Reach(i);
      if (read_twice) user_ = -1;
    }
  }

  // If the next link is `op` with an operand that `accept` likes, moves past it. A subtraction must be of that operand.
  template <typename Accept>
  bool Take(MapOp op, const Accept& accept) {
    if (user_ < 0 || program_->code[user_].op != op) return false;
    const auto& operands = program_->code[user_].operands;
    const bool is_first = operands[0] == value_;
    if ((op == MapOp::kSub && !is_first) || !accept(program_->code[operands[is_first ? 1 : 0]])) return false;
    Reach(user_);
    return true;
  }

  // The same for an operation of one operand, with a result of this type.
  bool Take(MapOp op, DType type) {
    if (user_ < 0 || program_->code[user_].op != op || program_->code[user_].type != type) return false;
    Reach(user_);
    return true;
  }

  // The same for a float32 constant that is not NaN, which it stores.
  bool TakeConstant(MapOp op, float& number) {
    return Take(op, [&](const Instruction& other) {
      if (other.op != MapOp::kConstant || std::isnan(other.immediate.real())) return false;
      number = static_cast<float>(other.immediate.real());
      return true;
    });
  }

  bool at_end() const { return value_ == program_->size() - 1; }

  // The program that remains, with the value reached as its input 0.
  MapProgram Rest() const {
    if (at_end()) return {};
    MapProgram rest = *program_;
    if (value_ >= 0) rest.code[value_] = {.op = MapOp::kInput, .type = rest.code[value_].type};
    return rest;
  }

 private:
  void Reach(int value) {
    value_ = value;
    int uses = 0;
    for (int i = value + 1; i < program_->size(); ++i) {
      const Instruction& instruction = program_->code[i];
      for (int k = 0; k < Arity(instruction.op); ++k) {
        if (instruction.operands[k] != value) continue;
        ++uses;
        user_ = i;
      }
    }
    if (uses != 1) user_ = -1;
  }

  const MapProgram* program_;
  int value_ = -1;
  int user_ = -1;
};

inline bool MovesOnlyAlong(const Layout& layout, int axis, bool varies) {
  for (int a = 0; a < layout.rank(); ++a) {
    if (a != axis && layout.strides[a] != 0 && (varies || layout.sizes[a] != 1)) return false;
  }
  return true;
}

}  // namespace strida::cpu
