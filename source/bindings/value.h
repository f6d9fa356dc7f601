#pragma once

#include <memory>

#include "runtime/session.h"
#include "strida/strida.h"

struct strida_value {
  const strida::Output* output = nullptr;      // Null while its session has no outputs.
  std::unique_ptr<const strida::Output> kept;  // What `output` points to, in a value that was kept.
};

namespace strida {

Result<DType> ToKnownType(strida_dtype dtype);
strida_tensor_view ViewOf(const Tensor& tensor);
// Checks what the runtime takes on trust: the type's number, the rank and the pointers.
Result<TensorRef> ToTensorRef(const strida_tensor_view& view);

inline strida_kind KindOf(const Output& output) {
  return output.absent ? STRIDA_ABSENT : output.is_array ? STRIDA_SEQUENCE : STRIDA_TENSOR;
}

// A value for the caller to free.
strida_value* NewKeptValue(Output output);

}  // namespace strida
