#pragma once

#include <array>

#include "cpu/simd/bytes.h"

// From sums in registers to the output.
HWY_BEFORE_NAMESPACE();
namespace strida::cpu::STRIDA_ISA {

#if HWY_TARGET != HWY_SCALAR
using ByteTag = hn::Repartition<uint8_t, FloatTag>;
using ByteVector = hn::Vec<ByteTag>;
inline constexpr ByteTag kBytes;
inline constexpr int64_t kByteLanes = 4 * kLanes;

// Access to the first `count` bytes of a vector.
struct SomeBytes {
  HWY_INLINE ByteVector Load(const uint8_t* from) const {
#if HWY_TARGET == HWY_AVX3
    return {_mm512_maskz_loadu_epi8(~uint64_t{0} >> (64 - count), from)};
#else
    if (count == kByteLanes) return hn::LoadU(kBytes, from);
    uint8_t padded[kByteLanes] = {};
    std::memcpy(padded, from, count);
    return hn::LoadU(kBytes, padded);
#endif
  }

  // kLikely bytes are the usual count.
  template <int64_t kLikely = kByteLanes>
  HWY_INLINE void Store(ByteVector bytes, std::byte* to) const {
    uint8_t all[kByteLanes];
    if (count == kLikely && (kLikely == kByteLanes || HWY_TARGET != HWY_AVX3)) {
      hn::StoreU(bytes, kBytes, all);
      std::memcpy(to, all, kLikely);
      return;
    }
#if HWY_TARGET == HWY_AVX3
    _mm512_mask_storeu_epi8(to, ~uint64_t{0} >> (64 - count), bytes.raw);
#else
    hn::StoreU(bytes, kBytes, all);
    std::memcpy(to, all, count);
#endif
  }

  int64_t count;
};
#endif

inline constexpr int kPackedVectors = 4;

// Rounds, adds the zero point and clamps. Packing saturates, so most of that is done on narrow lanes.
class BytePacker {
 public:
#if HWY_TARGET == HWY_SCALAR
  HWY_INLINE explicit BytePacker(const Requantization& steps) : bounds_(steps.outer), zero_(steps.zero) {}

  template <int kVectors>
  HWY_INLINE void Store(const Vector (&values)[kVectors], std::byte* to, int64_t /*count*/) const {
    for (const Vector value : values) {
      *to++ =
          static_cast<std::byte>(hn::GetLane(Nearest(Clamp(value, Splat(bounds_.low), Splat(bounds_.high)))) + zero_);
    }
  }

 private:
  Bounds bounds_;
  int32_t zero_;
#else
  HWY_INLINE explicit BytePacker(const Requantization& steps)
      : high_(Splat(steps.outer.high)),
        zero_(hn::Set(ShortTag(), static_cast<int16_t>(steps.zero))),
        least_(hn::Set(kBytes, steps.least_byte)) {}

  // Each 128-bit block of the result has that block of each vector.
  template <int kVectors>
  HWY_INLINE ByteVector PackBlocks(const Vector (&values)[kVectors]) const {
    const auto shorts = [&](int first) STRIDA_INLINE_LAMBDA {
      const Words a = Nearest(AtMost(values[first], high_));
      const Words b = first + 1 < kVectors ? Nearest(AtMost(values[(first + 1) % kVectors], high_)) : a;
#if HWY_TARGET == HWY_AVX3
      return _mm512_adds_epi16(_mm512_packs_epi32(a.raw, b.raw), zero_.raw);
#elif HWY_TARGET == HWY_AVX2
      return _mm256_adds_epi16(_mm256_packs_epi32(a.raw, b.raw), zero_.raw);
#else
      return vqaddq_s16(vqmovn_high_s32(vqmovn_s32(a.raw), b.raw), zero_.raw);
#endif
    };
    const auto low = shorts(0);
    const auto high = kVectors > 2 ? shorts(2 % kVectors) : low;
#if HWY_TARGET == HWY_AVX3
    return hn::Max(ByteVector{_mm512_packus_epi16(low, high)}, least_);
#elif HWY_TARGET == HWY_AVX2
    return hn::Max(ByteVector{_mm256_packus_epi16(low, high)}, least_);
#else
    return hn::Max(ByteVector(vqmovun_high_s16(vqmovun_s16(low), high)), least_);
#endif
  }

  // The first `count` of neighbouring vectors.
  template <int kVectors>
  HWY_INLINE void Store(const Vector (&values)[kVectors], std::byte* to, int64_t count) const {
    ByteVector bytes = PackBlocks(values);
#if STRIDA_X86_VECTORS
    static constexpr auto kOrder = [] {
      std::array<int32_t, kLanes> order{};
      for (int i = 0; i < kLanes; ++i) order[i] = i % (kLanes / 4) * 4 + i / (kLanes / 4);
      return order;
    }();
    const auto order = hn::IndicesFromVec(kInts, LoadWords(kOrder.data()));
    bytes = hn::BitCast(kBytes, hn::TableLookupLanes(hn::BitCast(kInts, bytes), order));
#endif
    SomeBytes{count}.template Store<kVectors * kLanes>(bytes, to);
  }

 private:
  using ShortTag = hn::Repartition<int16_t, FloatTag>;

  Vector high_;
  hn::Vec<ShortTag> zero_;
  ByteVector least_;
#endif
};

// Finishes `rows` rows from `row` on, whose sums start at `sums`, in up to kPackedVectors vectors from `column` on.
using RowFinisher = void (*)(const int32_t* sums, int64_t width, int64_t row, int64_t rows, int64_t column,
                             const Requantized& to);
RowFinisher FindFinisher(const Requantization& steps, int64_t columns);

void Requantize(const int32_t* sums, int64_t width, int64_t rows, const Requantized& to);

}  // namespace strida::cpu::STRIDA_ISA
HWY_AFTER_NAMESPACE();
