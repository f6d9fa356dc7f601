#pragma once

#include <cstdint>

namespace strida {

// Both take any a, and a positive b.
constexpr int64_t CeilDiv(int64_t a, int64_t b) { return a / b + (a % b > 0 ? 1 : 0); }
constexpr int64_t RoundUp(int64_t a, int64_t b) { return CeilDiv(a, b) * b; }

// Combines `count` copies of a value, at least one, by an associative operation, in about log2(count) steps.
template <typename T, typename Combine>
T CombineCopies(T value, int64_t count, const Combine& combine) {
  T total = value;
  for (--count; count > 0; count /= 2, value = combine(value, value)) {
    if (count % 2 != 0) total = combine(total, value);
  }
  return total;
}

}  // namespace strida
