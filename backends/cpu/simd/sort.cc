#include <type_traits>

#include "cpu/simd/vectors.h"
#include "cpu/sort_loops.h"

HWY_BEFORE_NAMESPACE();
namespace strida::cpu::STRIDA_ISA {
namespace {

constexpr hn::ScalableTag<uint64_t> kKeys;
constexpr int64_t kStep = HWY_LANES(uint64_t);

template <typename Bits>
constexpr Bits kSign = Bits{1} << (8 * sizeof(Bits) - 1);

template <typename Bits>
HWY_INLINE Bits UnsignedKey(Bits bits) {
  return bits;
}

template <typename Bits>
HWY_INLINE Bits SignedKey(Bits bits) {
  return bits ^ kSign<Bits>;
}

// It has no branch, which the signs of real data would defeat.
template <typename Bits, Bits kInfinite>
HWY_INLINE Bits FloatKey(Bits bits) {
  using Signed = std::make_signed_t<Bits>;
  const auto magnitude = static_cast<Signed>(bits & ~kSign<Bits>);
  const auto negative = static_cast<Signed>(static_cast<Signed>(bits) >> (8 * sizeof(Bits) - 1));
  const auto number = static_cast<Bits>((magnitude ^ negative) - negative);
  return SignedKey<Bits>(magnitude > static_cast<Signed>(kInfinite) ? kInfinite + 1 : number);
}

// The compiler vectorises this, for all the widths.
template <typename Bits, Bits (*Key)(Bits)>
void Read(const std::byte* line, int64_t first, int64_t count, uint64_t flip, uint64_t* HWY_RESTRICT keys) {
  const Bits* elements = reinterpret_cast<const Bits*>(line) + first;
  for (int64_t i = 0; i < count; ++i) keys[i] = static_cast<Bits>(Key(elements[i]) ^ flip);
}

template <typename Bits, Bits (*Key)(Bits)>
void Pick(const std::byte* line, const uint64_t* items, uint64_t mask, int64_t count, uint64_t flip, uint64_t* keys) {
  const auto* elements = reinterpret_cast<const Bits*>(line);
  for (int64_t i = 0; i < count; ++i) keys[i] = static_cast<Bits>(Key(elements[items[i] & mask]) ^ flip);
}

template <typename Bits, Bits (*Key)(Bits)>
constexpr KeyReader kReader{Read<Bits, Key>, Pick<Bits, Key>};

void Lower(const uint64_t* keys, int64_t count, uint64_t* least, int64_t group, int64_t groups) {
  for (int64_t i = 0; i < count; i += kStep) {
    hn::StoreU(hn::Min(hn::LoadU(kKeys, least + group), hn::LoadU(kKeys, keys + i)), kKeys, least + group);
    group = group + kStep == groups ? 0 : group + kStep;
  }
}

// A word of bits for 64 keys leaves one branch that is hard to predict.
int64_t Find(const uint64_t* keys, int64_t count, uint64_t bound, int32_t* places) {
  int64_t found = 0;
  int64_t first = 0;
  for (; kStep > 1 && first + 64 <= count; first += 64) {
    uint64_t above = 0;
    STRIDA_UNROLL
    for (int i = 0; i < 64; i += kStep) {
      uint8_t bits[8];
      hn::StoreMaskBits(kKeys, hn::Gt(hn::LoadU(kKeys, keys + first + i), hn::Set(kKeys, bound)), bits);
      above |= uint64_t{bits[0]} << i;
    }
    for (uint64_t rest = ~above; rest != 0; rest &= rest - 1) {
      places[found++] = static_cast<int32_t>(first + __builtin_ctzll(rest));
    }
  }
  for (; first < count; ++first) {
    places[found] = static_cast<int32_t>(first);
    found += static_cast<int64_t>(keys[first] <= bound);
  }
  return found;
}

KeyBounds Bounds(const uint64_t* keys, int64_t count) {
  uint64_t least = UINT64_MAX;
  uint64_t most = 0;
  for (int64_t i = 0; i < count; ++i) {
    least = HWY_MIN(least, keys[i]);
    most = HWY_MAX(most, keys[i]);
  }
  return {least, most};
}

void Rank(const uint64_t* keys, int64_t count, uint64_t* ranks) {
  const auto ones = [](auto mask) STRIDA_INLINE_LAMBDA { return hn::VecFromMask(kKeys, mask); };  // Each is -1.
  for (int64_t first = 0; first < count; first += kStep) {
    const int64_t end = HWY_MIN(first + kStep, count);
    const auto own = hn::LoadU(kKeys, keys + first);
    const auto places = hn::Iota(kKeys, first);
    auto rank = hn::Set(kKeys, first);
    for (int64_t j = 0; j < first; ++j) rank = hn::Add(rank, ones(hn::Lt(own, hn::Set(kKeys, keys[j]))));
    for (int64_t j = first; j < end; ++j) {
      const auto earlier_tie = hn::And(hn::Eq(own, hn::Set(kKeys, keys[j])), hn::Gt(places, hn::Set(kKeys, j)));
      rank = hn::Sub(rank, ones(earlier_tie));
    }
    for (int64_t j = first; j < count; ++j) rank = hn::Sub(rank, ones(hn::Gt(own, hn::Set(kKeys, keys[j]))));
    hn::StoreU(rank, kKeys, ranks + first);
  }
}

constexpr SortLoops kLoops = {
    .unsigned_keys = {kReader<uint8_t, UnsignedKey>, kReader<uint16_t, UnsignedKey>, kReader<uint32_t, UnsignedKey>,
                      kReader<uint64_t, UnsignedKey>},
    .signed_keys = {kReader<uint8_t, SignedKey>, kReader<uint16_t, SignedKey>, kReader<uint32_t, SignedKey>,
                    kReader<uint64_t, SignedKey>},
    .float_keys = {{},
                   kReader<uint16_t, FloatKey<uint16_t, 0x7C00>>,
                   kReader<uint32_t, FloatKey<uint32_t, 0x7F80'0000>>,
                   kReader<uint64_t, FloatKey<uint64_t, 0x7FF0'0000'0000'0000>>},
    .lower = Lower,
    .find = Find,
    .bounds = Bounds,
    .rank = Rank,
};

}  // namespace

void AddSort(Microkernels& table) { table.sort = &kLoops; }

}  // namespace strida::cpu::STRIDA_ISA
HWY_AFTER_NAMESPACE();
