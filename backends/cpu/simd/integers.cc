#include <algorithm>
#include <utility>

#include "cpu/simd/dots.h"
#include "cpu/simd/nibbles.h"
#include "cpu/simd/slides.h"

// Products of matrices of bytes, and the tables of all the integer loops.
HWY_BEFORE_NAMESPACE();
namespace strida::cpu::STRIDA_ISA {
namespace {

// Each step fetches a little of what is upcoming. Any more code here, and compilers spill the sums.
template <typename Way, int kRows, int kVectors>
HWY_NOINLINE void MultiplyTile(const IntegerGemmArgs& args, const uint8_t* a, int32_t* to, const int8_t* upcoming,
                               int64_t fetch_stride) {
  constexpr int64_t kWidth = kVectors * kLanes;
  constexpr int64_t kInputBytes = Way::kGroup * Way::kSteps * (Way::kWidens ? 2 : 1);
  const int64_t stride = args.a_row_bytes;
  const int8_t* b = args.b;
  const int8_t* const end = b + args.depth * kWidth;
  Words sums[kRows][kVectors];
  STRIDA_UNROLL
  for (int i = 0; i < kRows * kVectors; ++i) {
    sums[i / kVectors][i % kVectors] = LoadWords(args.start + i % kVectors * kLanes);
  }
  do {
    decltype(Way::LoadInput(a)) inputs[kRows];
    STRIDA_UNROLL
    for (int r = 0; r < kRows && Way::kSteps > 1; ++r) inputs[r] = Way::LoadInput(a + r * stride);
    ForEachLane<Way::kSteps>([&](auto step) STRIDA_INLINE_LAMBDA {
      decltype(Way::LoadWeights(b)) weights[kVectors];
      STRIDA_UNROLL
      for (int v = 0; v < kVectors; ++v) weights[v] = Way::LoadWeights(b + v * kLanes * Way::kGroup);
      STRIDA_UNROLL
      for (int r = 0; r < kRows; ++r) {
        if constexpr (Way::kSteps == 1) inputs[r] = Way::LoadInput(a + r * stride);
        STRIDA_UNROLL
        for (int v = 0; v < kVectors; ++v) {
          sums[r][v] = Way::template Add<decltype(step)::value>(sums[r][v], inputs[r], weights[v]);
        }
      }
      b += kWidth * Way::kGroup;
    });
    if constexpr (kVectors == kPanelVectors) __builtin_prefetch(std::exchange(upcoming, upcoming + fetch_stride), 0, 2);
    a += kInputBytes;
  } while (b != end);
  STRIDA_UNROLL
  for (int i = 0; i < kRows * kVectors; ++i) hn::StoreU(sums[i / kVectors][i % kVectors], kInts, to + i * kLanes);
}

// Uses tiles of two neighbouring heights, since a short last tile would be slow.
template <typename Way, int kVectors, size_t... kIndex>
HWY_INLINE void MultiplyPanel(const IntegerGemmArgs& args, std::index_sequence<kIndex...> /*heights*/) {
  static constexpr decltype(&MultiplyTile<Way, 1, kVectors>) kByHeight[] = {MultiplyTile<Way, kIndex + 1, kVectors>...};
  constexpr int kStepDepth = Way::kGroup * Way::kSteps;
  const int64_t tiles = (args.rows + MaxRows(kVectors) - 1) / MaxRows(kVectors);
  const int64_t lower = args.rows / tiles;
  const int64_t taller = args.rows % tiles;
  const int8_t* upcoming = args.b + (args.fetches ? args.depth * args.width : 0);
  const int64_t fetch_stride = args.fetches ? std::min<int64_t>((args.width * kStepDepth + tiles - 1) / tiles, 64) : 0;
  const RowFinisher finish = args.to != nullptr ? FindFinisher(*args.to->steps, args.to->columns) : nullptr;
  for (int64_t tile = 0, row = 0; tile < tiles; ++tile, upcoming += args.depth / kStepDepth * fetch_stride) {
    const int64_t height = tile < taller ? lower + 1 : lower;
    int32_t* const sums = args.sums + (args.keeps_sums ? row : 0) * args.width;
    kByHeight[height - 1](args, args.a + row * args.a_row_bytes, sums, upcoming, fetch_stride);
    // Other ports than those that multiply do most of this, while the next tile begins.
    if (finish != nullptr) finish(sums, args.width, row, height, 0, *args.to);
    row += height;
  }
}

template <typename Way>
void Gemm(const IntegerGemmArgs& args) {
  WithVectors(args.width, [&](auto vectors) STRIDA_INLINE_LAMBDA {
    constexpr int kVectors = decltype(vectors)::value;
    MultiplyPanel<Way, kVectors>(args, std::make_index_sequence<MaxRows(kVectors)>());
  });
}

void Widen(const uint8_t* from, int64_t count, int16_t* to) {
  const hn::ScalableTag<int16_t> shorts;
  constexpr int64_t kShorts = HWY_LANES(int16_t);
  int64_t i = 0;
  for (; i + kShorts <= count; i += kShorts) {
    hn::StoreU(hn::PromoteTo(shorts, hn::LoadU(hn::Rebind<uint8_t, decltype(shorts)>(), from + i)), shorts, to + i);
  }
  for (; i < count; ++i) to[i] = from[i];
}

#if HWY_TARGET == HWY_NEON
// A panel is kPairs pairs of columns. Rows beyond the last repeat it.
template <int kPairs>
void MultiplyMatrices(const IntegerGemmArgs& args) {
  constexpr int kRowPairs = kSpareRows / 2;
  const RowFinisher finish = args.to != nullptr ? FindFinisher(*args.to->steps, args.to->columns) : nullptr;
  for (int64_t row = 0; row < args.rows; row += kSpareRows) {
    const uint8_t* a[kSpareRows];
    STRIDA_UNROLL
    for (int r = 0; r < kSpareRows; ++r) a[r] = args.a + std::min(row + r, args.rows - 1) * args.a_row_bytes;
    int32x4_t sums[kRowPairs][kPairs];
    STRIDA_UNROLL
    for (int i = 0; i < kRowPairs * kPairs; ++i) {
      const int32x2_t start = vld1_s32(args.start + 2 * (i % kPairs));
      sums[i / kPairs][i % kPairs] = vcombine_s32(start, start);
    }
    const int8_t* b = args.b;
    for (int64_t k = 0; k < args.depth; k += 16, b += 32 * kPairs) {
      int8x16_t columns[2 * kPairs];
      STRIDA_UNROLL
      for (int i = 0; i < 2 * kPairs; ++i) columns[i] = vld1q_s8(b + 16 * i);
      STRIDA_UNROLL
      for (int r = 0; r < kRowPairs; ++r) {
        const uint64x2_t upper = vreinterpretq_u64_u8(vld1q_u8(a[2 * r] + k));
        const uint64x2_t lower = vreinterpretq_u64_u8(vld1q_u8(a[2 * r + 1] + k));
        STRIDA_UNROLL
        for (int i = 0; i < 2 * kPairs; ++i) {
          AddMatrixProduct(sums[r][i % kPairs], i < kPairs ? vzip1q_u64(upper, lower) : vzip2q_u64(upper, lower),
                           columns[i]);
        }
      }
    }
    int32_t* const tile = args.sums + (args.keeps_sums ? row : 0) * args.width;
    STRIDA_UNROLL
    for (int i = 0; i < kRowPairs * kPairs; ++i) {
      int32_t* to = tile + 2 * (i / kPairs) * args.width + 2 * (i % kPairs);
      vst1_s32(to, vget_low_s32(sums[i / kPairs][i % kPairs]));
      vst1_s32(to + args.width, vget_high_s32(sums[i / kPairs][i % kPairs]));
    }
    if (finish != nullptr) finish(tile, args.width, row, std::min<int64_t>(kSpareRows, args.rows - row), 0, *args.to);
  }
}

void MatrixGemm(const IntegerGemmArgs& args) {
  args.width > kLanes ? MultiplyMatrices<4>(args) : MultiplyMatrices<2>(args);
}
#endif

// NibbleWay is void if there is none.
template <typename Way, typename NibbleWay>
constexpr IntegerLoops LoopsOf() {
  IntegerLoops loops = {.name = Way::kName,
                        .extension = Way::kExtension,
                        .input_offset = Way::kOffset,
                        .panel_columns = kPanelVectors * kLanes,
                        .group = Way::kGroup,
                        .depth_multiple = Way::kGroup * Way::kSteps,
                        .word_taps = Way::kWordTaps,
                        .word_offset = Way::kOffset};
  if constexpr (KeepsKernel("integer")) {
    loops.gemm = Gemm<Way>;
    loops.widen = Way::kWidens ? Widen : nullptr;
    loops.interleave = Interleave;
    loops.slide = Slide<Way>;
#if HWY_TARGET != HWY_SCALAR
    if constexpr (Way::kWordTaps == 4) loops.slide_three = SlideThree<Way>;
#endif
    loops.requantize = Requantize;
  }
  if constexpr (KeepsKernel("coded") && !std::is_void_v<NibbleWay>) loops.nibble_product = NibbleProduct<NibbleWay>;
  return loops;
}

#if STRIDA_X86_VECTORS
constexpr IntegerLoops kLoops[] = {LoopsOf<Vnni, Vnni>(), LoopsOf<Pairs, NibblePairs>()};
#elif HWY_TARGET == HWY_NEON
constexpr IntegerLoops WithMatrices(IntegerLoops loops) {
  loops.name = "i8mm";
  loops.extension = Extension::kI8mm;
  loops.input_offset = 0;
  loops.gemm = KeepsKernel("integer") ? MatrixGemm : nullptr;
  loops.panel_columns = loops.group = 8;
  return loops;
}

constexpr IntegerLoops kLoops[] = {WithMatrices(LoopsOf<DotProduct, DotProduct>()), LoopsOf<DotProduct, DotProduct>(),
                                   LoopsOf<Singles, void>()};
#else
constexpr IntegerLoops kLoops[] = {LoopsOf<Singles, void>()};
#endif

}  // namespace

void AddIntegers(Microkernels& table) { table.integers = kLoops; }

}  // namespace strida::cpu::STRIDA_ISA
HWY_AFTER_NAMESPACE();
