// Tensors to and from memory that is not a storage's.
#pragma once

#include "lazy/storage.h"

namespace strida::lazy {

// Refuses the small types.
Status CheckHoldable(DType type);

// Copies row-major elements of a checked shape.
Result<Tensor> Upload(Device& device, DType type, std::span<const int64_t> shape, const void* elements);
Status CopyOut(const Tensor& tensor, std::byte* elements);

// Both treat the elements as a value: they are copied, or shared until either side updates them.
Result<Tensor> FromRuntime(Device& device, const RuntimeTensor& tensor);
Result<RuntimeTensor> ToRuntime(const Tensor& tensor);

// `first` is the address of the first element, whatever the layout's offset.
Result<Tensor> Borrow(Device& host, DType type, Layout layout, void* first, bool read_only,
                      std::function<void()> release);

}  // namespace strida::lazy
