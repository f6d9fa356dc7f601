#include "core/tensor.h"

#include <limits>

namespace strida {

Result<Tensor> Tensor::Allocate(DType type, const Dims& shape) {
  STRIDA_TRY(CheckShape(shape));
  Tensor tensor{.type = type, .shape = shape};
  if (tensor.count() > std::numeric_limits<ptrdiff_t>::max() / SizeOf(type)) {
    return OutOfMemory("{}{} is larger than the address space", type, shape);
  }
  STRIDA_ASSIGN(tensor.buffer, AllocateHost(tensor.size_bytes()));
  return tensor;
}

Result<Tensor> Tensor::Copy(DType type, const Dims& shape, const void* elements) {
  STRIDA_ASSIGN(Tensor tensor, Allocate(type, shape));
  if (tensor.count() > 0) std::memcpy(tensor.data(), elements, tensor.size_bytes());
  return tensor;
}

}  // namespace strida
