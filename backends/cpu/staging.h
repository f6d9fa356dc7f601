#pragma once

#include "cpu/context.h"

namespace strida::cpu {

// A target this large does not stay in any cache. Its blocks are put together in the first level and written past the
// others, which saves reading the target's old contents.
inline constexpr int64_t kMinStreamedBytes = 16 << 20;
inline constexpr int64_t kMinStagedBytes = 1 << 10;
inline constexpr int64_t kMaxStagedBytes = 16 << 10;

inline bool CanStage(int64_t bytes) { return bytes >= kMinStagedBytes && bytes <= kMaxStagedBytes; }

// Copies a block to contiguous memory, past the caches.
inline void CopyStaged(const Context& context, const Strided& from, std::byte* to, int64_t rows, int64_t columns,
                       int size) {
  alignas(kHostAlignment) std::byte stage[kMaxStagedBytes];
  context.Copier(size)(from, {stage, columns, 1}, rows, columns);
  context.simd.stream(stage, to, rows * columns * size);
}

}  // namespace strida::cpu
