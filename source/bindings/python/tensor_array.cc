// The class under strida.TensorArray.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include "arguments.h"

namespace strida {
namespace {

void CreateArray(TensorArray* self, nb::handle dtype, int64_t size, std::optional<std::vector<int64_t>> shape,
                 bool dynamic_size, bool identical_shapes) {
  new (self) TensorArray(ToDType(dtype), {size, std::move(shape), dynamic_size, identical_shapes});
}

}  // namespace

// The package checks the arguments.
void DefineArray(nb::module_& native) {
  using Array = const TensorArray&;
  using Indices = const std::vector<int64_t>&;
  nb::class_<TensorArray>(native, "TensorArray")
      .def("__init__", CreateArray)
      .def_static("split", [](const PyTensor& whole, Indices lengths,
                              int64_t axis) { return TensorArray::Split(whole.tensor, lengths, axis); })
      .def_static("split_chunks", [](const PyTensor& whole, int64_t chunk,
                                     int64_t axis) { return TensorArray::SplitChunks(whole.tensor, chunk, axis); })
      .def("dtype", [](Array array) { return ToNumpyDType(array.dtype()); })
      .def("size", &TensorArray::size)
      .def("read", [](Array array, int64_t index) { return PyTensor(array.Read(index)); })
      .def("gather", [](Array array, Indices indices) { return PyTensor(array.Gather(indices)); })
      .def("concat", [](Array array, int64_t axis, bool new_axis) { return PyTensor(array.Concat(axis, new_axis)); })
      .def("write", [](Array array, int64_t index, const PyTensor& value) { return array.Write(index, value.tensor); })
      .def("insert", [](Array array, int64_t at, const PyTensor& value) { return array.Insert(at, value.tensor); })
      .def("erase", &TensorArray::Erase)
      .def("scatter", [](Array array, Indices at, const PyTensor& rows) { return array.Scatter(at, rows.tensor); });
}

}  // namespace strida
