#pragma once

#include <optional>

#include "program/program.h"

// Quantised tensors during lowering. A decoded value is an ordinary map, which remembers its Encoding.
namespace strida {

// The numbers (code - zero) * scale that uint8 codes stand for.
struct Grid {
  float scale;
  int64_t zero;

  friend bool operator==(const Grid&, const Grid&) = default;
};

// A scale or a zero with its blocks repeated, so that it broadcasts to `shape`.
Value Spread(Value parameter, const Encoding& encoding, const Shape& shape);
// `shape` is the result's.
Value Decode(const Encoding& encoding, const Shape& shape, DType type = DType::kFloat32);

// Null unless they are single constants, the scale is a positive float32, and the zero is a byte or absent. An int8
// counts as the uint8 that is 128 more.
std::optional<Grid> GridOf(Value scale, Value zero, DType codes);
// The one grid from which all of x was decoded, but for padding with 0.
std::optional<Grid> GridOf(Value x);

// The uint8 codes nearest to float32 x. Where x only moves decoded values, regions move their codes: as they are if
// the grid is the same, and otherwise requantised.
Value Quantize(Value x, const Grid& grid);
// Rounds a number of steps, and saturates it in the type of the zero point.
Value Saturate(Value steps, Value zero_point);

// Integer kernels take uint8, so an int8 tensor between them never exists. These add and subtract 128.
Value ToUnsigned(Value bytes);
Value ToSigned(Value bytes);

}  // namespace strida
