#include "cpu/epilogue.h"

#include <cmath>

namespace strida::cpu {
namespace {

// Follows the primitive's result through a program for as long as each value has only one use.
class Trail {
 public:
  explicit Trail(const MapProgram& program) : program_(program) {
    for (int i = 0; i < program.size(); ++i) {
      if (program.code[i].op != MapOp::kInput || program.code[i].immediate.bits != 0) continue;
      const bool read_twice = value_ >= 0;
      Reach(i);
      if (read_twice) user_ = -1;
    }
  }

  // If the next link is `op` with an operand that `accept` likes, moves past it.
  template <typename Accept>
  void Take(MapOp op, const Accept& accept) {
    if (user_ < 0 || program_.code[user_].op != op) return;
    const auto& operands = program_.code[user_].operands;
    if (accept(program_.code[operands[operands[0] == value_ ? 1 : 0]])) Reach(user_);
  }

  // The program that remains, with the value reached as its input 0.
  MapProgram Rest() const {
    if (value_ == program_.size() - 1) return {};
    MapProgram rest = program_;
    if (value_ >= 0) rest.code[value_] = {.op = MapOp::kInput, .type = DType::kFloat32};
    return rest;
  }

 private:
  void Reach(int value) {
    value_ = value;
    int uses = 0;
    for (int i = value + 1; i < program_.size(); ++i) {
      const Instruction& instruction = program_.code[i];
      for (int k = 0; k < Arity(instruction.op); ++k) {
        if (instruction.operands[k] != value) continue;
        ++uses;
        user_ = i;
      }
    }
    if (uses != 1) user_ = -1;
  }

  const MapProgram& program_;
  int value_ = -1;
  int user_ = -1;
};

bool MovesOnlyAlong(const Layout& layout, int axis, bool varies) {
  for (int a = 0; a < layout.rank(); ++a) {
    if (a != axis && layout.strides[a] != 0 && (varies || layout.sizes[a] != 1)) return false;
  }
  return true;
}

}  // namespace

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
  const auto bound = [&](float& limit) {
    return [this, &limit](const Instruction& other) {
      if (other.op != MapOp::kConstant || std::isnan(other.immediate.real())) return false;
      limit = static_cast<float>(other.immediate.real());
      clamps_ = true;
      return true;
    };
  };
  trail.Take(MapOp::kMax, bound(low_));
  trail.Take(MapOp::kMin, bound(high_));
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
