#pragma once

#include "cpu/simd/bytes.h"

// The ways to multiply bytes. Instructions that a processor may lack are written as assembly, so that the compiler
// uses them nowhere else. Each way has:
//
//   kGroup, kSteps   A lane sums kGroup products at once, and what is loaded of a row serves kSteps such steps.
//   kWidens          Whether rows are int16.
//   kOffset          What it subtracts from the rows' bytes.
//   LoadInput, LoadWeights, Add<step>   For a product of matrices.
//   kWordTaps, Dot   The same for two vectors of words, which each hold so many numbers.
HWY_BEFORE_NAMESPACE();
namespace strida::cpu::STRIDA_ISA {

#if STRIDA_X86_VECTORS

struct Vnni {
  static constexpr const char* kName = "vnni";
  static constexpr Extension kExtension = HWY_TARGET == HWY_AVX3 ? Extension::kAvx512Vnni : Extension::kAvxVnni;
  static constexpr int kGroup = 4, kSteps = 1, kWordTaps = 4, kOffset = 0;
  static constexpr bool kWidens = false;

  static HWY_INLINE Words Dot(Words sum, Words unsigned_bytes, Words signed_bytes) {
#if HWY_TARGET == HWY_AVX3
    asm("vpdpbusd %2, %1, %0" : "+v"(sum.raw) : "v"(unsigned_bytes.raw), "v"(signed_bytes.raw));
#else
    asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum.raw) : "x"(unsigned_bytes.raw), "x"(signed_bytes.raw));
#endif
    return sum;
  }
  static HWY_INLINE Words LoadInput(const uint8_t* from) { return SplatWord(from); }
  static HWY_INLINE Words LoadWeights(const int8_t* from) { return LoadWords(from); }
  template <int>
  static HWY_INLINE Words Add(Words sum, Words input, Words weights) {
    return Dot(sum, input, weights);
  }
};

// The instruction that multiplies bytes would saturate, so this takes pairs of int16.
struct Pairs {
  static constexpr const char* kName = "int16";
  static constexpr Extension kExtension = Extension::kNone;
  static constexpr int kGroup = 2, kSteps = 1, kWordTaps = 2, kOffset = 0;
  static constexpr bool kWidens = true;

  static HWY_INLINE Words Dot(Words sum, Words a, Words b) {
#if HWY_TARGET == HWY_AVX3
    const __m512i products = _mm512_madd_epi16(a.raw, b.raw);
#else
    const __m256i products = _mm256_madd_epi16(a.raw, b.raw);
#endif
    // The compiler would put the sum in another register, and copy it back.
    asm("vpaddd %1, %0, %0" : "+v"(sum.raw) : "v"(products));
    return sum;
  }
  static HWY_INLINE Words LoadInput(const uint8_t* from) { return SplatWord(from); }
  static HWY_INLINE Words LoadWeights(const int8_t* from) {
    const hn::Repartition<int16_t, FloatTag> shorts;
    return hn::BitCast(kInts, hn::PromoteTo(shorts, hn::LoadU(hn::Rebind<int8_t, decltype(shorts)>(), from)));
  }
  template <int>
  static HWY_INLINE Words Add(Words sum, Words input, Words weights) {
    return Dot(sum, input, weights);
  }
};

// Nibbles are too small for it to saturate, or for the products of a SplitRun to leave int16.
struct NibblePairs {
  using Shorts = hn::Repartition<int16_t, FloatTag>;

  static HWY_INLINE Words Dot(Words sum, Words nibbles, Words bytes) {
#if HWY_TARGET == HWY_AVX3
    const __m512i products = _mm512_maddubs_epi16(nibbles.raw, bytes.raw);
#else
    const __m256i products = _mm256_maddubs_epi16(nibbles.raw, bytes.raw);
#endif
    asm("vpaddw %1, %0, %0" : "+v"(sum.raw) : "v"(products));
    return sum;
  }
  // 256 * high + low.
  static HWY_INLINE Words Join(Words high, Words low) {
    const auto times = [](int16_t factor)
                           STRIDA_INLINE_LAMBDA { return hn::BitCast(kInts, hn::Set(Shorts(), factor)); };
    return Pairs::Dot(Pairs::Dot(hn::Zero(kInts), high, times(256)), low, times(1));
  }
};

