#pragma once

#include <optional>

#include "program/program.h"

// Matmuls, convolutions and gathers that read weights as they are stored.
namespace strida {

// Of a constant that is a view of a decoded one, lined up with the view. A float16 constant has codes and no scale.
// `decoded` gets the type that a scale's results were rounded to, which may be narrower than that of the weights.
std::optional<Encoding> FindEncoding(Value weights, DType* decoded = nullptr);

// Adds a MatMul or a Convolution, whose result has the type of its factors. It is coded if the weights were decoded
// from a form that kernels read, and sums integers if x was too.
Value AddProduct(Primitive product, Value x, Value weights, const Shape& shape);

// An operand of a product of integers.
struct Centred {
  Value codes;
  Value zero;  // It broadcasts to the codes.

  // codes - zero, as int32. A product of two such values is coded if the backend has the kernels.
  Value Difference() const;
};

// Whether the value is the result of a product that sums integers in a kernel of its own.
bool IsIntegerProduct(Value y);

}  // namespace strida
