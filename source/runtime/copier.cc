#include "runtime/copier.h"

#include <algorithm>

namespace strida {
namespace {

// Each region has an outer axis that counts its tensors, unless they have no room for one.
void AddOperand(std::vector<Operand>& operands, DType type, int slot, const Layout& layout, int64_t offset) {
  Operand& operand = operands.emplace_back();
  operand.type = type;
  operand.slot = slot;
  operand.layout = layout;
  operand.layout.offset = offset;
  if (layout.rank() == kMaxRank) return;
  operand.layout.sizes.Insert(0, 1);
  operand.layout.strides.Insert(0, 0);
}

bool SameInnerAxes(const Layout& region, const Layout& tensor) {
  return region.rank() == tensor.rank() + 1 &&
         std::equal(tensor.sizes.begin(), tensor.sizes.end(), region.sizes.begin() + 1) &&
         std::equal(tensor.strides.begin(), tensor.strides.end(), region.strides.begin() + 1);
}

}  // namespace

void Copier::Begin(Binding target) {
  table_ = nullptr;
  slots_.assign(1, target);
}

void Copier::Add(const RuntimeTensor& from, const Layout& to) {
  if (!from.block) return;
  if (table_ == nullptr) {
    table_ = &tables_[from.type];
    table_->step.inputs.clear();
    table_->step.outputs.clear();
  }
  counters_.bytes_copied += to.count() * SizeOf(from.type);

  // Blocks of one slab share a slot.
  const Binding& source = from.block->binding;
  const auto offset = static_cast<int64_t>(source.offset_bytes / SizeOf(from.type)) + from.layout.offset;
  const int slot = SlotOf(source.buffer);
  std::vector<Operand>& inputs = table_->step.inputs;
  if (!inputs.empty() && inputs.back().slot == slot && Extend(from.layout, offset, to)) return;
  AddOperand(inputs, from.type, slot, from.layout, offset);
  AddOperand(table_->step.outputs, from.type, 0, to, to.offset);
}

int Copier::SlotOf(Buffer* buffer) {
  const auto count = static_cast<int>(slots_.size());
  for (int slot = count - 1; slot >= std::max(count - slots_searched_, 1); --slot) {
    if (slots_[slot].buffer == buffer) return slot;
  }
  slots_.push_back({buffer, 0});
  return count;
}

bool Copier::Extend(const Layout& from, int64_t from_offset, const Layout& to) {
  Layout& reads = table_->step.inputs.back().layout;
  Layout& writes = table_->step.outputs.back().layout;
  if (!SameInnerAxes(reads, from) || !SameInnerAxes(writes, to)) return false;
  const int64_t count = reads.sizes[0];
  if (count == 1) {
    reads.strides[0] = from_offset - reads.offset;
    writes.strides[0] = to.offset - writes.offset;
  }
  if (from_offset != reads.offset + count * reads.strides[0]) return false;
  if (to.offset != writes.offset + count * writes.strides[0]) return false;
  reads.sizes[0] = writes.sizes[0] = count + 1;
  return true;
}

Status Copier::Run(std::span<double> seconds) {
  if (table_ == nullptr) return {};
  if (!table_->executable) {
    STRIDA_ASSIGN(table_->executable, backend_.Prepare({&table_->step, 1}));
  }
  STRIDA_TRY(table_->executable->Run(slots_, seconds));
  counters_.dispatches += table_->executable->dispatches();
  return {};
}

}  // namespace strida
