#include "gpu/encoder.h"

#include <algorithm>

namespace strida::gpu {
namespace {

#define QUAD_FUNCTION(name, number) std::string_view("Quad" #name),
constexpr std::string_view kQuadFunctions[] = {MAP_OPS(QUAD_FUNCTION)};
#undef QUAD_FUNCTION

// For a plain program. In an epilogue, input 0 is the shader's own result.
std::vector<Call> ToCalls(const MapProgram& program, bool epilogue) {
  std::vector<Call> calls;
  for (const Instruction& instruction : program.code) {
    const auto [a, b, c] = instruction.operands;
    const auto number = static_cast<int>(instruction.immediate.bits);
    const bool truth = instruction.type == DType::kBool;
    Call call{kQuadFunctions[static_cast<int>(instruction.op)], Arity(instruction.op), {a + 1, b + 1, c + 1}};
    if (instruction.op == MapOp::kInput) {
      call = epilogue && number == 0 ? Call{"QuadSame", 1} : Call{truth ? "BoolInput" : "FloatInput", 0, {number}};
    } else if (instruction.op == MapOp::kConstant) {
      call = {truth ? "BoolConstant" : "FloatConstant", 0, {static_cast<int>(calls.size())}};
    } else if (instruction.op == MapOp::kCast) {
      call.function = truth ? "QuadTruth" : "QuadSame";
    }
    std::fill(call.operands.begin() + std::max(call.arity, 1), call.operands.end(), 0);
    // Programs that differ only in this order then share a pipeline.
    const bool commutes = instruction.op == MapOp::kAdd || instruction.op == MapOp::kMul;
    if (commutes && a > b) std::swap(call.operands[0], call.operands[1]);
    calls.push_back(call);
  }
  return calls;
}

// As ProgramParams describes.
std::array<uint, 4> ToWords(const MapProgram& program, const Instruction& instruction) {
  std::array<int, 3> operands{};
  std::copy_n(instruction.operands.begin(), Arity(instruction.op), operands.begin());
  const auto bytes = [](int low, int middle, int high) { return static_cast<uint>(low | middle << 8 | high << 16); };
  const uint types =
      bytes(static_cast<int>(instruction.op), TypeCode(instruction.type), TypeCode(program.code[operands[0]].type));
  const auto [low, high] =
      ValueWords(instruction.op == MapOp::kConstant ? instruction.type : DType::kInt64, instruction.immediate);
  return {types, bytes(operands[0], operands[1], operands[2]), low, high};
}

// The whole vectors that a sheet lies in, as a copy that lacks its target.
Copy RangeOf(const Sheet& sheet) {
  const int64_t across = (sheet.columns - 1) * sheet.step;
  const size_t size = SizeOf(sheet.type);
  const size_t begin = (sheet.rows.begin() + std::min<int64_t>(across, 0)) * size / kVectorBytes * kVectorBytes;
  const size_t end = AlignUp((sheet.rows.end() + std::max<int64_t>(across, 0)) * size, kVectorBytes);
  return {.from = sheet.buffer, .from_offset = begin, .size_bytes = end - begin};
}

}  // namespace

void Encoder::Name(std::string_view kernel) {
  if (!std::exchange(named_, true)) state_.kernel = kernel;
}

Placed Encoder::Place(const Operand& operand) {
  Placed placed{nullptr, operand.type, operand.layout};
  if (operand.constant) return Take(context_.constants().Place(operand), placed);
  if (slots_.empty()) return placed;
  placed.buffer = slots_[operand.slot].buffer;
  placed.layout.offset += static_cast<int64_t>(slots_[operand.slot].offset_bytes / SizeOf(operand.type));
  return placed;
}

Placed Encoder::Pack(const Operand& operand, const Layout& layout) {
  Derived packed = Take(context_.constants().Pack(operand.constant, layout), {{nullptr, operand.type, layout}});
  if (slots_.empty()) state_.holds.push_back(std::move(packed.hold));
  return packed.placed;
}

const CodedFactor& Encoder::PlaceCoded(const Step& step) {
  if (state_.coded.buffer == nullptr) state_.coded = Take(PlaceCodedFactor(context_, step), {});
  if (state_.coded.normalized && !slots_.empty()) ++context_.mutable_counters().half_steps;
  return state_.coded;
}

const Buffer* Encoder::Scratch(Context::Scratch use, size_t size_bytes) {
  return Take<const Buffer*>(context_.FindScratch(use, size_bytes), nullptr);
}

const Pipeline* Encoder::Find(std::string_view shader) {
  return Take<const Pipeline*>(context_.FindPipeline(shader), nullptr);
}

const Pipeline* Encoder::Find(std::string_view shader, const MapProgram& program) {
  if (state_.pipeline == nullptr) {
    state_.pipeline = Take<const Pipeline*>(context_.FindPipeline(shader, ToCalls(program, shader != "map")), nullptr);
  }
  return state_.pipeline;
}

void Encoder::Add(const Copy& copy) {
  script_.Add(copy, {step_, static_cast<int64_t>(copy.size_bytes / sizeof(float)) * kMoveWork});
}

void Encoder::Add(Dispatch dispatch, int64_t groups, int64_t work) {
  const int64_t group_work = CeilDiv(work, groups);
  const int64_t most = std::clamp<int64_t>(context_.stream().submission_work() / group_work, 1, limits().groups);
  for (int64_t first = 0; first < groups; first += most) {
    dispatch.first_group = static_cast<int>(first);
    dispatch.groups = static_cast<int>(std::min(most, groups - first));
    script_.Add(dispatch, {step_, dispatch.groups * group_work});
  }
}

void Launch::Bind(int binding, const Buffer* buffer) {
  buffers_[binding] = buffer;
  taken_[binding] = true;
}

int Launch::BindingOf(const Buffer* buffer) const {
  // A binding that is only read is cached better.
  for (const int binding : {1, 2, 3, 0}) {
    if (taken_[binding] && buffers_[binding] == buffer) return binding;
  }
  return -1;
}

void Launch::Admit(Sheets operands) {
  SmallVector<const Buffer*, 2 * kMaxRank> unbound;
  for (const Sheet& sheet : operands) {
    if (BindingOf(sheet.buffer) < 0 && std::ranges::count(unbound, sheet.buffer) == 0) unbound.push_back(sheet.buffer);
  }
  const auto bind_next = [&](const Buffer* buffer) {
    Bind(static_cast<int>(std::ranges::find(taken_, false) - taken_.begin()), buffer);
  };
  const auto free = static_cast<int>(std::ranges::count(taken_, false));
  for (int i = 0; i < (unbound.size() <= free ? unbound.size() : free - 1); ++i) bind_next(unbound[i]);
  if (unbound.size() <= free) return;

  size_t size_bytes = 0;
  for (const Sheet& sheet : operands) size_bytes += BindingOf(sheet.buffer) < 0 ? RangeOf(sheet).size_bytes : 0;
  const Buffer* scratch = encoder_.Scratch(Context::kSurplusOperands, size_bytes);
  size_t offset_bytes = 0;
  for (Sheet& sheet : operands) {
    if (BindingOf(sheet.buffer) >= 0) continue;
    Copy copy = RangeOf(sheet);
    copy.to = sheet.buffer = scratch;
    copy.to_offset = std::exchange(offset_bytes, offset_bytes + copy.size_bytes);
    sheet.rows.offset +=
        (static_cast<int64_t>(copy.to_offset) - static_cast<int64_t>(copy.from_offset)) / SizeOf(sheet.type);
    encoder_.Add(copy);
  }
  bind_next(scratch);
}

Matrix Launch::Describe(const Sheet& sheet) {
  const Addressing addressing(sheet.rows);
  const int first_axis = tail_.size();
  for (const Vector& axis : addressing.axes) tail_.push_back(axis);
  return {.binding = std::max(BindingOf(sheet.buffer), 0),
          .type = TypeCode(sheet.type),
          .offset = static_cast<int>(sheet.rows.offset),
          .step = static_cast<int>(sheet.step),
          .stride = addressing.strides[0],
          .first_axis = first_axis,
          .end_axis = tail_.size(),
          .aligned = sheet.IsAligned() ? 1 : 0};
}

ProgramParams Launch::Describe(const MapProgram& program, Sheets inputs, int first) {
  ProgramParams params{};
  for (size_t i = 0; i < inputs.size(); ++i) params.inputs[first + i] = Describe(inputs[i]);
  params.first_instruction = tail_.size();
  params.instructions = program.size();
  for (const Instruction& instruction : program.code) tail_.push_back(ToWords(program, instruction));
  return params;
}

void Launch::RunBytes(const Pipeline* pipeline, std::span<const std::byte> params, int64_t lanes, int64_t work) {
  Script& script = encoder_.script();
  const size_t offset = script.Align() * sizeof(uint32_t);
  script.Write(params);
  script.Write(std::as_bytes(std::span(tail_)));
  encoder_.Add({pipeline, buffers_, offset}, CeilDiv(lanes, encoder_.limits().lanes), work);
}

}  // namespace strida::gpu
