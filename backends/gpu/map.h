#pragma once

#include <array>

#include "gpu/encoder.h"

// Map programs on the device. One of floats and bools alone is compiled into its shader, and any other is interpreted.
namespace strida::gpu {

// The epilogue of a step whose kernel is being launched.
class Epilogue {
 public:
  // The step's inputs from `first_input` on are the program's, and the kernel's columns are this axis of them.
  Epilogue(Encoder& encoder, const Step& step, const MapProgram& program, int first_input, int column_axis);

  const Pipeline* Find(std::string_view shader) { return encoder_.Find(shader, fused_); }
  // Adds an operand of the kernel's own that has no fixed binding. Describe may move it.
  Sheet& Add(const Sheet& operand) { return sheets_[count_++] = operand; }
  // It follows the calls of Launch::Bind.
  ProgramParams Describe(Launch& launch);

 private:
  Encoder& encoder_;
  const MapProgram& fused_;
  std::array<Sheet, MapProgram::kMaxInputs + 1> sheets_;
  size_t inputs_ = 0;
  size_t count_ = 0;
};

// An epilogue that is not plain is a second pass over the output. For any other step this does nothing.
void EncodeEpiloguePass(Encoder& encoder, const Step& step);

}  // namespace strida::gpu
