#include "region/walker.h"

#include <cstdlib>

namespace strida {
namespace {

// Whether axis a belongs outside axis b. The first operand that moves along both decides.
bool IsOuter(std::span<const Layout* const> operands, int a, int b) {
  for (const Layout* operand : operands) {
    const int64_t along_a = std::abs(operand->strides[a]);
    const int64_t along_b = std::abs(operand->strides[b]);
    if (along_a != 0 && along_b != 0 && along_a != along_b) return along_a > along_b;
  }
  return false;
}

}  // namespace

Walker::Walker(std::span<const Layout* const> operands, Order order) : operands_(static_cast<int>(operands.size())) {
  const Dims& sizes = operands[0]->sizes;
  std::array<int, kMaxRank> axes;
  int count = 0;
  for (int axis = 0; axis < sizes.size(); ++axis) {
    if (sizes[axis] == 1) continue;
    int place = count++;
    for (; order == Order::kMemory && place > 0 && IsOuter(operands, axis, axes[place - 1]); --place) {
      axes[place] = axes[place - 1];
    }
    axes[place] = axis;
  }

  for (int k = 0; k < operands_; ++k) origin_[k] = operands[k]->offset;
  for (const int axis : std::span(axes).first(count)) {
    bool joins = rank_ > 0;
    for (int k = 0; joins && k < operands_; ++k) joins = inner_stride(k) == operands[k]->strides[axis] * sizes[axis];
    if (!joins) sizes_[rank_++] = 1;
    sizes_[rank_ - 1] *= sizes[axis];
    for (int k = 0; k < operands_; ++k) strides_[rank_ - 1][k] = operands[k]->strides[axis];
  }
  if (rank_ == 0) RemoveAxis(rank_++);
}

void Walker::RemoveAxis(int axis) {
  if (rank_ == 1) {
    sizes_[0] = 1;
    std::fill_n(strides_[0].begin(), operands_, 1);
    return;
  }
  for (--rank_; axis < rank_; ++axis) {
    sizes_[axis] = sizes_[axis + 1];
    std::copy_n(strides_[axis + 1].begin(), operands_, strides_[axis].begin());
  }
}

Walker::Offsets Walker::Seek(int64_t position, std::array<int64_t, kMaxRank>& index) const {
  Offsets offsets = origin_;
  for (int axis = rank_ - 1; axis >= 0; --axis) {
    index[axis] = 0;
    if (position == 0) continue;
    index[axis] = position % sizes_[axis];
    position /= sizes_[axis];
    Advance(offsets, axis, index[axis]);
  }
  return offsets;
}

}  // namespace strida
