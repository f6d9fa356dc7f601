// Tensors that the command owns.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "strida/strida.hpp"

namespace strida::cli {

using Shape = std::vector<int64_t>;

struct Array {
  DType dtype = STRIDA_FLOAT32;
  Shape shape;
  std::vector<std::byte> bytes;  // Dense and row-major.

  static Array Zeros(DType dtype, Shape shape);
  TensorView view() const { return {dtype, shape, bytes.data()}; }
  // Integers are rounded to nearest, and saturate.
  void Set(size_t index, double value);
  // A file may have any byte but 0 for true, where the engine needs 1.
  void NormalizeBooleans();
};

using Arrays = std::map<std::string, Array>;

// For each input or output, by name: its one tensor, or the elements of its sequence.
using Values = std::map<std::string, std::vector<Array>>;

// Fails if there are too many axes, a size is negative or the result overflows.
size_t SizeInBytes(DType dtype, std::span<const int64_t> shape);

bool IsFloat(DType dtype);
double ElementAt(const TensorView& tensor, size_t index);
// Exact for integers, even those that a double cannot hold.
std::string FormatElement(const TensorView& tensor, size_t index);
// Such as "[0, 2, 1]".
std::string FormatPosition(const TensorView& tensor, size_t index);
// Such as "float32[1, 3]".
std::string Describe(const TensorView& tensor);

}  // namespace strida::cli
