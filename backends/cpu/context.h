#pragma once

#include <algorithm>

#include "core/arithmetic.h"
#include "core/thread_pool.h"
#include "cpu/microkernels.h"
#include "cpu/scratch.h"
#include "program/host_backend.h"

namespace strida::cpu {

using Slots = std::span<const Binding>;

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

// Whether an operand is too large for a core's own caches, so that prefetching pays.
inline bool IsFar(const Operand& operand) { return operand.layout.count() * SizeOf(operand.type) > (1 << 20); }

// Starts to bring some bytes, which need not exist, into the second-level cache.
inline void Prefetch(const std::byte* data, int64_t size) {
  for (int64_t i = 0; i < size; i += 64) __builtin_prefetch(data + i, 0, 2);
}

inline float* Floats(std::byte* data) { return reinterpret_cast<float*>(data); }
inline std::byte* Bytes(float* data) { return reinterpret_cast<std::byte*>(data); }

// A layout that stays at address 0, for a walker's operand whose strides are filled in afterwards.
inline Layout Still(const Dims& sizes) { return {.sizes = sizes, .strides = Dims(sizes.size(), 0)}; }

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
  // These three have a part for each thread.
  Scratch scratch{pool.threads()};
  Scratch tiles{pool.threads()};  // The registers of map programs, which run in the midst of other kernels.
  Scratch rings{pool.threads()};  // The lines that pass along a chain.
  Scratch shared{1};
  Padding padding;
};

}  // namespace strida::cpu
