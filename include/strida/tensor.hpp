// C++20 over the C API of tensor.h. Failures throw strida::Error. Copies of these classes share their handle.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "strida/strida.hpp"
#include "strida/tensor.h"

namespace strida {
inline namespace v1 {

class Tensor {
 public:
  // Takes over a handle.
  explicit Tensor(strida_tensor* tensor) : tensor_(tensor, strida_tensor_free) {
    detail::Check(strida_tensor_describe(tensor, &dtype_, &rank_, &shape_));
  }
  // Copies the elements.
  explicit Tensor(const TensorView& view) : Tensor(detail::Get<strida_tensor*>(strida_tensor_create, view.get())) {}

  DType dtype() const { return dtype_; }
  std::span<const int64_t> shape() const { return {shape_, static_cast<size_t>(rank_)}; }

  // Both copy the elements out, in row-major order. For bool and float16, use the first.
  void CopyTo(std::span<std::byte> buffer) const {
    detail::Check(strida_tensor_copy_to(get(), buffer.data(), buffer.size()));
  }
  template <typename T>
  std::vector<T> ToVector() const {
    std::vector<T> elements(TensorView(dtype_, shape(), nullptr).elements<T>().size());
    CopyTo(std::as_writable_bytes(std::span(elements)));
    return elements;
  }

  const strida_tensor* get() const { return tensor_.get(); }

 private:
  std::shared_ptr<strida_tensor> tensor_;
  DType dtype_ = STRIDA_UNKNOWN_DTYPE;
  int32_t rank_ = 0;
  const int64_t* shape_ = nullptr;
};

struct TensorArrayOptions {
  int64_t size = 0;
  std::optional<std::vector<int64_t>> element_shape = std::nullopt;  // -1 where any size will do.
  bool dynamic_size = true;
  bool identical_shapes = false;
};

// An immutable list of tensors. Each edit returns a new one.
class TensorArray {
 public:
  // Takes over a handle.
  explicit TensorArray(strida_array* array) : array_(array, strida_array_free) {}
  explicit TensorArray(DType dtype, const TensorArrayOptions& options = {}) : TensorArray(Create(dtype, options)) {}

  static TensorArray SplitChunks(const Tensor& tensor, int64_t chunk, int64_t axis = 0) {
    return Make(strida_array_split_chunks, tensor.get(), chunk, axis);
  }
  static TensorArray Split(const Tensor& tensor, const std::vector<int64_t>& lengths, int64_t axis = 0) {
    return Make(strida_array_split, tensor.get(), lengths.data(), lengths.size(), axis);
  }

  DType dtype() const { return detail::Get<DType>(strida_array_dtype, get()); }
  int64_t size() const { return detail::Get<int64_t>(strida_array_size, get()); }

  Tensor Read(int64_t index) const { return Tensor(detail::Get<strida_tensor*>(strida_array_read, get(), index)); }
  Tensor Gather(const std::vector<int64_t>& indices) const {
    return Tensor(detail::Get<strida_tensor*>(strida_array_gather, get(), indices.data(), indices.size()));
  }
  Tensor Concat(int64_t axis = 0, bool new_axis = false) const {
    return Tensor(detail::Get<strida_tensor*>(strida_array_concat, get(), axis, new_axis ? 1 : 0));
  }

  [[nodiscard]] TensorArray Write(int64_t index, const Tensor& element) const {
    return Make(strida_array_write, get(), index, element.get());
  }
  [[nodiscard]] TensorArray Insert(int64_t index, const Tensor& element) const {
    return Make(strida_array_insert, get(), index, element.get());
  }
  [[nodiscard]] TensorArray Erase(int64_t index) const { return Make(strida_array_erase, get(), index); }
  [[nodiscard]] TensorArray Scatter(const std::vector<int64_t>& indices, const Tensor& rows) const {
    return Make(strida_array_scatter, get(), indices.data(), indices.size(), rows.get());
  }

  const strida_array* get() const { return array_.get(); }

 private:
  template <typename Function, typename... Args>
  static TensorArray Make(Function function, Args... args) {
    return TensorArray(detail::Get<strida_array*>(function, args...));
  }
  static strida_array* Create(DType dtype, const TensorArrayOptions& options) {
    const auto& shape = options.element_shape;
    const strida_array_options c_options = {.struct_size = sizeof(strida_array_options),
                                            .size = options.size,
                                            .element_shape = shape ? shape->data() : nullptr,
                                            .element_rank = shape ? static_cast<int32_t>(shape->size()) : 0,
                                            .has_element_shape = shape ? 1 : 0,
                                            .fixed_size = options.dynamic_size ? 0 : 1,
                                            .identical_shapes = options.identical_shapes ? 1 : 0};
    return detail::Get<strida_array*>(strida_array_create, dtype, &c_options);
  }

  std::shared_ptr<strida_array> array_;
};

}  // namespace v1
}  // namespace strida
