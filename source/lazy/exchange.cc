#include "lazy/exchange.h"

#include "lazy/device.h"
#include "lazy/evaluate.h"

namespace strida::lazy {

Result<Tensor> Upload(Device& device, DType type, std::span<const int64_t> shape, const void* elements) {
  STRIDA_ASSIGN(RuntimeValue uploaded, device.eager().Upload({type, shape, elements}));
  STRIDA_TRY(device.eager().engine().Finish({}));
  return NewTensor(Done(device, type, {shape.begin(), shape.end()}, std::move(uploaded.tensor.block)));
}

Status CopyOut(const Tensor& tensor, std::byte* elements) {
  STRIDA_TRY(tensor.storage->Flush());
  STRIDA_ASSIGN(const Expr value, tensor.Read());
  return Download(value, elements);
}

Status CheckHoldable(DType type) {
  if (!IsSmall(type)) return {};
  return Unsupported("a tensor cannot hold {}; only a model's inputs and outputs can, as arrays", type);
}

Result<Tensor> FromRuntime(Device& device, const RuntimeTensor& tensor) {
  STRIDA_TRY(CheckHoldable(tensor.type));
  if (!tensor.block) return NewTensor(Done(device, tensor.type, tensor.layout.sizes, {}));
  const int64_t begin = tensor.layout.begin();
  Expr value = Done(device, tensor.type, {tensor.layout.end() - begin}, tensor.block, begin);
  value.layout = tensor.layout;
  value.layout.offset -= begin;
  return NewTensor(std::move(value));
}

// Sharing a small part of a buffer would make the next update of any other part copy all of it.
Result<RuntimeTensor> ToRuntime(const Tensor& tensor) {
  Storage& storage = *tensor.storage;
  if (!storage.is_shared() && 2 * tensor.layout.count() >= storage.size()) return storage.Resolve(tensor.layout);
  STRIDA_TRY(storage.Resolve(tensor.layout).status());
  STRIDA_ASSIGN(Expr value, tensor.Read());
  STRIDA_ASSIGN(const Tensor copy, NewTensor(std::move(value)));
  return ToRuntime(copy);
}

Result<Tensor> Borrow(Device& host, DType type, Layout layout, void* first, bool read_only,
                      std::function<void()> release) {
  const int size = SizeOf(type);
  std::span<std::byte> memory;
  if (layout.count() > 0) {
    if (reinterpret_cast<uintptr_t>(first) % size != 0) {
      return InvalidArgument("the memory is not aligned to its {}-byte elements; copy it instead", size);
    }
    for (int a = 0; a < layout.rank(); ++a) {
      const int64_t limit = kMaxElements / layout.sizes[a];
      if (layout.strides[a] >= -limit && layout.strides[a] <= limit) continue;
      return InvalidArgument("the strides {} reach further than any memory", layout.strides);
    }
    layout.offset = 0;
    layout.offset = -layout.begin();
    memory = {static_cast<std::byte*>(first) - layout.offset * size, static_cast<size_t>(layout.end() * size)};
  } else {
    layout = Contiguous(layout.sizes);
  }
  return Tensor{std::make_shared<Storage>(host, type, memory, read_only, std::move(release)), std::move(layout)};
}

}  // namespace strida::lazy
