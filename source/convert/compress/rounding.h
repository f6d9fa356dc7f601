#pragma once

#include "core/tensor.h"

// Float32 weights in fewer bits. An error says what is wrong with them and what to do, in words that follow "they".
namespace strida {

struct Rounded {
  Tensor codes;
  Tensor scales;  // It has no buffer for float16.
  double error = 0;
};

// The weights of a float32 or float16 tensor as float32, and a matrix's transposed if that is asked for.
Result<Tensor> ToFloat32(const Tensor& weights, bool transposed);

Result<Rounded> RoundToHalves(const Tensor& weights);
// Symmetric int8, with a float32 scale for each index of the axis.
Result<Rounded> RoundByChannel(const Tensor& weights, int axis);
// With a scale for each block along axis 1, which must divide into them. It is float16 if that holds the scales well.
// Codes of 8 bits are int8. Those of 4 have the zero point 8, and lie in pairs along that axis.
Result<Rounded> RoundByBlock(const Tensor& weights, int64_t block, int bits);

}  // namespace strida
