// What operators take, and PyTorch's rules for mixing types and devices.
#pragma once

#include "lazy/storage.h"

namespace strida::lazy {

// A tensor or a plain number, whose type is bool, int64, uint64 or float64.
struct Argument {
  Argument(const Tensor& value) : tensor(&value), type(value.type()) {}
  Argument(DType number_type, Scalar value) : type(number_type), number(value) {}

  const Tensor* tensor = nullptr;
  DType type;
  Scalar number;
};
using Arguments = std::span<const Argument>;

// Tensors with axes count most, then those without, then numbers. A lower rank matters only for a higher kind of type.
Result<DType> ResultType(Arguments arguments);
// Whether `out=` or an update in place may take a result of another type.
Status CheckCast(DType result, const Tensor& out);
// Refuses a number that `type` cannot hold. A tensor passes.
Status CheckFits(const Argument& argument, DType type);
Status Overflows(const Argument& number, DType type);

// That of the tensors, of which there must be one. A host tensor of rank 0 goes with any, except as the `target`.
Result<Device*> CommonDevice(Arguments arguments, const Tensor* target = nullptr);
// For the device that CommonDevice gave.
Result<Expr> Read(const Argument& argument, Device& device);
// The source as a value of this type and shape. Beyond broadcasting, it may have more leading axes of size 1.
Result<Expr> ReadAs(const Argument& source, Device& device, DType type, const Dims& shape);

}  // namespace strida::lazy
