#pragma once

#include <utility>

#include "cpu/simd/bytes.h"

// One row times int4 weights, by dot products of bytes.
HWY_BEFORE_NAMESPACE();
namespace strida::cpu::STRIDA_ISA {

template <typename Way, int kVectors>
HWY_INLINE void AddRun(const std::byte* codes, const SplitRun& run, Words (&totals)[kVectors]) {
  Words highs[kVectors];
  Words lows[kVectors];
  STRIDA_UNROLL
  for (int v = 0; v < kVectors; ++v) highs[v] = lows[v] = hn::Zero(kInts);
  const Words mask = hn::Set(kInts, 0x0F0F0F0F);
  STRIDA_UNROLL
  for (int k = 0; k < SplitRun::kLength; k += 8) {
    STRIDA_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      const std::byte* at = codes + (k / 8 * kVectors + v) * kLanes * 4;
      if ((k / 8 * kVectors + v) * kLanes % kLineFloats == 0) __builtin_prefetch(at + kFetchAheadBytes);
      const Words words = LoadWords(at);
      const Words first = hn::And(words, mask);
      const Words second = hn::And(hn::ShiftRight<4>(words), mask);
      highs[v] = Way::Dot(Way::Dot(highs[v], first, SplatWord(run.high + k)), second, SplatWord(run.high + k + 4));
      lows[v] = Way::Dot(Way::Dot(lows[v], first, SplatWord(run.low + k)), second, SplatWord(run.low + k + 4));
    }
  }
  STRIDA_UNROLL
  for (int v = 0; v < kVectors; ++v) {
    if constexpr (requires { &Way::Join; }) {
      totals[v] = Way::Join(highs[v], lows[v]);
    } else {
      totals[v] = hn::Add(hn::ShiftLeft<8>(highs[v]), lows[v]);
    }
  }
}

template <typename Way>
void NibbleProduct(const CodedPanel& given, const SplitRun* run, int64_t columns, const Sink& sink) {
  const CodedPanel panel = given;
  WithVectors(panel.width, [&](auto vectors) STRIDA_INLINE_LAMBDA {
    constexpr int kVectors = decltype(vectors)::value;
    Vector at[1][kVectors];
    Sums<1, kVectors, Part> sums{0, 0, 1, {columns - (kVectors - 1) * kLanes}, at};
    sums.Start(sink);
    const std::byte* block = panel.data;
    for (int64_t first = 0; first < panel.rows; first += panel.block) {
      __builtin_prefetch(block + kFetchAheadBytes);
      __builtin_prefetch(block + kFetchAheadBytes + 64);
      const std::byte* codes = block + panel.header_bytes();
      for (int64_t k = 0; k < panel.block; k += SplitRun::kLength, ++run) {
        Words totals[kVectors];
        AddRun<Way>(std::exchange(codes, codes + SplitRun::kLength * kVectors * kLanes / 2), *run, totals);
        const Words total = hn::Set(kInts, run->total);
        STRIDA_UNROLL
        for (int v = 0; v < kVectors; ++v) {
          const Words origin = panel.has_zeros
                                   ? hn::Mul(total, LoadBytes<int8_t>(block + panel.scale_bytes() + v * kLanes))
                                   : hn::ShiftLeft<3>(total);
          const Vector sum = hn::Mul(ToFloats(hn::Sub(totals[v], origin)), Splat(run->scale));
          at[0][v] = hn::MulAdd(sum, LoadScales(panel, block, v), at[0][v]);
        }
      }
      block = codes;
    }
    sums.Finish(sink);
  });
}

}  // namespace strida::cpu::STRIDA_ISA
HWY_AFTER_NAMESPACE();
