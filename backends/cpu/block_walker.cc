#include "cpu/block_walker.h"

#include <bit>
#include <cstdlib>

namespace strida::cpu {

BlockWalker::BlockWalker(std::span<const Layout* const> operands, int64_t block_elements)
    : outer_(operands), operands_(static_cast<int>(operands.size())) {
  const int crossing = FindCrossingAxis();
  block_columns_ = columns_ = TakeAxis(outer_.rank() - 1, column_strides_);
  block_rows_ = rows_ = TakeAxis(crossing < 0 ? outer_.rank() - 1 : crossing, row_strides_);
  if (rows_ * columns_ <= block_elements) return;

  // A block that is transposed is about square.
  const int64_t side = int64_t{1} << (std::bit_width<uint64_t>(block_elements) / 2);
  // Its width is rounded down, so that a few rows stay together.
  const int64_t vectors = std::max<int64_t>(block_elements / std::min(rows_, side) / kMaxLanes, 1);
  const int64_t widest = crossing < 0 ? block_elements : vectors * kMaxLanes;
  block_columns_ = std::min(columns_, widest);
  block_rows_ = std::clamp<int64_t>(block_elements / block_columns_, 1, rows_);
  if (crossing >= 0 && block_rows_ > kMaxLanes && block_rows_ < rows_) block_rows_ -= block_rows_ % kMaxLanes;
  row_blocks_ = CeilDiv(rows_, block_rows_);
  column_blocks_ = CeilDiv(columns_, block_columns_);
}

// An outer axis along which an input is contiguous, or -1.
int BlockWalker::FindCrossingAxis() const {
  for (int k = 1; k < operands_; ++k) {
    if (std::abs(outer_.inner_stride(k)) <= 1) continue;
    for (int axis = outer_.rank() - 2; axis >= 0; --axis) {
      if (std::abs(outer_.stride(k, axis)) == 1) return axis;
    }
  }
  return -1;
}

int64_t BlockWalker::TakeAxis(int axis, Walker::Offsets& strides) {
  const int64_t size = outer_.size(axis);
  for (int k = 0; k < operands_; ++k) strides[k] = outer_.stride(k, axis);
  outer_.RemoveAxis(axis);
  return size;
}

}  // namespace strida::cpu
