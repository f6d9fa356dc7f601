#pragma once

#include <cmath>
#include <cstring>

#include "cpu/integer_loops.h"
#include "cpu/simd/sums.h"

// An optional instruction of arm64 on the vectors %0, %1 and %2, by its encoding %3, since some assemblers take such
// names only where the whole file may use them.
#define STRIDA_ARM_INSTRUCTION                                                                     \
  ".ifndef .Lstrida_v0\n"                                                                          \
  ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n" \
  ".set .Lstrida_v\\n, \\n\n"                                                                      \
  ".endr\n"                                                                                        \
  ".endif\n"                                                                                       \
  ".inst %3 | .Lstrida_%0 | (.Lstrida_%1 << 5) | (.Lstrida_%2 << 16)"

// Narrow numbers on their way to and from 32-bit lanes.
HWY_BEFORE_NAMESPACE();
namespace strida::cpu::STRIDA_ISA {

using Words = hn::Vec<decltype(kInts)>;

HWY_INLINE Words LoadWords(const void* from) { return hn::LoadU(kInts, static_cast<const int32_t*>(from)); }

HWY_INLINE Words SplatWord(const void* from) {
  int32_t word;
  std::memcpy(&word, from, sizeof word);
  return hn::Set(kInts, word);
}

HWY_INLINE Vector ToFloats(Words words) { return hn::ConvertTo(kFloats, words); }

template <typename Byte>
HWY_INLINE Words LoadBytes(const void* from, Whole /*lanes*/ = {}) {
  return hn::PromoteTo(kInts, hn::LoadU(hn::Rebind<Byte, FloatTag>(), static_cast<const Byte*>(from)));
}

template <typename Byte>
HWY_INLINE Words LoadBytes(const void* from, Part lanes) {
#if HWY_TARGET == HWY_AVX3
  const hn::Rebind<Byte, FloatTag> bytes;
  return hn::PromoteTo(kInts, hn::MaskedLoad(hn::FirstN(bytes, lanes.count), bytes, static_cast<const Byte*>(from)));
#else
  if (kLanes == 1 || lanes.count == kLanes) return LoadBytes<Byte>(from);
  Byte padded[kLanes] = {};
  std::memcpy(padded, from, lanes.count);
  return LoadBytes<Byte>(padded);
#endif
}

// Each word is from 0 to 255.
HWY_INLINE void StoreBytes(Words words, void* to, Whole /*lanes*/ = {}) {
#if HWY_TARGET == HWY_AVX3
  _mm_storeu_si128(static_cast<__m128i*>(to), _mm512_maskz_cvtepi32_epi8(0xFFFF, words.raw));
#else
  const hn::Rebind<uint8_t, FloatTag> bytes;
  hn::StoreU(hn::DemoteTo(bytes, words), bytes, static_cast<uint8_t*>(to));
#endif
}

HWY_INLINE void StoreBytes(Words words, void* to, Part lanes) {
#if HWY_TARGET == HWY_AVX3
  _mm_mask_storeu_epi8(to, (1U << lanes.count) - 1, _mm512_maskz_cvtepi32_epi8(0xFFFF, words.raw));
#else
  if (kLanes == 1 || lanes.count == kLanes) return StoreBytes(words, to);
  uint8_t padded[kLanes];
  StoreBytes(words, padded);
  std::memcpy(to, padded, lanes.count);
#endif
}

HWY_INLINE Vector LoadHalves(const void* from) {
#if HWY_TARGET == HWY_SCALAR
  return Splat(FromFloat16(*static_cast<const uint16_t*>(from)));  // Highway's has no infinity.
#else
  const hn::Rebind<hwy::float16_t, FloatTag> halves;
  return hn::PromoteTo(kFloats, hn::LoadU(halves, static_cast<const hwy::float16_t*>(from)));
#endif
}

// For values well within the range of int32. Ties go to even.
HWY_INLINE Words Nearest(Vector value) {
#if HWY_TARGET == HWY_AVX3
  return {_mm512_maskz_cvtps_epi32(0xFFFF, value.raw)};
#elif HWY_TARGET == HWY_AVX2
  return {_mm256_cvtps_epi32(value.raw)};
#elif HWY_TARGET == HWY_NEON
  return Words(vcvtnq_s32_f32(value.raw));
#else
  return hn::Set(kInts, std::isnan(value.raw) ? 0 : static_cast<int32_t>(std::nearbyint(value.raw)));
#endif
}

// The same toward zero.
HWY_INLINE Words Truncated(Vector value) {
#if HWY_TARGET == HWY_AVX3
  return {_mm512_maskz_cvttps_epi32(0xFFFF, value.raw)};
#else
  return hn::ConvertTo(kInts, value);
#endif
}

// Those of vector v of a block.
HWY_INLINE Vector LoadScales(const CodedPanel& panel, const std::byte* block, int v) {
  return panel.half_scales ? LoadHalves(block + v * kLanes * 2)
                           : Whole().Load(reinterpret_cast<const float*>(block) + v * kLanes);
}

// Calls visit(integral_constant) with the number of vectors in a panel of this width.
template <int kVectors = kPanelVectors, typename Visit>
HWY_INLINE void WithVectors(int64_t width, const Visit& visit) {
  if constexpr (kVectors > 1) {
    if (width < kVectors * kLanes) return WithVectors<kVectors - 1>(width, visit);
  }
  visit(std::integral_constant<int, kVectors>());
}

// One row of weights waits for memory. This far ahead, a fetch arrives in time.
inline constexpr int64_t kFetchAheadBytes = 2048;

void AddHalves(CodedLoops& loops);

}  // namespace strida::cpu::STRIDA_ISA
HWY_AFTER_NAMESPACE();
