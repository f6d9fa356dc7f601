#pragma once

#include <cstddef>
#include <cstdint>

// The microkernels of Sort. They see elements as keys: unsigned numbers that ascend as the elements do, and are equal
// where a Sort counts elements as equal. `flip` is all ones to turn that order round, or else zero.
namespace strida::cpu {

inline constexpr int64_t kKeyLanes = 8;  // In the widest vector.

struct KeyReader {
  // The keys of `count` elements from `first` on.
  void (*read)(const std::byte* line, int64_t first, int64_t count, uint64_t flip, uint64_t* keys);
  // The keys of the elements whose indices are the bits of `items` within `mask`.
  void (*pick)(const std::byte* line, const uint64_t* items, uint64_t mask, int64_t count, uint64_t flip,
               uint64_t* keys);
};

struct KeyBounds {
  uint64_t least;
  uint64_t most;
};

struct SortLoops {
  KeyReader unsigned_keys[4];  // For elements of 1, 2, 4 and 8 bytes.
  KeyReader signed_keys[4];
  KeyReader float_keys[4];

  // least[g] = min(least[g], key), as g goes round the groups from `group`. The three numbers are multiples of
  // kKeyLanes.
  void (*lower)(const uint64_t* keys, int64_t count, uint64_t* least, int64_t group, int64_t groups);
  // Lists the places of the keys that do not exceed the bound, and counts them.
  int64_t (*find)(const uint64_t* keys, int64_t count, uint64_t bound, int32_t* places);
  KeyBounds (*bounds)(const uint64_t* keys, int64_t count);
  // How many keys come before each in a stable order. Both arrays have room for a multiple of kKeyLanes.
  void (*rank)(const uint64_t* keys, int64_t count, uint64_t* ranks);
};

}  // namespace strida::cpu
