#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "core/kept.h"
#include "program/map_program.h"

// The inner loops, which simd/ defines once for each instruction set. Strides are in elements unless they say
// otherwise. No microkernel touches memory outside the elements that its arguments describe.
namespace strida::cpu {

inline constexpr int kMaxLanes = 16;  // Floats in the widest vector.

// Rows of floats, each contiguous.
struct FloatRows {
  const float* data = nullptr;
  int64_t stride = 0;
};

// Where a block of sums goes: output = clamp(start + sum + addend). Null rows count as zeros, and NaN passes the clamp.
struct Sink {
  float* output;
  int64_t output_stride;
  FloatRows start;
  FloatRows addend;
  bool clamps = false;
  float low = 0;
  float high = 0;

  // The same, from a later row on.
  Sink From(int64_t row) const {
    Sink sink = *this;
    sink.output += row * output_stride;
    if (start.data != nullptr) sink.start.data += row * start.stride;
    if (addend.data != nullptr) sink.addend.data += row * addend.stride;
    return sink;
  }
};

// sum[r, c] = the sum over taps t and over k < depth of a[t * a_tap_stride + r][a_offset + k] * b[t * depth + k, c].
struct GemmArgs {
  const float* const* a;
  int64_t a_tap_stride;
  int64_t a_offset;
  int64_t taps;
  int64_t depth;
  const float* b;
  int64_t b_stride;
  int64_t rows;
  int64_t columns;
  const float* upcoming;  // What the next call will read as b, to be fetched into the cache meanwhile.
  Sink sink;
  bool fetches_sink = false;  // Whether to fetch the output and the addend too, which are not in the nearest caches.
};

inline constexpr int kRowPanels = 4;

struct WinogradOutputArgs {
  FloatRows points;  // For each point, the channels padded to whole vectors.
  int64_t channels;
  const Sink* lines;  // For each line of the tile. Their rows are pixels.
  int64_t height;
  int64_t pixel;  // Where the tile starts in them.
  int64_t width;
};

// The two ends of a Winograd convolution, for one tile. Pixels and points are in row-major order.
struct WinogradTransforms {
  // Six points along an axis are 0, these two with both signs, and infinity. Whole numbers give four times the error.
  static constexpr float kNear = 0.625f;
  static constexpr float kFar = 1.5f;

  int window;  // The side of the convolution's window, and that of a tile of its output.
  int tile;
  void (*input)(const float* const* pixels, int64_t channels, float* points, int64_t point_stride);
  void (*output)(const WinogradOutputArgs&);

  int side() const { return window + tile - 1; }
  int points() const { return side() * side(); }
};

// A window along one spatial axis.
struct WindowAxis {
  int64_t input_size = 1;
  int64_t input_stride = 0;
  int64_t output_size = 1;
  int64_t size = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t pad = 0;
};

// Windows that slide along a few lines of the output together. The channels of a pixel are contiguous.
struct DepthwiseArgs {
  static constexpr int kMaxLines = 4;

  // For each row of the window, and then each of kMaxLines lines, pixel 0 of the input's line, or of as many zeros.
  const float* const* inputs;
  int64_t window_rows;
  int64_t lines;
  WindowAxis axis;
  int64_t begin;  // The output pixels to compute.
  int64_t end;
  int64_t channels;
  // The channels of a group. It has no more inputs than outputs, and a vector holds whole groups.
  int64_t group_inputs;
  int64_t group_outputs;
  const float* weights;       // [vector of channels, window row, input of the group, tap along the line].
  float* outputs[kMaxLines];  // At pixel `begin`.
  Sink sink;                  // For all the lines. Its start is the same for every pixel, and it has no addend.
};

// A window that slides along one line of the output. The channels of a pixel are contiguous.
struct PoolArgs {
  std::span<const float* const> inputs;  // Pixel 0 of each of the window's lines that is not padding.
  WindowAxis axis;
  int64_t begin;  // The output pixels to compute.
  int64_t end;
  int64_t channels;
  const float* scales;  // Average: for each output pixel, a factor to go with line_scale.
  float line_scale;
  float* output;  // At pixel `begin`.
  int64_t output_stride;
};

// Where a map's operand lies.
enum class Distance : uint8_t {
  kNear,
  kFar,           // Too large for a core's own caches, and without gaps, so what follows is worth fetching ahead.
  kBeyondCaches,  // An output that no cache could hold, and so is worth writing past them.
};

// An operand of a map operation. Column c of row r is at data + r * row_bytes, element c. A value that is the same all
// along a row is stored many times and has a column_mask of 0, so that loops need no case for it.
struct Tile {
  std::byte* data;
  int64_t row_bytes;
  int64_t column_mask;
  Distance distance;
};

// One of a sequence of float32 operations, on the result so far and the next input. From kNeg on they ignore that
// input, and for kAtLeast and kAtMost it is not NaN. kFromBytes can only come first, and says that input 0 is uint8.
// clang-format off
enum class Link : uint8_t {
  kAdd, kSub, kSubFrom, kMul, kDiv, kDivInto, kMin, kMax, kAtLeast, kAtMost,
  kNeg, kAbs, kSqrt, kSquare, kExp, kLog, kTanh, kSigmoid, kFromBytes
};
// clang-format on

struct TileArgs {
  static constexpr int kMaxInputs = 12;

