#pragma once

#include "cpu/microkernels.h"
#include "program/primitive.h"

// The inner loops of products whose weights stay compressed, and whose other factor is float32.
namespace strida::cpu {

// A panel of packed weights is a run of blocks. Each has a scale for every column, perhaps a zero too, and then its
// rows: float16, or int8, or 32-bit words whose low nibbles are four rows and whose high nibbles are the next four.
struct CodedPanel {
  static constexpr int64_t kRowMultiple = 8;

  int64_t scale_bytes() const { return (width * (half_scales ? 2 : 4) + 3) / 4 * 4; }
  int64_t header_bytes() const { return scale_bytes() + (has_zeros ? (width + 3) / 4 * 4 : 0); }
  int64_t row_nibbles() const { return width * (coding == Coding::kHalves ? 4 : coding == Coding::kBytes ? 2 : 1); }
  int64_t block_bytes() const {
    return header_bytes() + (block + kRowMultiple - 1) / kRowMultiple * (kRowMultiple / 2) * row_nibbles();
  }

  Coding coding;
  bool half_scales;
  bool has_zeros;  // Otherwise they are 0, or 8 for nibbles. They are int8.
  int64_t block;
  int64_t rows;
  int64_t width;  // The columns, padded to whole vectors.
  const std::byte* data;
};

// A run of floats as (256 * high + low) * scale, which keeps 15 bits of the largest and suits dot products of bytes.
struct SplitRun {
  static constexpr int kLength = 32;

  int8_t high[kLength];
  int8_t low[kLength];
  float scale;
  int32_t total;  // Of 256 * high + low.
};

// Rows of float16, padded with zeros to CodedPanel::kRowMultiple. Each is to be multiplied by its scale.
struct HalfRows {
  uint16_t* data;
  int64_t stride;
  float* scales;
  int64_t count;
};

struct CodedLoops {
  // Writes rows [first, first + count) as float32, `width` apart.
  void (*decode)(const CodedPanel&, int64_t first, int64_t count, float* to);
  // One row times a panel.
  void (*row_product)(const CodedPanel&, const float* row, int64_t columns, const Sink&);
  // False if the runs would lose too much: if one's largest dwarfs the rest, is tiny, or is not finite.
  bool (*split)(const float* row, int64_t runs, SplitRun* to);

  // Null unless the processor may have float16 arithmetic. This fills in the rows from those of `args`.
  void (*to_halves)(const GemmArgs& args, const HalfRows& to);
  // For a normalized panel of one block.
  void (*half_gemm)(const HalfRows&, const CodedPanel&, int64_t columns, const Sink&);
};

}  // namespace strida::cpu
