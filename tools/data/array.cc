#include "data/array.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <type_traits>
#include <utility>

#include "base/memory.h"
#include "base/text.h"
#include "data/small_types.h"

namespace strida::cli {
namespace {

// IEEE binary16.
struct Half {
  uint16_t bits = 0;
};

double ToDouble(auto value) { return static_cast<double>(value); }

double ToDouble(Half half) {
  const int exponent = half.bits >> 10 & 31;
  const int fraction = half.bits & 1023;
  double magnitude = std::ldexp(exponent == 0 ? fraction : fraction + 1024, std::max(exponent, 1) - 25);
  if (exponent == 31) magnitude = fraction == 0 ? INFINITY : NAN;
  return (half.bits & 0x8000) != 0 ? -magnitude : magnitude;
}

Half ToHalf(double value) {
  const double magnitude = std::fmin(std::abs(value), 65536);  // Which becomes infinity.
  const int exponent = std::max(std::ilogb(magnitude), -14);
  // The significand's leading one, and a carry from rounding, each add one to the exponent's field.
  const int bits = ((exponent + 14) << 10) + static_cast<int>(std::nearbyint(std::ldexp(magnitude, 10 - exponent)));
  return {static_cast<uint16_t>(std::signbit(value) ? bits | 0x8000 : bits)};
}

template <typename T>
T FromDouble(double value) {
  if constexpr (std::is_same_v<T, Half>) {
    return ToHalf(value);
  } else if constexpr (std::is_floating_point_v<T>) {
    return static_cast<T>(value);
  } else {
    if (value >= ToDouble(std::numeric_limits<T>::max())) return std::numeric_limits<T>::max();
    return static_cast<T>(std::nearbyint(std::max(value, ToDouble(std::numeric_limits<T>::min()))));
  }
}

// Calls `visit` with a zero of the element's C++ type.
template <typename Visitor>
auto WithType(DType dtype, const Visitor& visit) {
  if (dtype == STRIDA_FLOAT32) return visit(float{});
  if (dtype == STRIDA_FLOAT64) return visit(double{});
  if (dtype == STRIDA_FLOAT16) return visit(Half{});
  if (dtype == STRIDA_INT8) return visit(int8_t{});
  if (dtype == STRIDA_INT16) return visit(int16_t{});
  if (dtype == STRIDA_INT32) return visit(int32_t{});
  if (dtype == STRIDA_INT64) return visit(int64_t{});
  if (dtype == STRIDA_UINT8 || dtype == STRIDA_BOOL) return visit(uint8_t{});
  if (dtype == STRIDA_UINT16) return visit(uint16_t{});
  if (dtype == STRIDA_UINT32) return visit(uint32_t{});
  if (dtype == STRIDA_UINT64) return visit(uint64_t{});
  Fail("element type {} is unknown", dtype);
}

}  // namespace

Array Array::Zeros(DType dtype, Shape shape) {
  const size_t size = SizeInBytes(dtype, shape);
  RequireMemory(size);
  return {.dtype = dtype, .shape = std::move(shape), .bytes = std::vector<std::byte>(size)};
}

void Array::Set(size_t index, double value) {
  if (IsSmall(dtype)) {
    const uint16_t code = EncodeSmall(dtype, value);
    const size_t width = strida_dtype_size(dtype);
    std::memcpy(&bytes[index * width], &code, width);
    return;
  }
  WithType(dtype, [&]<typename T>(T) {
    const T element = FromDouble<T>(value);
    std::memcpy(&bytes[index * sizeof(T)], &element, sizeof(T));
  });
}

void Array::NormalizeBooleans() {
  if (dtype != STRIDA_BOOL) return;
  for (std::byte& byte : bytes) byte = std::min(byte, std::byte{1});
}

size_t SizeInBytes(DType dtype, std::span<const int64_t> shape) {
  constexpr size_t kMostAxes = 64;  // As in NumPy.
  if (shape.size() > kMostAxes) Fail("no tensor can have {} axes", shape.size());
  auto bytes = static_cast<std::ptrdiff_t>(strida_dtype_size(dtype));
  for (const int64_t size : shape) {
    if (size < 0 || __builtin_mul_overflow(bytes, size, &bytes)) Fail("no tensor can have the shape [{}]", Join(shape));
  }
  return static_cast<size_t>(bytes);
}

bool IsFloat(DType dtype) {
  return dtype == STRIDA_FLOAT32 || dtype == STRIDA_FLOAT16 || dtype == STRIDA_FLOAT64 || IsSmallFloat(dtype);
}

double ElementAt(const TensorView& tensor, size_t index) {
  if (tensor.dtype() == STRIDA_BFLOAT16)
    return DecodeSmall(tensor.dtype(), static_cast<const uint16_t*>(tensor.data())[index]);
  if (IsSmall(tensor.dtype())) return DecodeSmall(tensor.dtype(), static_cast<const uint8_t*>(tensor.data())[index]);
  return WithType(tensor.dtype(), [&]<typename T>(T) { return ToDouble(static_cast<const T*>(tensor.data())[index]); });
}

std::string FormatElement(const TensorView& tensor, size_t index) {
  if (tensor.dtype() == STRIDA_INT64) return std::to_string(tensor.elements<int64_t>()[index]);
  if (tensor.dtype() == STRIDA_UINT64) return std::to_string(tensor.elements<uint64_t>()[index]);
  const double value = ElementAt(tensor, index);
  if (tensor.dtype() == STRIDA_BOOL) return value != 0 ? "true" : "false";
  return IsFloat(tensor.dtype()) ? Format("{:.6g}", value) : Format("{:.0f}", value);
}

std::string FormatPosition(const TensorView& tensor, size_t index) {
  Shape position(tensor.shape().size());
  auto rest = static_cast<int64_t>(index);
  for (size_t axis = position.size(); axis-- > 0;) {
    position[axis] = rest % tensor.shape()[axis];
    rest /= tensor.shape()[axis];
  }
  return Format("[{}]", Join(position));
}

std::string Describe(const TensorView& tensor) {
  return Format("{}[{}]", strida_dtype_name(tensor.dtype()), Join(tensor.shape()));
}

}  // namespace strida::cli
