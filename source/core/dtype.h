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
  // The small types. In memory, an element of under 8 bits has a byte to itself, whose other bits do not count.
  kBFloat16 = 16,
  kFloat8E4M3FN = 17,
  kFloat8E4M3FNUZ = 18,
  kFloat8E5M2 = 19,
  kFloat8E5M2FNUZ = 20,
  kUint4 = 21,
  kInt4 = 22,
  kFloat4E2M1 = 23,
  kFloat8E8M0 = 24,
  kUint2 = 25,
  kInt2 = 26,
  kFloat6E2M3 = 27,
  kFloat6E3M2 = 28,
};

// kUnknown if no type has that number.
DType DTypeFromNumber(int64_t number);

// The name that NumPy or ml_dtypes has for the type.
std::string_view ToString(DType type);

constexpr int BitsOf(DType type) {
  using enum DType;
  if (type == kFloat32 || type == kInt32 || type == kUint32) return 32;
  if (type == kFloat64 || type == kInt64 || type == kUint64) return 64;
  if (type == kFloat16 || type == kInt16 || type == kUint16 || type == kBFloat16) return 16;
  if (type == kUint4 || type == kInt4 || type == kFloat4E2M1) return 4;
  if (type == kUint2 || type == kInt2) return 2;
  return type == kFloat6E2M3 || type == kFloat6E3M2 ? 6 : 8;
}
// In bytes.
constexpr int SizeOf(DType type) { return (BitsOf(type) + 7) / 8; }

constexpr bool IsSmall(DType type) { return type >= DType::kBFloat16; }
constexpr bool IsUnsigned(DType type) {
  using enum DType;
  return type == kUint8 || type == kUint16 || type == kUint32 || type == kUint64 || type == kUint4 || type == kUint2;
}
constexpr bool IsFloat(DType type) {
  using enum DType;
  if (IsSmall(type)) return !IsUnsigned(type) && type != kInt4 && type != kInt2;
  return type == kFloat32 || type == kFloat16 || type == kFloat64;
}
constexpr bool IsInteger(DType type) { return !IsFloat(type) && type != DType::kBool && type != DType::kUnknown; }

// IEEE binary16, rounding to nearest even.
uint16_t ToFloat16(double value);
float FromFloat16(uint16_t bits);

}  // namespace strida
