#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

namespace strida {

// Ranges of memory, which may overlap. It allocates nothing once it has held as many.
class ByteRanges {
 public:
  void Clear() {
    begins_.clear();
    ends_.clear();
  }
  void Add(std::span<const std::byte> bytes) {
    if (bytes.empty()) return;
    begins_.push_back(Begin(bytes));
    ends_.push_back(Begin(bytes) + bytes.size());
  }
  // After the last Add.
  void Sort() {
    std::sort(begins_.begin(), begins_.end());
    std::sort(ends_.begin(), ends_.end());
  }

  // All that begin before its end, but for those that have ended when it begins.
  ptrdiff_t CountOverlaps(std::span<const std::byte> bytes) const {
    if (bytes.empty()) return 0;
    return (std::lower_bound(begins_.begin(), begins_.end(), Begin(bytes) + bytes.size()) - begins_.begin()) -
           (std::upper_bound(ends_.begin(), ends_.end(), Begin(bytes)) - ends_.begin());
  }

 private:
  static uintptr_t Begin(std::span<const std::byte> bytes) { return reinterpret_cast<uintptr_t>(bytes.data()); }

  std::vector<uintptr_t> begins_;
  std::vector<uintptr_t> ends_;
};

}  // namespace strida
