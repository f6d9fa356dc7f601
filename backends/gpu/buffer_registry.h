#pragma once

#include <mutex>
#include <span>
#include <unordered_map>
#include <vector>

#include "gpu/driver.h"

namespace strida::gpu {

class Stream;

// The buffers of a device, and the streams that may use them. A buffer serves every stream, whichever one allocated it,
// and any thread may free it.
class BufferRegistry {
 public:
  void Join(Stream& stream);
  // For a stream that has drained.
  void Leave(Stream& stream);

  void Add(const Buffer* buffer);
  // Waits for all the streams, so that the buffer can be freed.
  void Remove(const Buffer* buffer);

  // It grows with each buffer.
  int64_t generation() const;
  // Whether all the buffers of the commands were there at that generation. A later one may have the address of one that
  // was freed, and a list that was recorded with that one is spoilt.
  bool Predate(std::span<const Command> commands, int64_t generation) const;

 private:
  std::mutex streams_mutex_;  // Taken before any stream's own.
  std::vector<Stream*> streams_;

  mutable std::mutex buffers_mutex_;
  std::unordered_map<const Buffer*, int64_t> generations_;
  int64_t generation_ = 0;
};

}  // namespace strida::gpu
