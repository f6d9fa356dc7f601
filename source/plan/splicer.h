#pragma once

#include <algorithm>
#include <vector>

#include "program/program.h"

namespace strida {

// Assembles one map program from others, with one input for each distinct value.
class Splicer {
 public:
  // An epilogue's input 0 is its primitive's result, which has no value: a null one stands for it.
  explicit Splicer(std::vector<Value> inputs = {}) : inputs_(std::move(inputs)) {}

  int Input(Value value, DType type) {
    const int64_t number = std::find(inputs_.begin(), inputs_.end(), value) - inputs_.begin();
    if (number == std::ssize(inputs_)) inputs_.push_back(value);
    return program_.Add({.op = MapOp::kInput, .type = type, .immediate = {number}});
  }
  int Constant(DType type, Scalar value) {
    return program_.Add({.op = MapOp::kConstant, .type = type, .immediate = value});
  }

  // Appends a program whose input k is the instruction read(k, type), and returns the instruction of its result.
  template <typename Read>
  int Append(const MapProgram& program, const Read& read) {
    SmallVector<int, MapProgram::kMaxInstructions> moved;
    for (Instruction instruction : program.code) {
      for (int k = 0; k < Arity(instruction.op); ++k) instruction.operands[k] = moved[instruction.operands[k]];
      moved.push_back(instruction.op == MapOp::kInput ? read(instruction.immediate.bits, instruction.type)
                                                      : program_.Add(instruction));
    }
    return moved.back();
  }

  // The program up to `result`.
  MapProgram Finish(int result) {
    program_.code.resize(result + 1);
    return std::move(program_);
  }
  const std::vector<Value>& inputs() const { return inputs_; }

 private:
  MapProgram program_;
  std::vector<Value> inputs_;
};

}  // namespace strida
