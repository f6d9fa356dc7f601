#pragma once

#include <limits>
#include <vector>

#include "cpu/coded_loops.h"

// The inner loops of integer products. They read and write whole vectors of sums, weights and staged words.
namespace strida::cpu {

struct Bounds {
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();
};

// What becomes of a sum in registers. Each step rounds as the map program that it stands for does.
struct Requantization {
  // First v = float(sum) * scale + bias. Then, if it `continues`, v = clamp(v, inner), and unless `rescale` is 0,
  // v = round(v) * rescale; and a residual is added: a float, or else (byte - zero) * scale.
  bool continues = false;
  Bounds inner;
  float rescale = 0;
  bool residual_is_bytes = false;
  float residual_zero = 0;
  float residual_scale = 1;
  // Last, v = clamp(v, outer), and a byte is round(v) + zero, for which those bounds leave room.
  Bounds outer;
  bool gives_bytes = false;
  int32_t zero = 0;
  uint8_t least_byte = 0;  // That of outer.low.
};

// Where a block of sums goes.
struct Requantized {
  const Requantization* steps;
  int64_t columns;
  const float* scales;  // These two are for each column.
  const float* biases;
  Strided residual;  // Its data may be null. Both have contiguous rows.
  Strided output;
};

// sums[r, c] = start[c] + the sum over k < depth of (a[r, k] - input_offset) * b[k, c], where b is one panel.
struct IntegerGemmArgs {
  const uint8_t* a;  // Or int16, for loops that widen.
  int64_t a_row_bytes;
  const int8_t* b;  // [depth / group, width, group].
  int64_t depth;
  int64_t rows;
  int64_t width;  // Of b and of the sums.
  const int32_t* start;
  int32_t* sums;          // With room for kSpareRows more.
  const Requantized* to;  // Unless it is null, the sums go on there.
  bool keeps_sums;        // Otherwise they may all pass through the first rows.
  bool fetches;           // Whether to fetch the next panel into the cache meanwhile.
};

inline constexpr int kSpareRows = 8;

// Makes a 32-bit word of each channel of each pixel, with a byte from each of four lines.
struct InterleaveArgs {
  const uint8_t* lines[4];
  int64_t pixel_stride;
  int64_t pixels;
  int64_t channels;
  uint8_t flip;  // Bits to change in each byte.
  uint32_t* words;
};

// sums[p, c] = start[c] + the sum over terms t of dot(words[p * pixel_stride + offsets[t] + c], weights[t, c]).
struct SlideArgs {
  static constexpr int kPixelMultiple = 8;

  const uint32_t* words;
  int64_t pixel_stride;
  std::span<const int64_t> offsets;
  const int32_t* weights;
  int64_t weights_stride;
  const int32_t* start;
  int64_t pixels;
  int64_t width;  // Of the sums.
  int32_t* sums;
};

// A window of three taps along a few lines, and of at most three rows, from bytes to bytes in registers.
struct SlideThreeArgs {
  static constexpr int kMaxLines = 8;

  const uint8_t* inputs[kMaxLines][3];  // For each line and row of the window, channel 0 of pixel 0.
  std::byte* outputs[kMaxLines];        // At pixel `begin`.
  int64_t lines;
  WindowAxis axis;  // Its stride is 1 or 2, and its dilation 1.
  int64_t begin;
  int64_t end;
  uint8_t padding;
  const int32_t* weights;  // As for a slide of three terms.
  int64_t weights_stride;
  const int32_t* start;
  Requantized to;  // It does not continue, and its output gives only the stride.
};

// What the processor must have beyond the instruction set of the Microkernels.
enum class Extension : uint8_t { kNone, kAvxVnni, kAvx512Vnni, kDotProduct, kI8mm, kHalves };

bool Has(Extension extension);

// One way to multiply bytes. None saturates.
struct IntegerLoops {
  const char* name;
  Extension extension;
  int input_offset;  // 128 where the instruction takes signed bytes.

  void (*gemm)(const IntegerGemmArgs&);
  int panel_columns;
  int group;  // The neighbours along the depth that lie together in a panel.
  int depth_multiple;
  // Null unless gemm takes int16.
  void (*widen)(const uint8_t* from, int64_t count, int16_t* to);

  void (*interleave)(const InterleaveArgs&);
  void (*slide)(const SlideArgs&);
  void (*slide_three)(const SlideThreeArgs&);  // It may be null.
  int word_taps;                               // How many numbers a word holds for it: 1, 2 or 4.
  int word_offset;                             // What is to be subtracted from those.

  void (*requantize)(const int32_t* sums, int64_t width, int64_t rows, const Requantized& to);
  // One row times a panel of nibbles whose blocks are whole runs. Null where floats are as fast.
  void (*nibble_product)(const CodedPanel&, const SplitRun* row, int64_t columns, const Sink&);
};

// Those that this machine can run, best first.
std::vector<const IntegerLoops*> SupportedIntegerLoops(const Microkernels& simd);

}  // namespace strida::cpu
