#include "core/packing.h"

namespace strida {

Result<Tensor> Unpack(DType type, const Dims& shape, std::span<const std::byte> bytes) {
  STRIDA_TRY(CheckShape(shape));
  const uint64_t needed = PackedBytes(type, ElementCount(shape));
  if (bytes.size() != needed) return InvalidModel("{}{} needs {} bytes but has {}", type, shape, needed, bytes.size());
  STRIDA_ASSIGN(const Tensor tensor, Tensor::Allocate(type, shape));
  const int width = BitsOf(type);
  const std::byte* next = bytes.data();
  uint32_t pending = 0;
  int held = 0;
  for (uint8_t& element : tensor.elements<uint8_t>()) {
    if (held < width) {
      pending |= std::to_integer<uint32_t>(*next++) << held;
      held += 8;
    }
    element = pending & ((1U << width) - 1);
    pending >>= width;
    held -= width;
  }
  return tensor;
}

Result<Tensor> Pack(const Tensor& tensor) {
  const auto size_bytes = static_cast<int64_t>(PackedBytes(tensor.type, tensor.count()));
  STRIDA_ASSIGN(const Tensor packed, Tensor::Allocate(DType::kUint8, {size_bytes}));
  const int width = BitsOf(tensor.type);
  std::byte* next = packed.data();
  uint32_t pending = 0;
  int held = 0;
  for (const uint8_t element : tensor.elements<uint8_t>()) {
    pending |= (element & ((1U << width) - 1)) << held;
    held += width;
    if (held < 8) continue;
    *next++ = static_cast<std::byte>(pending);
    pending >>= 8;
    held -= 8;
  }
  if (held > 0) *next = static_cast<std::byte>(pending);
  return packed;
}

}  // namespace strida
