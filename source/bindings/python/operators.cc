// Reductions, and the other operators that are not elementwise.
#include "arguments.h"

namespace strida {
namespace {

using namespace nb::literals;

struct Reduction {
  const char* name;
  strida_reduce_op op;
};

constexpr Reduction kReductions[] = {
    {"sum", STRIDA_SUM},   {"mean", STRIDA_MEAN},        {"prod", STRIDA_PROD},           {"amax", STRIDA_AMAX},
    {"amin", STRIDA_AMIN}, {"argmax", STRIDA_ARGMAX},    {"argmin", STRIDA_ARGMIN},       {"any", STRIDA_ANY},
    {"all", STRIDA_ALL},   {"vector_norm", STRIDA_NORM}, {"logsumexp", STRIDA_LOGSUMEXP},
};

// The result as a new object if `out` is None, and otherwise `out`, with the result stored in it.
nb::object Deliver(const char* op, Tensor result, nb::handle out, std::span<const nb::handle> inputs) {
  if (out.is_none()) return nb::cast(PyTensor(std::move(result)));
  std::vector<const strida_tensor*> handles;
  for (const nb::handle input : inputs) {
    if (const PyTensor* given = AsTensor(input)) handles.push_back(given->tensor.get());
  }
  detail::Check(strida_tensor_store(ToOut(op, out).mutable_get(), result.get(), handles.data(), handles.size()));
  return nb::borrow(out);
}

// The input of an operator that has a `dtype=`.
Tensor ToTensorOf(const char* op, nb::handle input, DType dtype) {
  if (dtype == STRIDA_UNKNOWN_DTYPE) return ToTensor(op, input);
  const PyTensor* given = AsTensor(input);
  return (given != nullptr ? given->tensor : ToTensor(op, input)).to(dtype);
}

nb::object Reduce(const Reduction& row, nb::handle input, nb::handle dim, bool keep, nb::handle dtype, nb::handle out) {
  const DType type = ToDType(dtype);
  const std::vector<int64_t> axes = ToInts(row.name, dim);
  Tensor result = Tensor::From(strida_tensor_reduce, ToTensorOf(row.name, input, type).get(), row.op, axes.data(),
                               axes.size(), keep ? 1 : 0);
  // Small integers are summed as int64.
  if (type != STRIDA_UNKNOWN_DTYPE) result = result.to(type);
  return Deliver(row.name, std::move(result), out, {&input, 1});
}

nb::object Join(const char* op, bool new_axis, nb::handle listed, int64_t dim, nb::handle out) {
  if (!PyList_Check(listed.ptr()) && !PyTuple_Check(listed.ptr())) ThrowTypeError(op, "a list of tensors", listed);
  const nb::tuple items(listed);
  const std::vector<nb::handle> inputs(items.begin(), items.end());
  std::vector<Tensor> tensors;
  tensors.reserve(inputs.size());
  for (const nb::handle input : inputs) tensors.push_back(ToTensor(op, input));
  return Deliver(op, new_axis ? stack(tensors, dim) : cat(tensors, dim), out, inputs);
}

nb::object MatMul(nb::handle a, nb::handle b, nb::handle out) {
  const nb::handle inputs[] = {a, b};
  return Deliver("matmul", ToTensor("matmul", a).matmul(ToTensor("matmul", b)), out, inputs);
}

nb::object Gather(nb::handle input, int64_t dim, nb::handle index, nb::handle out) {
  const nb::handle inputs[] = {input, index};
  return Deliver("gather", ToTensor("gather", input).gather(dim, ToTensor("gather", index)), out, inputs);
}

nb::object Softmax(const char* op, bool log, nb::handle input, int64_t dim, nb::handle dtype, nb::handle out) {
  const Tensor x = ToTensorOf(op, input, ToDType(dtype));
  return Deliver(op, log ? x.log_softmax(dim) : x.softmax(dim), out, {&input, 1});
}

// What the package makes its own operators of.
void DefineParts(nb::module_& native) {
  native.def(
      "typed", [](const char* op, nb::handle input) { return PyTensor(ToTensor(op, input)); }, "op"_a,
      "input"_a.none());
  native.def(
      "deliver",
      [](const char* op, const PyTensor& result, nb::handle out, const nb::args& inputs) {
        return Deliver(op, result.tensor, out, std::vector<nb::handle>(inputs.begin(), inputs.end()));
      },
      "op"_a, "result"_a, "out"_a.none(), "inputs"_a);
  native.def("nonzero", [](const PyTensor& input) { return PyTensor(input.tensor.nonzero()); });
  native.def(
      "var",
      [](const PyTensor& input, nb::handle dim, double correction, bool keep) {
        return PyTensor(input.tensor.var(ToInts("var", dim), correction, keep));
      },
      "input"_a, "dim"_a.none(), "correction"_a, "keepdim"_a);
  native.def("topk", [](const PyTensor& input, nb::handle k, nb::handle dim, bool largest) {
    WithIndices<Tensor> best = input.tensor.topk(ToInt("topk", k), ToInt("dim", dim), largest);
    return nb::make_tuple(PyTensor(std::move(best.values)), PyTensor(std::move(best.indices)));
  });
}

}  // namespace

void DefineOperators(TensorScope& scope) {
  using H = nb::handle;
  const auto out = "out"_a = nb::none();
  const auto dtype = "dtype"_a = nb::none();
  for (const Reduction& row : kReductions) {
    scope.Both(
        row.name, [&row](H x, H dim, bool keep, H type, H into) { return Reduce(row, x, dim, keep, type, into); },
        "dim"_a = nb::none(), "keepdim"_a = false, nb::kw_only(), dtype, out);
  }
  for (const bool log : {false, true}) {
    const char* name = log ? "log_softmax" : "softmax";
    scope.Both(
        name, [name, log](H x, int64_t dim, H type, H into) { return Softmax(name, log, x, dim, type, into); }, "dim"_a,
        dtype, nb::kw_only(), out);
  }
  for (const char* name : {"cat", "concat", "concatenate", "stack"}) {
    const bool new_axis = std::string_view(name) == "stack";
    scope.functions.def(
        name, [name, new_axis](H tensors, int64_t dim, H into) { return Join(name, new_axis, tensors, dim, into); },
        "tensors"_a, "dim"_a = 0, nb::kw_only(), out);
  }
  scope.Both("gather", Gather, "dim"_a, "index"_a, nb::kw_only(), out);
  scope.Both("matmul", MatMul, "other"_a, nb::kw_only(), out);
  scope.type.def("__matmul__", [](H self, H other) { return MatMul(self, other, nb::none()); });
  scope.type.def("__rmatmul__", [](H self, H other) { return MatMul(other, self, nb::none()); });
  DefineParts(scope.native);
}

}  // namespace strida
