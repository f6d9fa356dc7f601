#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace strida {

// The numbers (code - zero) * scale, for the codes of a uint8.
struct ActivationGrid {
  float scale = 1;
  uint8_t zero = 0;
};

// Counts floats by their top 16 bits, so it needs no range beforehand.
class Histogram {
 public:
  // False if any is NaN or infinite.
  bool Add(std::span<const float> values);

  bool has_range() const { return lowest_ < highest_; }
  // It must have a range. The grid with about the least squared error: a narrower one clips more, and rounds less.
  ActivationGrid BestGrid() const;

 private:
  std::vector<uint64_t> counts_ = std::vector<uint64_t>(1 << 16);
  float lowest_ = 0;
  float highest_ = 0;
};

}  // namespace strida
