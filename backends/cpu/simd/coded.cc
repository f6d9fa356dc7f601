#include <type_traits>

#include "cpu/simd/bytes.h"

// Compressed weights, read as float32.
HWY_BEFORE_NAMESPACE();
namespace strida::cpu::STRIDA_ISA {
namespace {

// One block of a panel that is kVectors wide.
template <Coding kCoding, bool kZeros, int kVectors>
class Block {
 public:
  HWY_INLINE Block(const CodedPanel& panel, const std::byte* block) : codes_(block + panel.header_bytes()) {
    STRIDA_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      zeros_[v] = kZeros && panel.has_zeros ? LoadBytes<int8_t>(block + panel.scale_bytes() + v * kLanes)
                                            : hn::Set(kInts, kCoding == Coding::kNibbles ? 8 : 0);
    }
  }

  HWY_INLINE const std::byte* Row(int64_t row) const {
    if constexpr (kCoding == Coding::kNibbles) return codes_ + (row >> 3) * kVectors * kLanes * 4;
    return codes_ + row * kVectors * kLanes * (kCoding == Coding::kHalves ? 2 : 1);
  }

  // Before it is scaled.
  HWY_INLINE Vector Load(int64_t row, int v) const {
    if constexpr (kCoding == Coding::kHalves) return LoadHalves(Row(row) + v * kLanes * 2);
    Words codes;
    if constexpr (kCoding == Coding::kNibbles) {
      const auto shift = static_cast<int>((row & 3) * 8 + (row & 4));
      codes = hn::And(hn::ShiftRightSame(LoadWords(Row(row) + v * kLanes * 4), shift), hn::Set(kInts, 15));
    } else {
      codes = LoadBytes<int8_t>(Row(row) + v * kLanes);
    }
    return ToFloats(kZeros ? hn::Sub(codes, zeros_[v]) : codes);
  }

 private:
  const std::byte* codes_;
  Words zeros_[kVectors];
};

// Calls visit(type_identity of the Block, integral_constant of its vectors).
template <typename Visit>
HWY_INLINE void WithBlock(const CodedPanel& panel, const Visit& visit) {
  WithVectors(panel.width, [&](auto vectors) STRIDA_INLINE_LAMBDA {
    constexpr int kVectors = decltype(vectors)::value;
    if (panel.coding == Coding::kHalves) {
      visit(std::type_identity<Block<Coding::kHalves, false, kVectors>>(), vectors);
    } else if (panel.coding == Coding::kNibbles) {
      visit(std::type_identity<Block<Coding::kNibbles, true, kVectors>>(), vectors);
    } else if (panel.has_zeros || kVectors < kPanelVectors) {
      visit(std::type_identity<Block<Coding::kBytes, true, kVectors>>(), vectors);
    } else {
      visit(std::type_identity<Block<Coding::kBytes, kVectors != kPanelVectors, kVectors>>(), vectors);
    }
  });
}

void Decode(const CodedPanel& given, int64_t first, int64_t count, float* to) {
  const CodedPanel panel = given;
  WithBlock(panel, [&](auto type, auto vectors) STRIDA_INLINE_LAMBDA {
    constexpr int kVectors = decltype(vectors)::value;
    const std::byte* data = panel.data + first / panel.block * panel.block_bytes();
    for (int64_t row = first % panel.block; count > 0; row = 0, data += panel.block_bytes()) {
      const typename decltype(type)::type block(panel, data);
      Vector scales[kVectors];
      STRIDA_UNROLL
      for (int v = 0; v < kVectors; ++v) scales[v] = LoadScales(panel, data, v);
      for (; row < panel.block && count > 0; ++row, --count, to += kVectors * kLanes) {
        __builtin_prefetch(block.Row(row) + kFetchAheadBytes);
        STRIDA_UNROLL
        for (int v = 0; v < kVectors; ++v) Whole().Store(hn::Mul(block.Load(row, v), scales[v]), to + v * kLanes);
      }
    }
  });
}

void RowProduct(const CodedPanel& given, const float* a, int64_t columns, const Sink& sink) {
  const CodedPanel panel = given;
  WithBlock(panel, [&](auto type, auto vectors) STRIDA_INLINE_LAMBDA {
    constexpr int kVectors = decltype(vectors)::value;
    Vector at[1][kVectors];
    Sums<1, kVectors, Part> sums{0, 0, 1, {columns - (kVectors - 1) * kLanes}, at};
    sums.Start(sink);
    const std::byte* data = panel.data;
    for (int64_t first = 0; first < panel.rows; first += panel.block, data += panel.block_bytes()) {
      const typename decltype(type)::type block(panel, data);
      // Even and odd rows have sums of their own, so that neither waits for the other.
      Vector parts[2][kVectors];
      STRIDA_UNROLL
      for (int v = 0; v < kVectors; ++v) parts[0][v] = parts[1][v] = Zeros();
      const auto add = [&](int64_t row, int part) STRIDA_INLINE_LAMBDA {
        __builtin_prefetch(block.Row(row) + kFetchAheadBytes);
        const Vector factor = Splat(a[first + row]);
        STRIDA_UNROLL
        for (int v = 0; v < kVectors; ++v) parts[part][v] = hn::MulAdd(factor, block.Load(row, v), parts[part][v]);
      };
      for (int64_t row = 0; row + 1 < panel.block; row += 2) {
        add(row, 0);
        add(row + 1, 1);
      }
      if (panel.block % 2 != 0) add(panel.block - 1, 0);
      STRIDA_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        at[0][v] = hn::MulAdd(hn::Add(parts[0][v], parts[1][v]), LoadScales(panel, data, v), at[0][v]);
      }
    }
    sums.Finish(sink);
  });
}

