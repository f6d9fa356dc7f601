// What the C entry points on tensors share.
#pragma once

#include "bindings/boundary.h"
#include "bindings/tensor_devices.h"
#include "lazy/arguments.h"
#include "strida/tensor_ops.h"

struct strida_tensor : strida::lazy::Tensor {
  using Tensor::operator=;
};

namespace strida {

// Guard, with the lock on all tensors.
template <typename Body>
strida_status Locked(const char* function, std::initializer_list<Required> parameters, Body body) noexcept {
  return Guard(function, parameters, [&]() -> Status {
    const auto lock = LockTensors();
    return body();
  });
}

// Gives the caller a new handle. An error starts with `name`, unless that is empty.
Status Hand(std::string_view name, Result<lazy::Tensor>&& tensor, strida_tensor** handle);
Status Named(std::string_view name, const Status& status);

// STRIDA_UNKNOWN_DTYPE passes.
Result<DType> ToDType(strida_dtype dtype);
Result<lazy::Argument> ToArgument(const strida_operand& operand);
Result<std::vector<lazy::Argument>> ToArguments(const strida_tensor* const* tensors, size_t count);

}  // namespace strida
