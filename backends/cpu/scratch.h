#pragma once

#include <cstdlib>
#include <memory>

#include "core/buffer.h"

namespace strida::cpu {

// Working memory in equal parts, which only grows. What it holds lasts for one step, or one chain.
class Scratch {
 public:
  explicit Scratch(int parts) : parts_(parts) {}

  // The size may be more than a size_t can count.
  Status Reserve(uint64_t bytes_per_part) { return bytes_per_part <= part_bytes_ ? Status() : Grow(bytes_per_part); }

  std::byte* part(int index) const { return data_ + index * part_bytes_; }
  size_t size_bytes() const { return part_bytes_ * parts_; }
  // Gives the pages back. It keeps its size, since some kernels reserve only when they are prepared.
  void Discard() const;
  void Free() { *this = Scratch(parts_); }

 private:
  Status Grow(uint64_t bytes_per_part);

  int parts_;
  size_t part_bytes_ = 0;
  std::byte* data_ = nullptr;
  std::shared_ptr<Buffer> buffer_;
};

// Zeros, for a window to read outside its input. They are never written, so many of them take few pages.
class Padding {
 public:
  Status Reserve(size_t floats);
  const float* data() const { return zeros_.get(); }

 private:
  std::unique_ptr<float, decltype(&std::free)> zeros_{nullptr, std::free};
  size_t count_ = 0;
};

}  // namespace strida::cpu
