#include "cpu/sort_keys.h"

#include <type_traits>

namespace strida::cpu {
namespace {

template <typename Bits>
constexpr Bits kSign = Bits{1} << (8 * sizeof(Bits) - 1);

template <typename Bits>
Bits UnsignedKey(Bits bits) {
  return bits;
}

template <typename Bits>
Bits SignedKey(Bits bits) {
  return bits ^ kSign<Bits>;
}

// It has no branch, which the signs of real data would defeat.
template <typename Bits, Bits kInfinity>
Bits FloatKey(Bits bits) {
  using Signed = std::make_signed_t<Bits>;
  const auto magnitude = static_cast<Signed>(bits & ~kSign<Bits>);
  const auto negative = static_cast<Signed>(static_cast<Signed>(bits) >> (8 * sizeof(Bits) - 1));
  const auto number = static_cast<Bits>((magnitude ^ negative) - negative);
  return SignedKey<Bits>(magnitude > static_cast<Signed>(kInfinity) ? kInfinity + 1 : number);
}

}  // namespace

template <typename Bits, Bits (*Key)(Bits)>
void SortKeys::Use() {
  read_ = [](const std::byte* line, int64_t first, int64_t count, uint64_t flip, uint64_t* __restrict keys) {
    const Bits* elements = reinterpret_cast<const Bits*>(line) + first;
    for (int64_t i = 0; i < count; ++i) keys[i] = static_cast<Bits>(Key(elements[i]) ^ flip);
  };
  pick_ = [](const std::byte* line, const uint64_t* items, uint64_t mask, int64_t count, uint64_t flip,
             uint64_t* keys) {
    const auto* elements = reinterpret_cast<const Bits*>(line);
    for (int64_t i = 0; i < count; ++i) keys[i] = static_cast<Bits>(Key(elements[items[i] & mask]) ^ flip);
  };
}

SortKeys::SortKeys(DType type, bool descending) : flip_(descending ? UINT64_MAX : 0) {
  switch (type) {
    case DType::kFloat16:
      Use<uint16_t, FloatKey<uint16_t, 0x7C00>>();
      break;
    case DType::kFloat32:
      Use<uint32_t, FloatKey<uint32_t, 0x7F80'0000>>();
      break;
    case DType::kFloat64:
      Use<uint64_t, FloatKey<uint64_t, 0x7FF0'0000'0000'0000>>();
      break;
    case DType::kInt8:
      Use<uint8_t, SignedKey>();
      break;
    case DType::kInt16:
      Use<uint16_t, SignedKey>();
      break;
    case DType::kInt32:
      Use<uint32_t, SignedKey>();
      break;
    case DType::kInt64:
      Use<uint64_t, SignedKey>();
      break;
    case DType::kUint16:
      Use<uint16_t, UnsignedKey>();
      break;
    case DType::kUint32:
      Use<uint32_t, UnsignedKey>();
      break;
    case DType::kUint64:
      Use<uint64_t, UnsignedKey>();
      break;
    default:
      Use<uint8_t, UnsignedKey>();
  }
}

}  // namespace strida::cpu
