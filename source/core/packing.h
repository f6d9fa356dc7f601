#pragma once

#include "core/tensor.h"

// Files hold elements of under 8 bits as one stream of bits, the lowest first. Memory gives each a byte.
namespace strida {

constexpr bool IsPacked(DType type) { return BitsOf(type) < 8; }
// How many bytes a file needs for `count` elements of any type.
constexpr uint64_t PackedBytes(DType type, int64_t count) { return (count * BitsOf(type) + 7) / 8; }

// Both take a type that is packed. Unpack checks the shape, and the length of `bytes`.
Result<Tensor> Unpack(DType type, const Dims& shape, std::span<const std::byte> bytes);
Result<Tensor> Pack(const Tensor& tensor);  // Gives a list of uint8.

}  // namespace strida
