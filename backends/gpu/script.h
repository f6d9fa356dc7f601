#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "gpu/driver.h"

namespace strida::gpu {

// Of the widest load, and of an entry in a table.
inline constexpr size_t kVectorBytes = 16;

// Commands, and the table that their dispatches read.
struct Script {
  struct Cost {
    int step;      // That the command belongs to.
    int64_t work;  // Roughly in multiplications.
  };
  // Where a dispatch leaves an index that is out of range, and what it indexes.
  struct IndexCheck {
    int step;
    size_t first_word;
    int axis;
    int64_t size;
  };

  std::vector<uint32_t> table;
  std::vector<Command> commands;
  std::vector<Cost> costs;  // Of each command.
  std::vector<IndexCheck> checks;
  std::vector<size_t> links;  // The words that hold a place in the table, in vectors.

  // Keeps the memory.
  void Clear();
  // Pads the table so that parameters can start at its end, which it returns in words.
  size_t Align();
  void Write(std::span<const std::byte> bytes);
  void Add(const Command& command, Cost cost);
  // `other` has no checks.
  void Append(const Script& other);

  int64_t work() const;
  size_t table_bytes() const { return table.size() * sizeof(uint32_t); }
};

}  // namespace strida::gpu
