#include "cpu/scratch.h"

#include <algorithm>

#include "core/huge_pages.h"

namespace strida::cpu {

Status Scratch::Grow(uint64_t bytes_per_part) {
  if (bytes_per_part > SIZE_MAX / 2 / parts_) {
    return OutOfMemory("cannot allocate {} x {} bytes of working memory; use smaller inputs", parts_, bytes_per_part);
  }
  // The slack saves a length that grows step by step from allocating each time.
  const size_t part_bytes =
      AlignUp(std::max<size_t>(bytes_per_part, part_bytes_ + part_bytes_ / 2), 2 * kHostAlignment);
  STRIDA_ASSIGN(buffer_, AllocateHuge(part_bytes * parts_));
  data_ = buffer_->host();
  part_bytes_ = part_bytes;
  return {};
}

void Scratch::Discard() const {
  if (buffer_) DiscardPages(*buffer_);
}

Status Padding::Reserve(size_t floats) {
  if (floats <= count_) return {};
  void* zeros = std::calloc(floats, sizeof(float));
  if (zeros == nullptr) return OutOfMemory("cannot allocate {} zeros for padding; use smaller inputs", floats);
  zeros_.reset(static_cast<float*>(zeros));
  count_ = floats;
  return {};
}

}  // namespace strida::cpu
