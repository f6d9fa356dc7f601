#pragma once

#include <mutex>
#include <span>
#include <unordered_map>

#include "gpu/driver.h"

namespace strida::gpu {

// When each buffer of a device was made, by whichever stream. Threads may share it.
class BufferRegistry {
 public:
  void Add(const Buffer* buffer);
  void Remove(const Buffer* buffer);

  // It grows with each buffer.
  int64_t generation() const;
  // Whether all the buffers of the commands were there at that generation. A later one may have the address of one that
  // was freed, and a list that was recorded with that one is spoilt.
  bool Predate(std::span<const Command> commands, int64_t generation) const;

 private:
  mutable std::mutex mutex_;
  std::unordered_map<const Buffer*, int64_t> generations_;
  int64_t generation_ = 0;
};

}  // namespace strida::gpu
