// NumPy's arrays, as the engine's views and back.
#pragma once

#include <nanobind/nanobind.h>

#include "strida/strida.hpp"

namespace strida {

namespace nb = nanobind;

// A C-contiguous array's memory, which cannot move or go away while this lives.
class HeldArray {
 public:
  HeldArray(nb::handle array, int flags) {
    if (PyObject_GetBuffer(array.ptr(), &buffer_, PyBUF_C_CONTIGUOUS | flags) != 0) throw nb::python_error();
    shape_.assign(buffer_.shape, buffer_.shape + buffer_.ndim);
  }
  HeldArray(const HeldArray&) = delete;
  HeldArray& operator=(const HeldArray&) = delete;
  ~HeldArray() { PyBuffer_Release(&buffer_); }

  // NumPy calls an empty array aligned wherever it points.
  std::span<std::byte> bytes() const {
    return {buffer_.len == 0 ? nullptr : static_cast<std::byte*>(buffer_.buf), static_cast<size_t>(buffer_.len)};
  }
  TensorView View(DType dtype) const { return {dtype, shape_, bytes().data()}; }

 private:
  Py_buffer buffer_{};
  std::vector<int64_t> shape_;
};

// It shares the elements. `owner` keeps them alive.
nb::object ToArray(const TensorView& tensor, nb::handle owner);

// Any type that a model can have, by its name. An empty name is no type.
DType FindDType(const std::string& name);

}  // namespace strida
