#include "arguments.h"

#include <array>

namespace strida {
namespace {

constexpr DType kLastDType = STRIDA_UINT64;

// These objects are never released, so that nothing is left to do once the interpreter has gone.
struct Numpy {
  nb::handle scalar_type;
  std::array<nb::handle, kLastDType + 1> dtypes;
};

const Numpy& GetNumpy() {
  static Numpy numpy;
  if (numpy.scalar_type.is_valid()) return numpy;
  const nb::module_ module = nb::module_::import_("numpy");
  for (DType dtype = 0; dtype <= kLastDType; ++dtype) {
    if (strida_dtype_size(dtype) > 0) numpy.dtypes[dtype] = module.attr("dtype")(strida_dtype_name(dtype)).release();
  }
  numpy.scalar_type = nb::getattr(module, "generic").release();
  return numpy;
}

Number FromInteger(nb::handle value) {
  int overflow = 0;
  const int64_t integer = PyLong_AsLongLongAndOverflow(value.ptr(), &overflow);
  if (overflow == 0) return integer;
  const uint64_t large = PyLong_AsUnsignedLongLong(value.ptr());
  if (PyErr_Occurred() == nullptr) return large;
  PyErr_Clear();
  throw Error(STRIDA_INVALID_ARGUMENT, "an integer does not fit in 64 bits; pass it as a float");
}

std::optional<Number> AsPlainNumber(nb::handle value) {
  if (PyFloat_Check(value.ptr())) return PyFloat_AS_DOUBLE(value.ptr());
  if (PyBool_Check(value.ptr())) return value.ptr() == Py_True;
  if (PyLong_Check(value.ptr())) return FromInteger(value);
  return std::nullopt;
}

bool IsArray(nb::handle value) { return !PyType_Check(value.ptr()) && nb::hasattr(value, "__array__"); }

}  // namespace

void ThrowTypeError(const char* op, const char* wanted, nb::handle given) {
  throw nb::type_error((std::string(op) + ": expected " + wanted + ", not " + nb::inst_name(given).c_str()).c_str());
}

PyTensor* AsTensor(nb::handle value) {
  static auto* const type = reinterpret_cast<PyTypeObject*>(nb::type<PyTensor>().ptr());
  return PyObject_TypeCheck(value.ptr(), type) && nb::inst_ready(value) ? nb::inst_ptr<PyTensor>(value) : nullptr;
}

Tensor CopyIn(nb::handle value) {
  return nb::cast<const PyTensor&>(nb::module_::import_("strida._exchange").attr("copy_in")(value)).tensor;
}

Tensor ToTensor(const char* op, nb::handle value) {
  if (const PyTensor* given = AsTensor(value)) return given->Typed();
  if (!IsArray(value)) ThrowTypeError(op, "a tensor", value);
  return CopyIn(value);
}

std::optional<Number> AsNumber(nb::handle value) {
  if (const std::optional<Number> number = AsPlainNumber(value)) return number;
  if (!nb::isinstance(value, GetNumpy().scalar_type)) return std::nullopt;
  return AsPlainNumber(value.attr("item")());
}

Number ToNumber(const char* op, nb::handle value) {
  const bool has_item = AsTensor(value) != nullptr;
  if (const std::optional<Number> number = has_item ? AsNumber(value.attr("item")()) : AsNumber(value)) return *number;
  ThrowTypeError(op, "a number", value);
}

int64_t ToInt(const char* op, nb::handle value) {
  if (!PyIndex_Check(value.ptr())) ThrowTypeError(op, "an integer", value);
  const int64_t integer = PyLong_AsLongLong(value.ptr());
  if (integer != -1 || PyErr_Occurred() == nullptr) return integer;
  if (PyErr_ExceptionMatches(PyExc_OverflowError) == 0) throw nb::python_error();
  PyErr_Clear();
  throw Error(STRIDA_INVALID_ARGUMENT, std::string(op) + ": an integer does not fit in 64 bits");
}

std::vector<int64_t> ToInts(const char* op, nb::handle value) {
  if (value.is_none()) return {};
  // Arrays and tensors are sequences, unless they have no axes.
  const Py_ssize_t count = PySequence_Check(value.ptr()) != 0 ? PySequence_Size(value.ptr()) : -1;
  if (count < 0) {
    PyErr_Clear();
    return {ToInt(op, value)};
  }
  std::vector<int64_t> integers;
  integers.reserve(count);
  for (Py_ssize_t i = 0; i < count; ++i) integers.push_back(ToInt(op, nb::object(value[i])));
  return integers;
}

std::vector<int64_t> ToInts(const char* op, const nb::args& listed, nb::handle keyword) {
  if (listed.empty()) return ToInts(op, keyword);
  if (!keyword.is_none()) throw nb::type_error((std::string(op) + ": give the sizes or axes only once").c_str());
  return ToInts(op, listed.size() == 1 && !listed[0].is_none() ? nb::handle(listed[0]) : nb::handle(listed));
}

DType ToDType(nb::handle value) {
  if (value.is_none()) return STRIDA_UNKNOWN_DTYPE;
  const auto find = [](nb::handle wanted) {
    DType dtype = kLastDType;
    while (dtype != STRIDA_UNKNOWN_DTYPE && !GetNumpy().dtypes[dtype].is(wanted)) --dtype;
    return dtype;
  };
  const DType found = find(value);
  return found != STRIDA_UNKNOWN_DTYPE ? found : find(nb::module_::import_("strida._dtypes").attr("to_dtype")(value));
}

nb::handle ToNumpyDType(DType dtype) { return GetNumpy().dtypes[dtype]; }

Operand Operand::Owning(Tensor tensor) {
  Operand operand(tensor);
  operand.owned_ = std::move(tensor);
  return operand;
}

std::optional<Operand> Operand::From(nb::handle value) {
  if (const PyTensor* given = AsTensor(value)) return given->untyped ? Owning(given->Typed()) : Operand(given->tensor);
  if (const std::optional<Number> number = AsNumber(value)) return Operand(*number);
  if (IsArray(value)) return Owning(CopyIn(value));
  return std::nullopt;
}

Operand Operand::From(const char* op, nb::handle value) {
  if (std::optional<Operand> operand = From(value)) return std::move(*operand);
  ThrowTypeError(op, "a tensor or a number", value);
}

const Tensor& ToOut(const char* op, nb::handle out) {
  if (const PyTensor* given = AsTensor(out)) return given->tensor;
  ThrowTypeError(op, "a strida.Tensor to write into", out);
}

}  // namespace strida
