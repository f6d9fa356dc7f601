#pragma once

#include "geometry/context.h"

// For the computers that run on the host.
namespace strida {

// The elements of an input.
Tensor TensorOf(Value x);

Status SetTensor(Context& context, const Tensor& tensor, int output = 0);
Status SetIntegers(Context& context, const Dims& shape, std::span<const int64_t> elements, int output = 0);

}  // namespace strida
