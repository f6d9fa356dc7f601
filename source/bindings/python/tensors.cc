// The package checks the arguments. These calls keep the GIL, so a fork never finds the engine locked.
#include "tensors.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "strida/tensor.hpp"

namespace nb = nanobind;

namespace strida {
namespace {

DType FindDType(const std::string& name) {
  for (DType dtype = 1; dtype <= UINT8_MAX; ++dtype) {
    if (name == strida_dtype_name(dtype)) return dtype;
  }
  throw Error(STRIDA_INVALID_ARGUMENT, "a tensor cannot hold " + name + "; use bool, an integer type or float16 to 64");
}

void CopyIn(Tensor* self, const std::string& dtype, const nb::ndarray<nb::ro, nb::c_contig>& array) {
  new (self) Tensor(TensorView(FindDType(dtype), {array.shape_ptr(), array.ndim()}, array.data()));
}

void CopyOut(const Tensor& tensor, const nb::ndarray<nb::c_contig>& array) {
  tensor.CopyTo({static_cast<std::byte*>(array.data()), array.nbytes()});
}

void Create(TensorArray* self, const std::string& dtype, int64_t size, std::optional<std::vector<int64_t>> shape,
            bool dynamic_size, bool identical_shapes) {
  new (self) TensorArray(FindDType(dtype), {size, std::move(shape), dynamic_size, identical_shapes});
}

}  // namespace

void DefineTensors(nb::module_& module) {
  nb::class_<Tensor>(module, "Tensor")
      .def("__init__", CopyIn)
      .def("dtype", [](const Tensor& tensor) { return strida_dtype_name(tensor.dtype()); })
      .def("shape", [](const Tensor& tensor) { return std::vector(tensor.shape().begin(), tensor.shape().end()); })
      .def("copy_to", CopyOut);
  nb::class_<TensorArray>(module, "TensorArray")
      .def("__init__", Create, nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg())
      .def_static("split", &TensorArray::Split)
      .def_static("split_chunks", &TensorArray::SplitChunks)
      .def("dtype", [](const TensorArray& array) { return strida_dtype_name(array.dtype()); })
      .def("size", &TensorArray::size)
      .def("read", &TensorArray::Read)
      .def("gather", &TensorArray::Gather)
      .def("concat", &TensorArray::Concat)
      .def("write", &TensorArray::Write)
      .def("insert", &TensorArray::Insert)
      .def("erase", &TensorArray::Erase)
      .def("scatter", &TensorArray::Scatter);
}

}  // namespace strida