  int64_t rows;
  int64_t columns;
  Tile output;
  Tile inputs[kMaxInputs];
  int64_t repeats = kMaxLanes;  // How many times a repeated value is stored.
  std::span<const Link> links;
  const uint8_t* table = nullptr;  // Of 256 bytes.
};
using TileFunction = void (*)(const TileArgs&);

// Operations on float32 tiles a, b, c and d.
struct FloatOps {
  TileFunction neg, abs, cube, sqrt, exp, expm1, log, log1p, sin, cos, tan, tanh, sigmoid, erf;
  TileFunction add, sub, mul, div, min, max;
  TileFunction mul_add;      // a * b + c, rounded twice.
  TileFunction clamp;        // min(max(a, b), c), where b and c are not NaN.
  TileFunction swish;        // a * sigmoid(a).
  TileFunction hard_swish;   // a * clamp(a * b + c, 0, 1).
  TileFunction gelu;         // a * c * (1 + erf(a * b)).
  TileFunction leaky;        // a < 0 ? a * b : a.
  TileFunction select_less;  // a < b ? c : d.
  TileFunction to_bytes;     // uint8(clamp(round(a) + b, 0, 255)).
  TileFunction quantize;     // The same of a / c.
  TileFunction dequantize;   // (a - b) * c, where a is uint8.
};

// A matrix of any element type.
struct Strided {
  std::byte* data;
  int64_t row_stride;
  int64_t column_stride;
  int64_t upcoming = 0;  // Unless 0, how far away the next copy's matrix is, to be fetched into the cache meanwhile.
  Distance distance = Distance::kNear;
};
using CopyFunction = void (*)(const Strided& from, const Strided& to, int64_t rows, int64_t columns);

// to[row_starts[r] + c] = from[column_starts[c] + r], with at least kMinSide rows and columns.
struct TransposeArgs {
  static constexpr int kMinSide = 8;

  const std::byte* from;
  const int64_t* column_starts;
  std::byte* to;
  const int64_t* row_starts;
  int64_t rows;
  int64_t columns;
  bool prefetch;
};
using TransposeFunction = void (*)(const TransposeArgs&);

// How to make one vector of 32-bit words in each row of a target, out of vectors of the sources' rows.
struct Strand {
  static constexpr int kMaxWindows = 6;

  struct Window {
    int source;
    int64_t offset;
    uint64_t read;             // A bit for each lane to load.
    uint64_t written;          // A bit for each lane of the target that comes from here.
    int32_t picks[kMaxLanes];  // For each lane of the target, which lane that is.
  };

  int64_t offset;
  int window_count;
  Window windows[kMaxWindows];
};
using WeaveFunction = void (*)(std::span<const Strand>, const FloatRows* sources, float* to, int64_t to_stride,
                               int64_t rows);

struct RowArgs {
  FloatRows input;
  float* output;
  int64_t output_stride;
  int64_t rows;
  int64_t columns;
};

// output = (input - mean) / sqrt(variance + epsilon) * gain + bias. Null rows of gain or bias are left out.
struct NormArgs {
  RowArgs rows;
  bool centred;
  float epsilon;
  FloatRows gain;
  FloatRows bias;
};

// The dot product of each of a few rows with each of many.
struct RowDotArgs {
  FloatRows few;
  int64_t few_count;
  FloatRows many;
  int64_t many_count;
  int64_t depth;
  float* output;
  int64_t output_few_stride;
  int64_t output_many_stride;
};

// One more block of a running softmax. With s = scores * scale + addends, it raises `largest` to cover s, replaces the
// scores with the weights exp(s - largest), and adds them to `totals`. Earlier weights must shrink by `decays`, which
// it applies to `totals` itself. A row whose total is NaN gets weights and a decay of zero.
struct WeighArgs {
  static constexpr int kMaxAddends = 2;
  static constexpr int kUpcoming = 4;

