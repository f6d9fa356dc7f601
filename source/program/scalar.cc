#include "program/scalar.h"

#include <cmath>
#include <cstring>
#include <limits>

#include "core/small_floats.h"

namespace strida {
namespace {

template <typename T>
T Read(const std::byte* element) {
  T value;
  std::memcpy(&value, element, sizeof value);
  return value;
}

template <typename T>
void Write(std::byte* element, T value) {
  std::memcpy(element, &value, sizeof value);
}

Scalar Round(DType type, double value) {
  if (type == DType::kFloat16) return Scalar::Real(FromFloat16(ToFloat16(value)));
  if (IsSmall(type)) return Scalar::Real(DecodeSmallFloat(type, EncodeSmallFloat(type, value)));
  return Scalar::Real(type == DType::kFloat32 ? static_cast<float>(value) : value);
}

Scalar Wrap(DType type, int64_t value) {
  const int unused = 64 - BitsOf(type);
  const uint64_t shifted = static_cast<uint64_t>(value) << unused;
  return {IsUnsigned(type) ? static_cast<int64_t>(shifted >> unused) : static_cast<int64_t>(shifted) >> unused};
}

int64_t Truncate(DType type, double value) {
  if (std::isnan(value)) return 0;
  if (type == DType::kUint64 && value >= 0) {
    return static_cast<int64_t>(value >= 0x1p64 ? UINT64_MAX : static_cast<uint64_t>(value));
  }
  if (std::abs(value) >= 0x1p63) return value > 0 ? INT64_MAX : INT64_MIN;
  return static_cast<int64_t>(value);
}

}  // namespace

Scalar Scalar::Of(DType type, double value) { return Cast(DType::kFloat64, type, Real(value)); }

Scalar Load(DType type, const std::byte* element) {
  if (type == DType::kFloat32) return Scalar::Real(Read<float>(element));
  if (type == DType::kFloat16) return Scalar::Real(FromFloat16(Read<uint16_t>(element)));
  if (type == DType::kBool) return {Read<uint8_t>(element) != 0 ? 1 : 0};
  if (IsSmall(type) && IsFloat(type)) {
    return Scalar::Real(DecodeSmallFloat(type, SizeOf(type) == 2 ? Read<uint16_t>(element) : Read<uint8_t>(element)));
  }
  switch (SizeOf(type)) {
    case 1:
      return Wrap(type, Read<uint8_t>(element));
    case 2:
      return Wrap(type, Read<uint16_t>(element));
    case 4:
      return Wrap(type, Read<uint32_t>(element));
    default:
      return {Read<int64_t>(element)};
  }
}

void Store(DType type, std::byte* element, Scalar value) {
  if (type == DType::kFloat32) return Write(element, static_cast<float>(value.real()));
  if (type == DType::kFloat16) return Write(element, ToFloat16(value.real()));
  if (IsSmall(type))
    value.bits = IsFloat(type) ? EncodeSmallFloat(type, value.real()) : value.bits & ((1 << BitsOf(type)) - 1);
  switch (SizeOf(type)) {
    case 1:
      return Write(element, static_cast<uint8_t>(value.bits));
    case 2:
      return Write(element, static_cast<uint16_t>(value.bits));
    case 4:
      return Write(element, static_cast<uint32_t>(value.bits));
    default:
      return Write(element, value.bits);
  }
}

Scalar Cast(DType from, DType to, Scalar value) {
  if (to == DType::kBool) return {(IsFloat(from) ? value.real() != 0 : value.bits != 0) ? 1 : 0};
  if (IsFloat(from) && IsInteger(to) && IsSmall(to)) {
    // ONNX leaves a number out of range undefined. Its reference computes with ml_dtypes, which gives 0.
    const int64_t whole = Truncate(to, value.real());
    return {Wrap(to, whole).bits == whole ? whole : 0};
  }
  if (IsFloat(from)) return IsFloat(to) ? Round(to, value.real()) : Wrap(to, Truncate(to, value.real()));
  if (!IsFloat(to)) return Wrap(to, value.bits);
  // Going to float32 through a double would round twice.
  const auto convert = [to](auto integer) {
    return to == DType::kFloat32 ? Scalar::Real(static_cast<float>(integer)) : Round(to, static_cast<double>(integer));
  };
  return from == DType::kUint64 ? convert(static_cast<uint64_t>(value.bits)) : convert(value.bits);
}

Scalar Lowest(DType type) {
  if (IsFloat(type)) return Scalar::Real(-std::numeric_limits<double>::infinity());
  return {IsUnsigned(type) || type == DType::kBool ? 0 : INT64_MIN >> (64 - BitsOf(type))};
}

Scalar Highest(DType type) {
  if (IsFloat(type)) return Scalar::Real(std::numeric_limits<double>::infinity());
  return type == DType::kBool ? Scalar{1} : Wrap(type, ~Lowest(type).bits);
}

}  // namespace strida
