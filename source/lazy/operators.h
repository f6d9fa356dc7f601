// PyTorch's operators on tensors. Each checks its arguments, works out the result's type, shape and layout, and records
// graph operators. None computes an element.
#pragma once

#include "lazy/arguments.h"
#include "lazy/views.h"

namespace strida::lazy {

// ---- creation.cc ----

// Without a type, both take that of their numbers.
Result<Tensor> Full(Device& device, Integers shape, const Argument& value, DType type);
Result<Tensor> Arange(Device& device, const Argument& start, const Argument& end, const Argument& step, DType type);
Result<Tensor> Clone(const Tensor& x, bool contiguous);
Result<Tensor> To(const Tensor& x, DType type, Device& device);
Status Resize(Tensor& x, Integers shape);

// ---- elementwise.cc ----

// The numbers are those of strida_map_op.
Result<Tensor> Elementwise(int op, Arguments arguments);
Status ElementwiseInto(Tensor& out, int op, Arguments arguments);
Status StoreOut(Tensor& out, const Tensor& result, Arguments inputs);
Status Assign(const Tensor& target, const Argument& source);

// ---- reductions.cc ----

// The numbers are those of strida_reduce_op.
Result<Tensor> Reduction(int op, const Tensor& x, Integers axes, bool keep_axes);
Result<Tensor> Variance(const Tensor& x, Integers axes, double correction, bool keep_axes);
// One of the graph's Reduce operators. The axes stay, with size 1.
Expr Fold(Op op, Expr x, const Axes& axes);

// ---- indexing.cc ----

using Indices = std::span<const Tensor* const>;  // Null for a whole axis.

Result<Tensor> GatherElements(const Tensor& x, int64_t axis, const Tensor& indices);
Result<Tensor> Index(const Tensor& x, Indices indices);
Status IndexPut(const Tensor& target, Indices indices, const Argument& values);
Result<Tensor> NonZero(const Tensor& x);
// The values and the indices.
Result<std::pair<Tensor, Tensor>> TopK(const Tensor& x, int64_t k, int64_t axis, bool largest);

// ---- operators.cc ----

Result<Tensor> Product(const Tensor& a, const Tensor& b);
Result<Tensor> SoftmaxAlong(const Tensor& x, int64_t axis, bool log);
Result<Tensor> Cat(Arguments tensors, int64_t axis, bool new_axis);
Result<Tensor> Flip(const Tensor& x, Integers axes);
// Of parts that have been checked.
Expr Concatenate(std::vector<Expr> parts, int axis);

}  // namespace strida::lazy