#elif HWY_TARGET == HWY_NEON

struct DotProduct {
  static constexpr const char* kName = "dot";
  static constexpr Extension kExtension = Extension::kDotProduct;
  static constexpr int kGroup = 4, kSteps = 4, kWordTaps = 4, kOffset = 128;
  static constexpr bool kWidens = false;

  static HWY_INLINE Words Dot(Words sum, Words a, Words b) {
    constexpr int kSdot = 0x4E809400;
    asm(STRIDA_ARM_INSTRUCTION : "+w"(sum.raw) : "w"(a.raw), "w"(b.raw), "i"(kSdot));
    return sum;
  }
  static HWY_INLINE uint8x16_t LoadInput(const uint8_t* from) { return veorq_u8(vld1q_u8(from), vdupq_n_u8(128)); }
  static HWY_INLINE int8x16_t LoadWeights(const int8_t* from) { return vld1q_s8(from); }
  template <int kStep>
  static HWY_INLINE Words Add(Words sum, uint8x16_t input, int8x16_t weights) {
    constexpr int kSdotByLane = 0x4F80E000 | kStep % 2 << 21 | kStep / 2 << 11;
    asm(STRIDA_ARM_INSTRUCTION : "+w"(sum.raw) : "w"(weights), "w"(input), "i"(kSdotByLane));
    return sum;
  }
};

// Adds the products of two rows and two columns, each of eight bytes, to a 2x2 block.
HWY_INLINE void AddMatrixProduct(int32x4_t& sums, uint64x2_t unsigned_rows, int8x16_t columns) {
  constexpr int kUsmmla = 0x4E80AC00;
  asm(STRIDA_ARM_INSTRUCTION : "+w"(sums) : "w"(unsigned_rows), "w"(columns), "i"(kUsmmla));
}

struct Singles {
  static constexpr const char* kName = "int16";
  static constexpr Extension kExtension = Extension::kNone;
  static constexpr int kGroup = 1, kSteps = 8, kWordTaps = 1, kOffset = 0;
  static constexpr bool kWidens = true;

  static HWY_INLINE Words Dot(Words sum, Words a, Words b) { return Words(vmlaq_s32(sum.raw, a.raw, b.raw)); }
  static HWY_INLINE int16x8_t LoadInput(const uint8_t* from) { return vreinterpretq_s16_u8(vld1q_u8(from)); }
  static HWY_INLINE int16x4_t LoadWeights(const int8_t* from) { return vget_low_s16(vmovl_s8(vld1_s8(from))); }
  template <int kStep>
  static HWY_INLINE Words Add(Words sum, int16x8_t input, int16x4_t weights) {
    return Words(vmlal_laneq_s16(sum.raw, weights, input, kStep));
  }
};

#else

struct Singles {
  static constexpr const char* kName = "int32";
  static constexpr Extension kExtension = Extension::kNone;
  static constexpr int kGroup = 1, kSteps = 1, kWordTaps = 1, kOffset = 0;
  static constexpr bool kWidens = false;

  static HWY_INLINE Words Dot(Words sum, Words a, Words b) { return hn::Add(sum, hn::Mul(a, b)); }
  static HWY_INLINE Words LoadInput(const uint8_t* from) { return hn::Set(kInts, *from); }
  static HWY_INLINE Words LoadWeights(const int8_t* from) { return LoadBytes<int8_t>(from); }
  template <int>
  static HWY_INLINE Words Add(Words sum, Words input, Words weights) {
    return Dot(sum, input, weights);
  }
};

#endif

}  // namespace strida::cpu::STRIDA_ISA
HWY_AFTER_NAMESPACE();
