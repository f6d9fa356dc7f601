#pragma once

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "core/huge_pages.h"
#include "core/thread_pool.h"
#include "cpu/microkernels.h"
#include "program/host_backend.h"

namespace strida::cpu {

using Slots = std::span<const Binding>;

constexpr int64_t CeilDiv(int64_t a, int64_t b) { return (a + b - 1) / b; }
constexpr int64_t RoundUp(int64_t a, int64_t b) { return CeilDiv(a, b) * b; }

struct Range {
  Range(int64_t first, int64_t past) : begin(first), size(past - first) {}
  // Part `index` of `parts` nearly equal parts of [0, total).
  Range(int64_t total, int64_t parts, int64_t index) : Range(total * index / parts, total * (index + 1) / parts) {}

  int64_t end() const { return begin + size; }

  int64_t begin;
  int64_t size;
};

// How many items, each of which reads or writes so many elements, are worth handing to another thread.
inline int64_t Grain(int64_t elements_per_item) { return CeilDiv(8192, std::max<int64_t>(elements_per_item, 1)); }

// Whether a copy is too large for a core's own caches, so that prefetching pays.
inline bool IsFar(const Operand& operand) { return operand.layout.count() * SizeOf(operand.type) > (1 << 20); }

// Starts to bring some bytes, which need not exist, into the second-level cache.
inline void Prefetch(const std::byte* data, int64_t size) {
  for (int64_t i = 0; i < size; i += 64) __builtin_prefetch(data + i, 0, 2);
}

inline float* Floats(std::byte* data) { return reinterpret_cast<float*>(data); }
inline std::byte* Bytes(float* data) { return reinterpret_cast<std::byte*>(data); }

// A layout that stays at address 0, for a walker's operand whose strides are filled in afterwards.
inline Layout Still(const Dims& sizes) { return {.sizes = sizes, .strides = Dims(sizes.size(), 0)}; }

// Working memory in equal parts, which only grows. What it holds lasts for one step, or one chain.
class Scratch {
 public:
  explicit Scratch(int parts) : parts_(parts) {}

  Status Reserve(size_t bytes_per_part) {
    if (bytes_per_part <= part_bytes_) return {};
    // The slack saves a length that grows step by step from allocating each time.
    const size_t part_bytes = AlignUp(std::max(bytes_per_part, part_bytes_ + part_bytes_ / 2), 2 * kHostAlignment);
    STRIDA_ASSIGN(buffer_, AllocateHuge(part_bytes * parts_));
    data_ = buffer_->host();
    part_bytes_ = part_bytes;
    return {};
  }
  std::byte* part(int index) const { return data_ + index * part_bytes_; }
  size_t size_bytes() const { return part_bytes_ * parts_; }
  // The addresses stay valid, since kernels reserve only when they are prepared.
  void Discard() const {
    if (buffer_) DiscardPages(*buffer_);
  }

 private:
  int parts_;
  size_t part_bytes_ = 0;
  std::byte* data_ = nullptr;
  std::shared_ptr<Buffer> buffer_;
};

// Zeros, for a window to read outside its input. They are never written, so many of them take few pages.
class Padding {
 public:
  Status Reserve(size_t floats) {
    if (floats <= count_) return {};
    void* zeros = std::calloc(floats, sizeof(float));
    if (zeros == nullptr) return OutOfMemory("cannot allocate {} zeros for padding; use smaller inputs", floats);
    zeros_.reset(static_cast<float*>(zeros));
    count_ = floats;
    return {};
  }
  const float* data() const { return zeros_.get(); }

 private:
  std::unique_ptr<float, decltype(&std::free)> zeros_{nullptr, std::free};
  size_t count_ = 0;
};

class WeightCache;

// What the kernels of one backend share.
struct Context {
  Context(const Microkernels& microkernels, int threads, WeightCache& cache)
      : pool(threads), simd(microkernels), weights(cache) {}

  CopyFunction Copier(int element_bytes) const { return simd.copy[std::min(element_bytes / 2, 3)]; }
  TransposeFunction Transposer(int element_bytes) const { return simd.transpose[std::min(element_bytes / 2, 3)]; }

  ThreadPool pool;
  const Microkernels& simd;
  const IntegerLoops* integers = nullptr;  // Null if the build has none.
  bool halves = false;                     // Whether products with constant weights multiply in float16.
  int64_t half_steps = 0;
  WeightCache& weights;
  Scratch scratch{pool.threads()};  // A part for each thread.
  Scratch tiles{
      pool.threads()};  // The same, for the registers of map programs, which run in the midst of other kernels.
  Scratch rings{pool.threads()};  // The same, for the lines that pass along a chain.
  Scratch shared{1};              // One part for all threads.
  Padding padding;
};

}  // namespace strida::cpu
