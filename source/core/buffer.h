#pragma once

#include <cstddef>
#include <memory>

#include "core/budget.h"

namespace strida {

// Bytes in host or device memory. Subclasses own them; a plain Buffer borrows them.
class Buffer {
 public:
  Buffer() = default;
  Buffer(std::byte* host, size_t size) : host_(host), size_(size) {}
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  virtual ~Buffer() = default;

  size_t size() const { return size_; }
  // Null when the host cannot address the memory.
  std::byte* host() const { return host_; }

  // Says that a range will not be read soon. A mapped file gives those pages back, and reloads them on demand.
  virtual void Evict(size_t /*offset*/, size_t /*size*/) const {}

  Charge charge;  // Of one that owns its bytes.

 protected:
  std::byte* host_ = nullptr;
  size_t size_ = 0;
};

inline constexpr size_t kHostAlignment = 64;

constexpr size_t AlignUp(size_t value, size_t alignment) { return (value + alignment - 1) / alignment * alignment; }

// Uninitialised, aligned to kHostAlignment. It counts against the thread's budget.
Result<std::shared_ptr<Buffer>> AllocateHost(size_t size);

// The buffer itself if its address is a multiple of `alignment`, and otherwise a copy.
Result<std::shared_ptr<Buffer>> Aligned(std::shared_ptr<Buffer> buffer, size_t alignment);

// A range of a host buffer, which it keeps alive.
std::shared_ptr<Buffer> SliceHost(std::shared_ptr<Buffer> whole, size_t offset, size_t size);

}  // namespace strida
