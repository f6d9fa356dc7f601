#pragma once

#include <cstddef>
#include <cstdint>

#include "core/dtype.h"

namespace strida::cpu {

// A contiguous line of any type, seen as keys: unsigned numbers that ascend in the order of a Sort, and are equal where
// it counts elements as equal.
class SortKeys {
 public:
  SortKeys(DType type, bool descending);

  void set_line(const std::byte* line) { line_ = line; }

  // The keys of `count` elements from `first` on.
  void Read(int64_t first, int64_t count, uint64_t* keys) const { read_(line_, first, count, flip_, keys); }
  // The keys of the elements whose indices are the bits of `items` within `mask`.
  void Pick(const uint64_t* items, uint64_t mask, int64_t count, uint64_t* keys) const {
    pick_(line_, items, mask, count, flip_, keys);
  }

 private:
  template <typename Bits, Bits (*Key)(Bits)>
  void Use();

  void (*read_)(const std::byte* line, int64_t first, int64_t count, uint64_t flip, uint64_t* keys) = nullptr;
  void (*pick_)(const std::byte* line, const uint64_t* items, uint64_t mask, int64_t count, uint64_t flip,
                uint64_t* keys) = nullptr;
  uint64_t flip_;
  const std::byte* line_ = nullptr;
};

}  // namespace strida::cpu
