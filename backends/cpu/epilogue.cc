#include "cpu/epilogue.h"

#include <cmath>

#include "cpu/trail.h"

namespace strida::cpu {
Status Epilogue::PrepareWithSink(Context& context, const Step& step, int column_axis, Addends addends) {
  Trail trail(*EpilogueOf(step.primitive));
  for (int* addend : {&bias_, &residual_}) {
    trail.Take(MapOp::kAdd, [&](const Instruction& other) {
      if (other.op != MapOp::kInput || other.immediate.bits == 0) return false;
      const Layout& layout = step.inputs[OwnInputCount(step.primitive) + other.immediate.bits - 1].layout;
      if (layout.strides[column_axis] != 1) return false;
      if (addends == kBiasOnly && (addend != &bias_ || !MovesOnlyAlong(layout, column_axis, step.varies))) return false;
      *addend = static_cast<int>(other.immediate.bits);
      return true;
    });
  }
  clamps_ = trail.TakeConstant(MapOp::kMax, low_);
  clamps_ |= trail.TakeConstant(MapOp::kMin, high_);
  return Compile(context, step, trail.Rest());
}

Status Epilogue::Prepare(Context& context, const Step& step) {
  return Compile(context, step, *EpilogueOf(step.primitive));
}

Status Epilogue::Compile(Context& context, const Step& step, MapProgram program) {
  if (program.empty()) return {};
  element_bytes_ = {sizeof(float)};
  for (size_t i = OwnInputCount(step.primitive); i < step.inputs.size(); ++i) {
    element_bytes_.push_back(SizeOf(step.inputs[i].type));
  }
  STRIDA_ASSIGN(rest_, TileProgram::Compile(context, std::move(program)));
  return {};
}

Sink Epilogue::MakeSink(const Rows& rows, int64_t column) const {
  const auto addend = [&](int input) {
    return input == 0 ? FloatRows()
                      : FloatRows{Floats(rows.matrices[input].data) + column, rows.matrices[input].row_stride};
  };
  return {.output = rows.output() + column,
          .output_stride = rows.output_stride(),
          .start = addend(bias_),
          .addend = addend(residual_),
          .clamps = clamps_,
          .low = low_,
          .high = high_};
}

void Epilogue::Finish(const Rows& rows, int64_t row_count, int64_t column, int64_t columns, int thread) const {
  if (!rest_) return;
  std::array<Strided, MapProgram::kMaxInputs + 1> block;
  bool contiguous = true;
  for (int k = 0; k < element_bytes_.size(); ++k) {
    block[k] = rows.matrices[k];
    block[k].data += column * block[k].column_stride * element_bytes_[k];
    if (rest_->Reads(k) || k == 0) contiguous &= block[k].row_stride == block[k].column_stride * columns;
  }
  rest_->Run(block.data(), block[0], contiguous ? 1 : row_count, contiguous ? row_count * columns : columns, thread);
}

}  // namespace strida::cpu
