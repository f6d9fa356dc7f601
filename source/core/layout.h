#pragma once

#include <cstdint>
#include <span>

#include "core/small_vector.h"
#include "core/status.h"

namespace strida {

inline constexpr int kMaxRank = 16;
// Far above any memory, and low enough that offsets in bytes cannot overflow.
inline constexpr int64_t kMaxElements = int64_t{1} << 48;

using Dims = SmallVector<int64_t, 8>;  // A number for each axis.
using Axes = SmallVector<int, 8>;      // Axis numbers.

// Refuses a negative size, a rank above kMaxRank, and non-zero sizes whose product exceeds kMaxElements.
Status CheckShape(std::span<const int64_t> shape);

// Of a checked shape.
inline int64_t ElementCount(std::span<const int64_t> shape) {
  int64_t count = 1;
  for (const int64_t size : shape) count *= size;
  return count;
}

// Where a tensor's elements lie: element (i, j, ...) is at offset + i * strides[0] + j * strides[1] + ...
// The unit is elements. A stride may be zero or negative.
struct Layout {
  int64_t offset = 0;
  Dims sizes;
  Dims strides;

  // Row-major with no gaps.
  static Layout Dense(std::span<const int64_t> shape);
  void SetDense(std::span<const int64_t> shape);

  int rank() const { return sizes.size(); }
  int64_t count() const { return ElementCount(sizes); }
  bool IsDense() const;
  // The lowest address, and one past the highest, of a layout that is not empty.
  int64_t begin() const;
  int64_t end() const;

  friend bool operator==(const Layout&, const Layout&) = default;
};

// Axis a of the result is axis order[a]. Those that `order` lacks are left out.
Layout Permuted(const Layout& layout, const Axes& order);
// The order that undoes a permutation.
Axes Inverse(const Axes& order);

std::string ToString(const Layout& layout);

}  // namespace strida
