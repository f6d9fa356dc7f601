#include "cpu/row_walker.h"

namespace strida::cpu {

RowWalker::RowWalker(const Step& step, Slots slots, int column_axis, const Guides& guides, int64_t groups)
    : columns_(step.outputs[0].layout.sizes[column_axis] / groups),
      walker_(Walk(step, slots, column_axis, guides, groups)) {
  // A run that went across groups would not be one matrix, but there the fixed guide moves too.
  if (walker_.inner_stride(operands_ + 1) == 0) {
    run_length_ = walker_.inner_size();
    moving_stride_ = walker_.inner_stride(operands_);
    for (int k = 0; k < operands_; ++k) origins_[k].row_stride = walker_.inner_stride(k);
    walker_.RemoveAxis(walker_.rank() - 1);
  }
  runs_ = walker_.count();
}

Walker RowWalker::Walk(const Step& step, Slots slots, int column_axis, const Guides& guides, int64_t groups) {
  std::array<Layout, MapProgram::kMaxInputs + 1> grouped;
  SmallVector<const Layout*, Walker::kMaxOperands> layouts;
  const auto add = [&](const Operand& operand) {
    Layout& layout = grouped[operands_] = operand.layout;
    origins_[operands_] = {HostBase(operand, slots), 0, layout.strides[column_axis]};
    element_bytes_[operands_++] = SizeOf(operand.type);
    layout.sizes[column_axis] = groups;
    layout.strides[column_axis] *= columns_;
    layouts.push_back(&layout);
  };
  add(step.outputs[0]);
  for (size_t i = OwnInputCount(step.primitive); i < step.inputs.size(); ++i) add(step.inputs[i]);
  layouts.push_back(&guides.moving);
  layouts.push_back(&guides.fixed);
  return Walker(layouts, Walker::Order::kIndex);
}

Rows RowWalker::At(int64_t run, int64_t row) const {
  Rows rows;
  walker_.ForEachRun(run, run + 1, [&](const Walker::Offsets& at, int64_t /*length*/) {
    for (int k = 0; k < operands_; ++k) {
      rows.matrices[k] = origins_[k];
      rows.matrices[k].data += (at[k] + row * origins_[k].row_stride) * element_bytes_[k];
    }
    rows.moving = at[operands_] + row * moving_stride_;
    rows.fixed = at[operands_ + 1];
  });
  return rows;
}

}  // namespace strida::cpu
