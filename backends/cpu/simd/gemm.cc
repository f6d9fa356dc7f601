#include <array>
#include <utility>

#include "cpu/simd/sums.h"

HWY_BEFORE_NAMESPACE();
namespace strida::cpu::STRIDA_ISA {
namespace {

constexpr int kPanelVectors = kHas32Registers ? 4 : 2;
constexpr int kLineFloats = 16;

// A tile's sums, a row of b and an element of a fill the vector registers. Each row also takes a pointer register.
constexpr int MaxRows(int vectors) { return vectors == kPanelVectors ? 6 : 8; }

// Computes `count` tiles, from `row` on. Each step fetches a little of what is upcoming, which the tiles share out.
template <int kRows, int kVectors>
void MultiplyTiles(const GemmArgs& args, int64_t row, int64_t count, int64_t tiles_before) {
  constexpr int kFetchFloats = std::min<int>(kLineFloats, kVectors * kLanes);
  constexpr int kFetchingTiles = kVectors * kLanes / kFetchFloats;
  const int64_t depth = args.depth;
  const int64_t b_stride = args.b_stride;
  for (int64_t tile = tiles_before; tile < tiles_before + count; ++tile, row += kRows) {
    Vector at[kRows][kVectors];
    Sums<kRows, kVectors, Part> sums{row, 0, kRows, {args.columns - (kVectors - 1) * kLanes}, at};
    sums.Start(args.sink);
    const float* b = args.b;
    const float* upcoming = tile < kFetchingTiles ? args.upcoming + tile * args.taps * depth * kFetchFloats : b;
    for (int64_t tap = 0; tap < args.taps; ++tap) {
      const float* a[kRows];
      STRIDA_UNROLL
      for (int r = 0; r < kRows; ++r) a[r] = args.a[tap * args.a_tap_stride + row + r];
      const int64_t end = args.a_offset + depth;
      int64_t k = args.a_offset;
      do {
        Vector weights[kVectors];
        STRIDA_UNROLL
        for (int v = 0; v < kVectors; ++v) weights[v] = Whole().Load(b + v * kLanes);
        __builtin_prefetch(upcoming, 0, 2);
        STRIDA_UNROLL
        for (int r = 0; r < kRows; ++r) {
          const Vector factor = Splat(a[r][k]);
          STRIDA_UNROLL
          for (int v = 0; v < kVectors; ++v) at[r][v] = hn::MulAdd(factor, weights[v], at[r][v]);
        }
        b += b_stride;
        upcoming += kFetchFloats;
      } while (++k < end);
    }
    sums.Finish(args.sink);
  }
}

// Uses tiles of two neighbouring heights, since a short last tile would be slow.
template <int kVectors, size_t... kIndex>
HWY_INLINE void MultiplyPanel(const GemmArgs& args, std::index_sequence<kIndex...> /*heights*/) {
  static constexpr decltype(&MultiplyTiles<1, 1>) kByHeight[] = {MultiplyTiles<kIndex + 1, kVectors>...};
  const int64_t tiles = (args.rows + MaxRows(kVectors) - 1) / MaxRows(kVectors);
  const int64_t height = args.rows / tiles;
  const int64_t taller = args.rows % tiles;
  if (taller > 0) kByHeight[height](args, 0, taller, 0);
  kByHeight[height - 1](args, taller * (height + 1), tiles - taller, taller);
}

template <int kVectors>
void Gemm(const GemmArgs& args) {
  if constexpr (kVectors > 1) {
    if (args.columns <= (kVectors - 1) * kLanes) return Gemm<kVectors - 1>(args);
  }
  MultiplyPanel<kVectors>(args, std::make_index_sequence<MaxRows(kVectors)>());
}

// Four columns at a time share their loads of a, and keep four streams of b going.
void Dots(const GemmArgs& args) {
  constexpr int kColumns = 4;
  const Sink& sink = args.sink;
  for (int64_t column = 0; column < args.columns; column += kColumns) {
    const float* b[kColumns];
    for (int c = 0; c < kColumns; ++c) b[c] = args.b + std::min(column + c, args.columns - 1) * args.b_stride;
    for (int64_t row = 0; row < args.rows; ++row) {
      const float* a = args.a[row] + args.a_offset;
      Vector sums[kColumns] = {Zeros(), Zeros(), Zeros(), Zeros()};
      ForEachVector(0, args.depth, [&](int64_t k, auto lanes) STRIDA_INLINE_LAMBDA {
        const Vector factors = lanes.Load(a + k);
        STRIDA_UNROLL
        for (int c = 0; c < kColumns; ++c) sums[c] = hn::MulAdd(factors, lanes.Load(b[c] + k), sums[c]);
      });
      STRIDA_UNROLL
      for (int c = 0; c < kColumns; ++c) {
        if (column + c >= args.columns) break;
        float sum = SumOfLanes(sums[c]);
        if (sink.start.data != nullptr) sum += sink.start.data[row * sink.start.stride + column + c];
        if (sink.addend.data != nullptr) sum += sink.addend.data[row * sink.addend.stride + column + c];
        if (sink.clamps) sum = std::min(std::max(sum, sink.low), sink.high);
        sink.output[row * sink.output_stride + column + c] = sum;
      }
    }
  }
}

}  // namespace

void AddGemm(Microkernels& table) {
  table.gemm = Gemm<kPanelVectors>;
  table.panel_columns = kPanelVectors * kLanes;
  table.tile_rows = MaxRows(kPanelVectors);
  table.dots = Dots;
}

}  // namespace strida::cpu::STRIDA_ISA
HWY_AFTER_NAMESPACE();
