#pragma once

#include "core/buffer.h"

// Memory that every run walks through. Huge pages spare it most misses of the TLB, and most faults when it is filled.
namespace strida {

// As AllocateHost, but unless it is small it takes whole huge pages, where the system has them.
Result<std::shared_ptr<Buffer>> AllocateHuge(size_t size);

// Gives the whole pages among some bytes back to the system, which freeing them may not do. Their contents are lost.
void DiscardPages(const Buffer& buffer);

// Hands out buffers that share huge pages. It suits those that last, since it reuses no address.
class HugeHeap {
 public:
  Result<std::shared_ptr<Buffer>> Allocate(size_t size);

 private:
  std::weak_ptr<Buffer> slab_;
  size_t used_ = 0;
  size_t total_ = 0;
};

}  // namespace strida
