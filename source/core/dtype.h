#pragma once

#include <cstdint>
#include <string_view>

namespace strida {

// Element types. Files and the C ABI hold these numbers, which are ONNX's.
enum class DType : uint8_t {
  kUnknown = 0,
  kFloat32 = 1,
  kUint8 = 2,
  kInt8 = 3,
  kUint16 = 4,
  kInt16 = 5,
  kInt32 = 6,
  kInt64 = 7,
  kBool = 9,  // One byte, 0 or 1.
  kFloat16 = 10,
  kFloat64 = 11,
  kUint32 = 12,
  kUint64 = 13,
};

// kUnknown if no type has that number.
DType DTypeFromNumber(int64_t number);

// NumPy's name for the type.
std::string_view ToString(DType type);

// In bytes.
constexpr int SizeOf(DType type) {
  using enum DType;
  if (type == kFloat32 || type == kInt32 || type == kUint32) return 4;
  if (type == kFloat64 || type == kInt64 || type == kUint64) return 8;
  return type == kFloat16 || type == kInt16 || type == kUint16 ? 2 : 1;
}
constexpr bool IsFloat(DType type) {
  return type == DType::kFloat32 || type == DType::kFloat16 || type == DType::kFloat64;
}
constexpr bool IsUnsigned(DType type) {
  return type == DType::kUint8 || type == DType::kUint16 || type == DType::kUint32 || type == DType::kUint64;
}
constexpr bool IsInteger(DType type) { return !IsFloat(type) && type != DType::kBool && type != DType::kUnknown; }

// IEEE binary16, rounding to nearest even.
uint16_t ToFloat16(double value);
float FromFloat16(uint16_t bits);

}  // namespace strida
