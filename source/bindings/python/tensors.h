// The parts of strida._native that concern tensors. Their calls keep the GIL, since most take less time than it would
// to release it.
#pragma once

#include <nanobind/nanobind.h>

#include "strida/tensor.hpp"

namespace strida {

namespace nb = nanobind;

// Lets go of the Python objects whose memory no tensor uses any more. It needs the GIL.
void DropBorrowed();

// What a strida.Tensor holds.
struct PyTensor {
  struct DropsBorrowed {
    ~DropsBorrowed() { DropBorrowed(); }
  };

  PyTensor(Tensor handle, bool is_untyped = false) : tensor(std::move(handle)), untyped(is_untyped) {}

  // For a view or a plain copy of this tensor.
  PyTensor Like(Tensor derived) const { return {std::move(derived), untyped}; }
  // What takes part in arithmetic.
  Tensor Typed() const { return untyped ? tensor.to(STRIDA_FLOAT32) : tensor; }

  [[no_unique_address]] DropsBorrowed after_tensor;
  Tensor tensor;
  // Made from Python floats. It holds float64, as NumPy would, and computes as float32, as PyTorch would.
  bool untyped;
};

// The class strida.Tensor, and the module of the functions that the package exports as they are.
struct TensorScope {
  // Adds a function to the module, and to the class as a method.
  template <typename Function, typename... Arguments>
  void Both(const char* name, Function function, const Arguments&... arguments) {
    functions.def(name, function, nb::arg("input"), arguments...);
    type.attr(name) = nb::steal(PyInstanceMethod_New(nb::getattr(functions, name).ptr()));
  }

  nb::module_ native;
  nb::module_ functions;
  nb::class_<PyTensor> type;
};

// Adds all that is below, with the class itself.
void DefineTensors(nb::module_& native);

void DefineViews(TensorScope& scope);
void DefineIndexing(TensorScope& scope);
void DefineElementwise(TensorScope& scope);
void DefineOperators(TensorScope& scope);
void DefineExchange(nb::module_& native);
void DefineArray(nb::module_& native);

}  // namespace strida
