// The class strida.Tensor, with its properties, creation and copies.
#include "tensors.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "arguments.h"

namespace strida {
namespace {

using namespace nb::literals;

struct Cast {
  const char* name;
  DType dtype;
};

constexpr Cast kCasts[] = {{"half", STRIDA_FLOAT16}, {"float", STRIDA_FLOAT32}, {"double", STRIDA_FLOAT64},
                           {"char", STRIDA_INT8},    {"short", STRIDA_INT16},   {"int", STRIDA_INT32},
                           {"long", STRIDA_INT64},   {"byte", STRIDA_UINT8},    {"bool", STRIDA_BOOL}};

nb::object ToTuple(std::span<const int64_t> integers) {
  nb::object tuple = nb::steal(PyTuple_New(static_cast<Py_ssize_t>(integers.size())));
  if (!tuple.is_valid()) throw nb::python_error();
  for (size_t i = 0; i < integers.size(); ++i) PyTuple_SET_ITEM(tuple.ptr(), i, nb::int_(integers[i]).release().ptr());
  return tuple;
}

// All of a tensor's sizes or strides, or that of one axis.
nb::object PerAxis(const char* op, const Tensor& tensor, std::span<const int64_t> values, nb::handle dim) {
  if (dim.is_none()) return ToTuple(values);
  const int64_t axis = ToInt(op, dim);
  tensor.size(axis);  // Checks the axis.
  return nb::int_(values[axis < 0 ? axis + tensor.dim() : axis]);
}

// The same object if nothing changes. Naming a type or a device settles an untyped tensor.
nb::object Convert(nb::handle self, DType dtype, const std::optional<std::string>& device) {
  const auto& from = nb::cast<const PyTensor&>(self);
  if (dtype == STRIDA_UNKNOWN_DTYPE && !device) return nb::borrow(self);
  if (dtype == STRIDA_UNKNOWN_DTYPE && from.untyped) dtype = STRIDA_FLOAT32;
  Tensor converted = device ? from.tensor.to(*device, dtype) : from.tensor.to(dtype);
  const bool is_same = converted.dtype() == from.tensor.dtype() && converted.device() == from.tensor.device();
  return is_same && !from.untyped ? nb::borrow(self) : nb::cast(PyTensor(std::move(converted)));
}

void DefineProperties(nb::class_<PyTensor>& type) {
  type.def_prop_ro("shape", [](const PyTensor& self) { return ToTuple(self.tensor.shape()); })
      .def_prop_ro("dtype", [](const PyTensor& self) { return ToNumpyDType(self.tensor.dtype()); })
      .def_prop_ro("device", [](const PyTensor& self) { return self.tensor.device(); })
      .def_prop_ro("ndim", [](const PyTensor& self) { return self.tensor.dim(); })
      .def_rw("_untyped", &PyTensor::untyped)
      .def("dim", [](const PyTensor& self) { return self.tensor.dim(); })
      .def("numel", [](const PyTensor& self) { return self.tensor.numel(); })
      .def("storage_offset", [](const PyTensor& self) { return self.tensor.storage_offset(); })
      .def("is_contiguous", [](const PyTensor& self) { return self.tensor.is_contiguous(); })
      .def(
          "size",
          [](const PyTensor& self, nb::handle dim) { return PerAxis("size", self.tensor, self.tensor.shape(), dim); },
          "dim"_a = nb::none())
      .def(
          "stride",
          [](const PyTensor& self, nb::handle dim) {
            return PerAxis("stride", self.tensor, self.tensor.strides(), dim);
          },
          "dim"_a = nb::none());
}

void DefineCopies(TensorScope& scope) {
  scope.Both("clone", [](const PyTensor& input) { return input.Like(input.tensor.clone()); });
  scope.Both(
      "flip",
      [](const PyTensor& input, const nb::args& listed, nb::handle dims) {
        return input.Like(input.tensor.flip(ToInts("flip", listed, dims)));
      },
      "args"_a, "dims"_a = nb::none());
  scope.type.def("contiguous", [](nb::handle self) {
    const auto& from = nb::cast<const PyTensor&>(self);
    return from.tensor.is_contiguous() ? nb::borrow(self) : nb::cast(from.Like(from.tensor.contiguous()));
  });
  scope.type.def("evaluate", [](nb::handle self) {
    ToOut("evaluate", self).evaluate();
    return self;
  });
  scope.type.def(
      "resize_",
      [](nb::handle self, const nb::args& listed, nb::handle size) {
        ToOut("resize_", self).resize_(ToInts("resize_", listed, size));
        return self;
      },
      "args"_a, "size"_a = nb::none());
  for (const Cast& cast : kCasts) {
    scope.type.def(cast.name, [&cast](nb::handle self) { return Convert(self, cast.dtype, std::nullopt); });
  }
  scope.native.def(
      "to",
      [](nb::handle self, nb::handle dtype, const std::optional<std::string>& device) {
        return Convert(self, ToDType(dtype), device);
      },
      "tensor"_a, "dtype"_a.none(), "device"_a.none());
}

void DefineCreation(nb::module_& native) {
  native.def(
      "full",
      [](nb::handle size, nb::handle value, nb::handle dtype, const std::string& device) {
        return PyTensor(full(ToInts("size", size), ToNumber("full", value), ToDType(dtype), device));
      },
      "size"_a, "value"_a, "dtype"_a.none(), "device"_a);
  native.def(
      "arange",
      [](nb::handle start, nb::handle end, nb::handle step, nb::handle dtype, const std::string& device) {
        return PyTensor(arange(ToNumber("arange", start), ToNumber("arange", end), ToNumber("arange", step),
                               ToDType(dtype), device));
      },
      "start"_a, "end"_a, "step"_a, "dtype"_a.none(), "device"_a);
  native.def("set_num_threads", set_num_threads);
  native.def("get_num_threads", get_num_threads);
  native.def("tensor_stats_json", TensorStatsJson);
}

}  // namespace

void DefineTensors(nb::module_& native) {
  // A module of their own lets the package import the functions without listing them again.
  const auto functions = nb::borrow<nb::module_>(PyImport_AddModule("strida._functions"));
  TensorScope scope = {
      .native = native,
      .functions = functions,
      .type = nb::class_<PyTensor>(native, "Tensor",
                                   "A view of a storage, with PyTorch's names and rules. Work on it is recorded, and "
                                   "runs when a value is needed. Make one with `strida.tensor`.")};
  scope.type.def("__init__", [](PyTensor* /*self*/, const nb::args& /*args*/) {
    throw Error(STRIDA_INVALID_ARGUMENT, "make a Tensor with strida.tensor(array)");
  });
  DefineProperties(scope.type);
  DefineCopies(scope);
  DefineViews(scope);
  DefineIndexing(scope);
  DefineElementwise(scope);
  DefineOperators(scope);
  DefineExchange(native);
  DefineCreation(native);
  DefineArray(native);
}

}  // namespace strida
