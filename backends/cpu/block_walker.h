#pragma once

#include "cpu/context.h"
#include "region/walker.h"

namespace strida::cpu {

// Walks an output (operand 0) and its inputs in two-dimensional blocks. Columns run along the output's innermost axis.
// Rows run along the innermost axis of an input that differs in that, so that a block uses up the cache lines that it
// touches on both sides.
class BlockWalker {
 public:
  BlockWalker(std::span<const Layout* const> operands, int64_t block_elements);

  int64_t count() const { return outer_.count() * row_blocks_ * column_blocks_; }
  int64_t block_elements() const { return block_rows_ * block_columns_; }
  int64_t row_stride(int operand) const { return row_strides_[operand]; }
  int64_t column_stride(int operand) const { return column_strides_[operand]; }

  // Calls visit(offsets, rows, columns) for blocks [begin, end).
  template <typename Visit>
  void ForEach(int64_t begin, int64_t end, const Visit& visit) const {
    const int64_t blocks = row_blocks_ * column_blocks_;
    if (blocks == 1) return outer_.ForEach(begin, end, [&](const Walker::Offsets& at) { visit(at, rows_, columns_); });
    int64_t block = begin;
    outer_.ForEach(begin / blocks, CeilDiv(end, blocks), [&](const Walker::Offsets& origin) {
      int64_t column = block % column_blocks_ * block_columns_;
      for (int64_t row = block % blocks / column_blocks_ * block_rows_; row < rows_; row += block_rows_, column = 0) {
        for (; column < columns_; column += block_columns_, ++block) {
          if (block == end) return;
          Walker::Offsets at;
          for (int k = 0; k < operands_; ++k) at[k] = origin[k] + row * row_strides_[k] + column * column_strides_[k];
          visit(at, std::min(block_rows_, rows_ - row), std::min(block_columns_, columns_ - column));
        }
      }
    });
  }

 private:
  int FindCrossingAxis() const;
  int64_t TakeAxis(int axis, Walker::Offsets& strides);

  Walker outer_;
  int operands_;
  int64_t rows_;
  int64_t columns_;
  int64_t block_rows_;
  int64_t block_columns_;
  int64_t row_blocks_ = 1;
  int64_t column_blocks_ = 1;
  Walker::Offsets row_strides_;
  Walker::Offsets column_strides_;
};

}  // namespace strida::cpu
