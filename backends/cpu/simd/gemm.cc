#include <array>
#include <utility>

#include "cpu/simd/sums.h"

HWY_BEFORE_NAMESPACE();
namespace strida::cpu::STRIDA_ISA {
namespace {

// For each step of a tile. A narrow one has no loads to spare.
constexpr int Fetches(int vectors) { return vectors == 1 ? 0 : vectors * kLanes > 2 * kLineFloats ? 2 : 1; }

// Some cores take a 512-bit operation as two halves, so a last vector that is half empty need cost only half.
template <bool kHalf>
HWY_INLINE Vector MulAddLast(Vector a, Vector b, Vector sum) {
#if HWY_TARGET == HWY_AVX3
  if constexpr (kHalf) {
    return {_mm512_castps256_ps512(hn::MulAdd(hn::LowerHalf(a), hn::LowerHalf(b), hn::LowerHalf(sum)).raw)};
  }
#endif
  return hn::MulAdd(a, b, sum);
}

// Computes `count` tiles, from `row` on. Each step fetches a little of what is upcoming, which the tiles share out.
template <int kRows, int kVectors, bool kHalf>
void MultiplyTiles(const GemmArgs& args, int64_t row, int64_t count, int64_t tiles_before, int64_t fetch_stride) {
  constexpr int kFetches = Fetches(kVectors);
  const int64_t depth = args.depth;
  const int64_t b_stride = args.b_stride;
  for (int64_t tile = tiles_before; tile < tiles_before + count; ++tile, row += kRows) {
    Vector at[kRows][kVectors];
    Sums<kRows, kVectors, Part> sums{row, 0, kRows, {args.columns - (kVectors - 1) * kLanes}, at};
    sums.Start(args.sink);
    const float* b = args.b;
    const auto* upcoming =
        reinterpret_cast<const std::byte*>(args.upcoming) + tile * args.taps * depth * kFetches * fetch_stride;
    const auto step = [&](const auto& factor_of) STRIDA_INLINE_LAMBDA {
      Vector weights[kVectors];
      STRIDA_UNROLL
      for (int v = 0; v < kVectors; ++v) weights[v] = Whole().Load(b + v * kLanes);
      STRIDA_UNROLL
      for (int i = 0; i < kFetches; ++i, upcoming += fetch_stride) __builtin_prefetch(upcoming, 0, 2);
      STRIDA_UNROLL
      for (int r = 0; r < kRows; ++r) {
        const Vector factor = factor_of(r);
        STRIDA_UNROLL
        for (int v = 0; v < kVectors - 1; ++v) at[r][v] = hn::MulAdd(factor, weights[v], at[r][v]);
        at[r][kVectors - 1] = MulAddLast<kHalf>(factor, weights[kVectors - 1], at[r][kVectors - 1]);
      }
      b += b_stride;
    };
    if (args.fetches_sink) sums.Prefetch(args.sink);
    for (int64_t tap = 0; tap < args.taps; ++tap) {
      const float* a[kRows];
      STRIDA_UNROLL
      for (int r = 0; r < kRows; ++r) a[r] = args.a[tap * args.a_tap_stride + row + r];
      const int64_t end = args.a_offset + depth;
      int64_t k = args.a_offset;
      if constexpr (kByLane) {
        for (; k + kLanes <= end; k += kLanes) {
          Vector factors[kRows];
          STRIDA_UNROLL
          for (int r = 0; r < kRows; ++r) factors[r] = Whole().Load(a[r] + k);
          ForEachLane<kLanes>([&](auto lane) STRIDA_INLINE_LAMBDA {
            step([&](int r) STRIDA_INLINE_LAMBDA { return hn::Broadcast<decltype(lane)::value>(factors[r]); });
          });
        }
        if (k == end) continue;
      }
      do {
        step([&](int r) STRIDA_INLINE_LAMBDA { return Splat(a[r][k]); });
      } while (++k < end);
    }
    sums.Finish(args.sink);
  }
}

// Uses tiles of two neighbouring heights, since a short last tile would be slow.
template <int kVectors, bool kHalf, size_t... kIndex>
HWY_INLINE void MultiplyPanel(const GemmArgs& args, std::index_sequence<kIndex...> /*heights*/) {
  static constexpr decltype(&MultiplyTiles<1, 1, false>) kByHeight[] = {MultiplyTiles<kIndex + 1, kVectors, kHalf>...};
  const int64_t tiles = (args.rows + MaxRows(kVectors) - 1) / MaxRows(kVectors);
  const int64_t height = args.rows / tiles;
  const int64_t taller = args.rows % tiles;
  constexpr int64_t kRowBytes = kVectors * kLanes * sizeof(float);
  const int64_t fetch_stride =
      std::min<int64_t>(kRowBytes / std::max(Fetches(kVectors), 1) / tiles + 1, kLineFloats * sizeof(float));
  if (taller > 0) kByHeight[height](args, 0, taller, 0, fetch_stride);
  kByHeight[height - 1](args, taller * (height + 1), tiles - taller, taller, fetch_stride);
}

template <int kVectors>
void Gemm(const GemmArgs& args) {
  if constexpr (kVectors > 1) {
    if (args.columns <= (kVectors - 1) * kLanes) return Gemm<kVectors - 1>(args);
  }
  constexpr std::make_index_sequence<MaxRows(kVectors)> kHeights;
  if constexpr (HWY_TARGET == HWY_AVX3) {
    if (args.columns <= kVectors * kLanes - kLanes / 2) return MultiplyPanel<kVectors, true>(args, kHeights);
  }
  MultiplyPanel<kVectors, false>(args, kHeights);
}

// One row waits for memory, which serves several streams faster than one. Prefetching them only slows it.
template <int kPanels>
void RowProduct(const GemmArgs& args) {
  constexpr int64_t kPanelColumns = kPanelVectors * kLanes;
  if constexpr (kPanels > 1) {
    if (args.columns < kPanels * kPanelColumns) return RowProduct<kPanels - 1>(args);
  }
  Vector at[1][kPanels * kPanelVectors];
  Sums<1, kPanels * kPanelVectors, Whole> sums{0, 0, 1, {}, at};
  sums.Start(args.sink);
  const int64_t depth = args.depth;
  const float* a = args.a[0] + args.a_offset;
  const float* b = args.b;
  for (int64_t k = 0; k < depth; ++k, b += kPanelColumns) {
    const Vector factor = Splat(a[k]);
    STRIDA_UNROLL
    for (int v = 0; v < kPanels * kPanelVectors; ++v) {
      const Vector weights = Whole().Load(b + v / kPanelVectors * depth * kPanelColumns + v % kPanelVectors * kLanes);
      at[0][v] = hn::MulAdd(factor, weights, at[0][v]);
    }
  }
  sums.Finish(args.sink);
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
  table.row_product = RowProduct<kRowPanels>;
}

}  // namespace strida::cpu::STRIDA_ISA
HWY_AFTER_NAMESPACE();