bool Split(const float* row, int64_t runs, SplitRun* to) {
  constexpr int kVectors = SplitRun::kLength / kLanes;
  constexpr int kLargest = 127 * 256;
  constexpr int kLeastOthers = 32 * SplitRun::kLength;  // The steps of all but the largest.
  const Words byte = hn::Set(kInts, 255);
  for (SplitRun* run = to; run < to + runs; ++run, row += SplitRun::kLength) {
    // Magnitudes order as their bits do, and NaN comes last, so that it is seen.
    Words bits = hn::Zero(kInts);
    STRIDA_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      bits = hn::Max(bits, hn::And(LoadWords(row + v * kLanes), hn::Set(kInts, INT32_MAX)));
    }
    const float largest = hn::GetLane(hn::BitCast(kFloats, hn::MaxOfLanes(kInts, bits)));
    if (largest != 0 && !(largest > 0x1p-100f && std::isfinite(largest))) return false;
    const Vector factor = Splat(largest != 0 ? kLargest / largest : 0);
    Words total = hn::Zero(kInts);
    Words magnitudes = total;
    STRIDA_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      const Words steps = Nearest(hn::Mul(Whole().Load(row + v * kLanes), factor));
      StoreBytes(hn::And(hn::ShiftRight<8>(hn::Add(steps, hn::Set(kInts, 128))), byte), run->high + v * kLanes);
      StoreBytes(hn::And(steps, byte), run->low + v * kLanes);
      total = hn::Add(total, steps);
      magnitudes = hn::Add(magnitudes, hn::Abs(steps));
    }
    if (largest != 0 && hn::GetLane(hn::SumOfLanes(kInts, magnitudes)) < kLargest + kLeastOthers) return false;
    run->scale = largest * (1.0f / kLargest);
    run->total = hn::GetLane(hn::SumOfLanes(kInts, total));
  }
  return true;
}

}  // namespace

void AddCoded(Microkernels& table) {
  static CodedLoops loops = {.decode = Decode, .row_product = RowProduct, .split = Split};
  AddHalves(loops);
  table.coded = &loops;
}

}  // namespace strida::cpu::STRIDA_ISA
HWY_AFTER_NAMESPACE();
