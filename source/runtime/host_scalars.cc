#include "runtime/host_scalars.h"

#include <algorithm>

namespace strida {

void HostScalars::Find(std::span<const Step> steps, std::span<const Storage> storages) {
  const auto is_float = [](const Instruction& instruction) { return IsFloat(instruction.type); };
  for (const Step& step : steps) {
    const auto* map = std::get_if<Map>(&step.primitive);
    if (map == nullptr || std::any_of(map->program.code.begin(), map->program.code.end(), is_float)) continue;
    if (storages[step.outputs[0].slot].elements == 1) steps_.push_back(&step);
  }
  if (!steps_.empty()) results_.resize(storages.size());
}

std::optional<Scalar> HostScalars::Read(const Operand& operand, std::span<const Ref<Block>> blocks) const {
  const int64_t offset_bytes = operand.layout.offset * SizeOf(operand.type);
  if (operand.constant) return Load(operand.type, operand.constant->host() + offset_bytes);
  const Ref<Block>& block = blocks[operand.slot];
  return block && block->mirrored ? Load(operand.type, &block->host_copy[offset_bytes]) : results_[operand.slot];
}

void HostScalars::Repeat(const Step& step, std::span<const Ref<Block>> blocks) {
  const Operand& output = step.outputs[0];
  results_[output.slot].reset();
  SmallVector<Scalar, MapProgram::kMaxInputs> inputs;
  for (const Operand& input : step.inputs) {
    const std::optional<Scalar> known = Read(input, blocks);
    if (!known) return;
    inputs.push_back(*known);
  }
  const Scalar result = Evaluate(std::get<Map>(step.primitive).program, inputs);
  results_[output.slot] = result;
  const Ref<Block>& block = blocks[output.slot];
  if (!block || block->host_copy.empty()) return;
  Store(output.type, block->host_copy.data(), result);
  block->mirrored = true;
}

}  // namespace strida