  float* scores;  // The rows are padded to whole vectors.
  int64_t stride;
  int64_t rows;
  int64_t columns;
  float* largest;  // These three have one number for each row.
  float* totals;
  float* decays;
  float scale = 1;
  int addend_count = 0;
  FloatRows addends[kMaxAddends];
  // As many rows of each of these, to be fetched into the cache meanwhile.
  FloatRows upcoming[kUpcoming];
  int64_t upcoming_columns = 0;
};

// Contiguous rows to fold into totals. Those of sums and products are 64 bits wide, and others have the input's type.
struct FoldArgs {
  const std::byte* input;
  int64_t stride;
  int64_t rows;
  int64_t columns;
  int64_t position;  // How many elements each total has taken in already.
  std::byte* totals;
  int64_t* positions;  // A search keeps here where it first met each total.
};

// An associative operation, applied in two directions.
struct Fold {
  void (*along)(const FoldArgs&);   // A total for each row.
  void (*across)(const FoldArgs&);  // A total for each column.
};

// Loops that do nothing else, to measure the machine. Each returns a sum of all its work.
struct PeakLoops {
  float (*multiply_add)(int64_t rounds, float growth);
  int64_t flops_per_round;
  float (*read)(const float* data, int64_t count);  // A multiple of 8 * kMaxLanes.
};

struct CodedLoops;
struct IntegerLoops;
struct SortLoops;

struct Microkernels {
  const char* isa;
  int lanes;

  // Takes up to panel_columns columns. The rows of b are b_stride apart, and padded to whole vectors.
  void (*gemm)(const GemmArgs&);
  int panel_columns;
  int tile_rows;  // Of a full panel.
  // The same product for one tap and few rows, where b's columns are contiguous and b_stride apart.
  void (*dots)(const GemmArgs&);
  // The same for one tap and one row, where b is up to kRowPanels whole panels, one after another.
  void (*row_product)(const GemmArgs&);
  WinogradTransforms winograd[3];

  void (*depthwise)(const DepthwiseArgs&);
  void (*max_pool)(const PoolArgs&);
  void (*average_pool)(const PoolArgs&);

  void (*softmax)(const RowArgs&, bool log);
  void (*norm)(const NormArgs&);
  void (*row_dots)(const RowDotArgs&);
  void (*weigh)(const WeighArgs&);
  void (*scale_rows)(const RowArgs&, const float* factors);
  // For kAdd, kMul, kMin or kMax, on bool, uint8, int32, or a type of 64 bits, or float32. The last two can search.
  Fold (*find_fold)(MapOp op, DType type, bool searches);
  // output = (accumulate ? output : 0) + weight * input.
  void (*add_scaled)(const float* input, float weight, bool accumulate, float* output, int64_t count);

  FloatOps ops;
  TileFunction sequence;  // Applies the links to input 0.
  TileFunction look_up;   // table[a], from uint8 to uint8.
  // Null if there is none. `from` is the type of the last operand, and `to` that of the result.
  TileFunction (*find_typed_op)(MapOp op, DType from, DType to);
  CopyFunction copy[4];            // For elements of 1, 2, 4 and 8 bytes.
  TransposeFunction transpose[4];  // Likewise.
  // Copies bytes, at least 64 of them, past the caches. Call end_streams before another thread reads them.
  void (*stream)(const std::byte* from, std::byte* to, int64_t size);
  void (*end_streams)();
  WeaveFunction weave;  // Null where loads and stores have no masks.

  const CodedLoops* coded;
  const IntegerLoops* integers;  // Best first. The last needs no extension.
  const SortLoops* sort;
  PeakLoops peak;
};

// Those that this machine can run, best first.
std::span<const Microkernels> SupportedMicrokernels();

}  // namespace strida::cpu
