#include "cpu/integer_epilogue.h"

#include <algorithm>

#include "cpu/trail.h"

namespace strida::cpu {
namespace {

using enum MapOp;

// Null unless the instruction reads one of the epilogue's further inputs.
const Layout* LayoutOf(const Instruction& instruction, const Step& step) {
  if (instruction.op != kInput || instruction.immediate.bits == 0) return nullptr;
  return &step.inputs[OwnInputCount(step.primitive) + instruction.immediate.bits - 1].layout;
}

void TakeClamp(Trail& trail, Bounds& bounds) {
  trail.TakeConstant(kMax, bounds.low);
  trail.TakeConstant(kMin, bounds.high);
}

// Moves past uint8(clamp(round(v) + zero, 0, 255)), and narrows the bounds on v to match. Otherwise it changes nothing.
bool TakeBytes(Trail& trail, Bounds& bounds, int32_t& zero) {
  Trail ahead = trail;
  float origin = 0;
  Bounds codes;
  if (!ahead.Take(kRound, DType::kFloat32) || !ahead.TakeConstant(kAdd, origin)) return false;
  TakeClamp(ahead, codes);
  const bool is_code = origin >= 0 && origin <= 255 && origin == std::floor(origin);
  if (!is_code || codes.low != 0 || codes.high != 255 || !ahead.Take(kCast, DType::kUint8)) return false;
  trail = ahead;
  zero = static_cast<int32_t>(origin);
  bounds.high = std::clamp(bounds.high, -origin, 255 - origin);
  bounds.low = std::clamp(bounds.low, -origin, bounds.high);
  return true;
}

// Moves past (float(code) - zero) * scale, or else is of no further use.
bool TakeDecoding(Trail& trail, int32_t zero, float& scale) {
  float origin = 0;
  return trail.Take(kCast, DType::kFloat32) && trail.TakeConstant(kSub, origin) && origin == static_cast<float>(zero) &&
         trail.TakeConstant(kMul, scale) && scale != 0;
}

}  // namespace

Status IntegerEpilogue::Prepare(Context& context, const Step& step, int column_axis) {
  context_ = &context;
  Trail trail(*EpilogueOf(step.primitive));
  trail.Take(kAdd, [&](const Instruction& other) {
    const Layout* layout = LayoutOf(other, step);
    if (layout == nullptr || !MovesOnlyAlong(*layout, column_axis, step.varies)) return false;
    offsets_ = static_cast<int>(other.immediate.bits);
    return true;
  });
  if (trail.Take(kCast, DType::kFloat32)) Match(trail, step, column_axis);
  element_bytes_ = {SizeOf(step.outputs[0].type)};
  for (size_t i = OwnInputCount(step.primitive); i < step.inputs.size(); ++i) {
    element_bytes_.push_back(SizeOf(step.inputs[i].type));
  }
  if (trail.at_end()) return {};
  STRIDA_ASSIGN(rest_, TileProgram::Compile(context, trail.Rest()));
  return {};
}

void IntegerEpilogue::Match(Trail& trail, const Step& step, int column_axis) {
  for (const auto& [op, factor] : {std::pair(kMul, &scale_), std::pair(kAdd, &bias_)}) {
    if (trail.TakeConstant(op, factor->number)) continue;
    trail.Take(op, [&, input = &factor->input](const Instruction& other) {
      const Layout* layout = LayoutOf(other, step);
      if (layout == nullptr || !MovesOnlyAlong(*layout, column_axis, step.varies)) return false;
      *input = static_cast<int>(other.immediate.bits);
      return true;
    });
  }
  Requantization& steps = steps_.emplace();
  TakeClamp(trail, steps.outer);

  // The result of a layer is often quantised, only to be decoded and added to another.
  Trail ahead = trail;
  Bounds bounds = steps.outer;
  if (int32_t zero = 0; TakeBytes(ahead, bounds, zero) && !IsFunctionOfByte(ahead.Rest())) {
    if (float scale = 0; TakeDecoding(ahead, zero, scale)) {
      trail = ahead;
      steps = {.continues = true, .inner = bounds, .rescale = scale};
    }
  }
  if (trail.Take(kAdd, [&](const Instruction& other) { return MatchResidual(other, step, column_axis); }) &&
      !std::exchange(steps.continues, true)) {
    steps.inner = std::exchange(steps.outer, {});
  }
  if (steps.continues) TakeClamp(trail, steps.outer);

  bounds = steps.outer;
  if (TakeBytes(trail, bounds, steps.zero)) {
    steps.outer = bounds;
    steps.least_byte = static_cast<uint8_t>(static_cast<int>(std::nearbyint(bounds.low)) + steps.zero);
    steps.gives_bytes = true;
  }
}

bool IntegerEpilogue::MatchResidual(const Instruction& addend, const Step& step, int column_axis) {
  const std::vector<Instruction>& code = EpilogueOf(step.primitive)->code;
  const auto with_constant = [&](const Instruction& instruction, MapOp op) {
    return instruction.op == op && code[instruction.operands[1]].op == kConstant;
  };
  const Instruction& centred = code[addend.operands[0]];
  const Instruction& cast = code[centred.operands[0]];
  const bool is_bytes = with_constant(addend, kMul) && with_constant(centred, kSub) && cast.op == kCast &&
                        code[cast.operands[0]].type == DType::kUint8;
  const Instruction& input = is_bytes ? code[cast.operands[0]] : addend;
  const Layout* layout = LayoutOf(input, step);
  if (layout == nullptr || layout->strides[column_axis] != 1) return false;
  residual_ = static_cast<int>(input.immediate.bits);
  if (!is_bytes) return true;
  steps_->residual_is_bytes = true;
  steps_->residual_zero = static_cast<float>(code[centred.operands[1]].immediate.real());
  steps_->residual_scale = static_cast<float>(code[addend.operands[1]].immediate.real());
  return true;
}

void IntegerEpilogue::AddOffsets(const Rows& rows, const Range& columns, int32_t* start) const {
  if (offsets_ == 0) return;
  const Strided& offsets = rows.matrices[offsets_];
  for (int64_t c = 0; c < columns.size; ++c) {
    const auto offset = reinterpret_cast<const uint32_t*>(offsets.data)[(columns.begin + c) * offsets.column_stride];
    start[c] = static_cast<int32_t>(start[c] + offset);
  }
}

const float* IntegerEpilogue::Find(const PerColumn& factor, const Rows& rows, const Range& columns,
                                   float* spare) const {
  Strided from = {Bytes(const_cast<float*>(&factor.number)), 0, 0};
  if (factor.input != 0) from = rows.matrices[factor.input];
  from.data = Bytes(Floats(from.data) + columns.begin * from.column_stride);
  if (from.column_stride == 1) return Floats(from.data);
  context_->Copier(sizeof(float))(from, {Bytes(spare), 0, 1}, 1, columns.size);
  return spare;
}

// Each row of results starts where its sums did.
Strided IntegerEpilogue::TileOf(int32_t* sums, int64_t width) const {
  return {reinterpret_cast<std::byte*>(sums), steps_ && steps_->gives_bytes ? 4 * width : width, 1};
}

Strided IntegerEpilogue::BlockOf(int operand, const Rows& rows, int64_t first_row, int64_t first_column) const {
  Strided matrix = rows.matrices[operand];
  matrix.data += (first_row * matrix.row_stride + first_column * matrix.column_stride) * element_bytes_[operand];
  return matrix;
}

std::optional<Requantized> IntegerEpilogue::FirstPart(const Rows& rows, int64_t first_row, const Range& columns,
                                                      int32_t* sums, int64_t width, Spare& spare) const {
  if (!steps_) return std::nullopt;
  return Requantized{.steps = &*steps_,
                     .columns = columns.size,
                     .scales = Find(scale_, rows, columns, spare.scales),
                     .biases = Find(bias_, rows, columns, spare.biases),
                     .residual = residual_ != 0 ? BlockOf(residual_, rows, first_row, columns.begin) : Strided{},
                     .output = rest_ ? TileOf(sums, width) : BlockOf(0, rows, first_row, columns.begin)};
}

void IntegerEpilogue::Finish(const Rows& rows, const Range& some_rows, const Range& columns, int32_t* sums,
                             int64_t width, int thread) const {
  const auto block = [&](int operand) { return BlockOf(operand, rows, some_rows.begin, columns.begin); };
  const Strided tile = TileOf(sums, width);
  if (rest_) {
    std::array<Strided, MapProgram::kMaxInputs + 1> inputs = {tile};
    for (int k = 1; k < element_bytes_.size(); ++k) inputs[k] = block(k);
    rest_->Run(inputs.data(), block(0), some_rows.size, columns.size, thread);
  } else if (!steps_) {
    context_->Copier(sizeof(int32_t))(tile, block(0), some_rows.size, columns.size);
  }
}

}  // namespace strida::cpu
