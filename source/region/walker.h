#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

#include "core/layout.h"

namespace strida {

// The one loop over strided operands of equal sizes. It drops axes of size 1, sorts the rest by the strides of the
// operands (the first operand counts most), joins those that are contiguous in all of them, and hands out innermost
// runs. It allocates nothing.
class Walker {
 public:
  static constexpr int kMaxOperands = kMaxRank + 2;
  using Offsets = std::array<int64_t, kMaxOperands>;  // In elements, for each operand.

  enum class Order {
    kMemory,  // Whatever order is fastest.
    kIndex,   // Row-major, for work in which order shows.
  };

  explicit Walker(std::span<const Layout* const> operands, Order order = Order::kMemory);

  // There is always at least one axis. The last is the innermost.
  int rank() const { return rank_; }
  int64_t size(int axis) const { return sizes_[axis]; }
  int64_t stride(int operand, int axis) const { return strides_[axis][operand]; }
  int64_t inner_size() const { return size(rank_ - 1); }
  int64_t inner_stride(int operand) const { return stride(operand, rank_ - 1); }
  int64_t count() const { return ElementCount({sizes_.data(), static_cast<size_t>(rank_)}); }

  // Leaves an axis to the caller, such as a kernel that takes two axes at a time.
  void RemoveAxis(int axis);

  // Calls visit(offsets, length) for the runs that make up positions [begin, end) of the count() positions. Threads
  // share a walk by taking ranges.
  template <typename Visit>
  void ForEachRun(int64_t begin, int64_t end, Visit&& visit) const {
    if (begin >= end) return;
    std::array<int64_t, kMaxRank> index;
    Offsets offsets = Seek(begin, index);
    const int inner = rank_ - 1;
    while (true) {
      const int64_t length = std::min(sizes_[inner] - index[inner], end - begin);
      visit(static_cast<const Offsets&>(offsets), length);
      begin += length;
      if (begin == end) return;
      int axis = inner;
      do {
        Advance(offsets, axis, -index[axis]);
        index[axis--] = 0;
      } while (index[axis] + 1 == sizes_[axis]);
      ++index[axis];
      Advance(offsets, axis, 1);
    }
  }

  // Calls visit(offsets) for each position in [begin, end).
  template <typename Visit>
  void ForEach(int64_t begin, int64_t end, Visit&& visit) const {
    ForEachRun(begin, end, [&](Offsets offsets, int64_t length) {
      for (; length > 0; --length, Advance(offsets, rank_ - 1, 1)) visit(static_cast<const Offsets&>(offsets));
    });
  }

 private:
  Offsets Seek(int64_t position, std::array<int64_t, kMaxRank>& index) const;
  void Advance(Offsets& offsets, int axis, int64_t steps) const {
    for (int k = 0; k < operands_; ++k) offsets[k] += steps * strides_[axis][k];
  }

  int operands_;
  int rank_ = 0;
  Offsets origin_{};
  std::array<int64_t, kMaxRank> sizes_;
  std::array<Offsets, kMaxRank> strides_;
};

}  // namespace strida
