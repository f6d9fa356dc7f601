// Turns Python objects into the arguments of the tensor API. `op` names the caller in errors.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tensors.h"

namespace strida {

[[noreturn]] void ThrowTypeError(const char* op, const char* wanted, nb::handle given);

// Null unless it is a strida.Tensor.
PyTensor* AsTensor(nb::handle value);
// A copy of an array or of nested lists.
Tensor CopyIn(nb::handle value);
// A tensor or an array, to compute with.
Tensor ToTensor(const char* op, nb::handle value);

// A Python or NumPy scalar.
std::optional<Number> AsNumber(nb::handle value);
Number ToNumber(const char* op, nb::handle value);
int64_t ToInt(const char* op, nb::handle value);
// One integer, or a sequence of them. None is no integers.
std::vector<int64_t> ToInts(const char* op, nb::handle value);
// The sizes in f(2, 3), f((2, 3)) or f(keyword=(2, 3)).
std::vector<int64_t> ToInts(const char* op, const nb::args& listed, nb::handle keyword);

// None is STRIDA_UNKNOWN_DTYPE.
DType ToDType(nb::handle value);
nb::handle ToNumpyDType(DType dtype);

// A tensor, an array or a number, to compute with.
class Operand {
 public:
  explicit Operand(Number number) : operand_{nullptr, number} {}
  explicit Operand(const Tensor& outlives_this) : operand_{outlives_this.get(), {}} {}

  static std::optional<Operand> From(nb::handle value);
  static Operand From(const char* op, nb::handle value);

  operator strida_operand() const { return operand_; }

 private:
  static Operand Owning(Tensor tensor);

  strida_operand operand_;
  std::optional<Tensor> owned_;
};

// The tensor that `out=` names.
const Tensor& ToOut(const char* op, nb::handle out);

}  // namespace strida
