#pragma once

#include <cstring>
#include <memory>
#include <span>

#include "core/buffer.h"
#include "core/dtype.h"
#include "core/layout.h"

namespace strida {

// A dense, row-major tensor in host memory, aligned to its element size. Copies share the bytes.
struct Tensor {
  DType type = DType::kUnknown;
  Dims shape;
  std::shared_ptr<Buffer> buffer;

  // Checks the shape. The elements are uninitialised.
  static Result<Tensor> Allocate(DType type, const Dims& shape);
  static Result<Tensor> Copy(DType type, const Dims& shape, const void* elements);

  int64_t count() const { return ElementCount(shape); }
  size_t size_bytes() const { return count() * SizeOf(type); }
  std::byte* data() const { return buffer->host(); }

  template <typename T>
  std::span<T> elements() const {
    return {reinterpret_cast<T*>(data()), static_cast<size_t>(count())};
  }
};

}  // namespace strida
