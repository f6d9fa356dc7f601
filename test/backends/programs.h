#pragma once

#include "problem.h"

namespace strida::test {

// Writes a MapProgram. Each call returns the number of an instruction.
class ProgramBuilder {
 public:
  // The next input.
  int Input(DType type);
  int Constant(DType type, double value);
  int Apply(MapOp op, int a, int b = 0, int c = 0);
  // With a constant as the second operand.
  int ApplyConstant(MapOp op, int a, double b);
  int Cast(int a, DType type);

  DType type(int instruction) const { return program_.code[instruction].type; }
  const MapProgram& program() const { return program_; }
  const std::vector<DType>& input_types() const { return input_types_; }

 private:
  MapProgram program_;
  std::vector<DType> input_types_;
};

// Whether a program may apply an operation to operands of a type.
bool IsValid(MapOp op, DType type);

// Adds about that many random operations, each of which uses the result of the one before.
void AppendRandomChain(ProgramBuilder& builder, int length, bool casts, Random& random);

// Adds one of the activations that follow a layer in real models, or nothing.
void AppendActivation(ProgramBuilder& builder, Random& random);

}  // namespace strida::test
