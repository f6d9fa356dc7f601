// t[key], t[key] = value, and the other assignments.
#include <algorithm>

#include "arguments.h"

namespace strida {
namespace {

using namespace nb::literals;

// No status of the C API. The package raises it as an error that is also an IndexError.
constexpr strida_status kBadIndex = -1;

template <typename Function>
auto RaisingIndexError(Function function) {
  try {
    return function();
  } catch (const Error& error) {
    throw Error(error.status() == STRIDA_INVALID_ARGUMENT ? kBadIndex : error.status(), error.what());
  }
}

// One item of a key.
struct Item {
  enum class Kind { kInteger, kSlice, kNewAxis, kEllipsis, kTensor };

  bool is_mask() const { return tensor->dtype() == STRIDA_BOOL; }
  // How many of the indexed tensor's axes it stands for.
  int64_t axes() const {
    if (kind == Kind::kTensor) return is_mask() ? tensor->dim() : 1;
    return kind == Kind::kInteger || kind == Kind::kSlice ? 1 : 0;
  }

  Kind kind;
  nb::handle object;
  std::optional<Tensor> tensor = std::nullopt;
};

Item Classify(nb::handle object, const Tensor& indexed) {
  using enum Item::Kind;
  if (PyLong_CheckExact(object.ptr())) return {kInteger, object};
  if (PySlice_Check(object.ptr())) return {kSlice, object};
  if (object.is_none()) return {kNewAxis, object};
  if (object.ptr() == Py_Ellipsis) return {kEllipsis, object};
  if (const PyTensor* given = AsTensor(object)) return {kTensor, object, given->tensor};
  const std::optional<Number> number = AsNumber(object);
  if (number && number->dtype == STRIDA_BOOL)
    return {kTensor, object, full({}, *number, STRIDA_BOOL, indexed.device())};
  const bool is_array = !number && (nb::hasattr(object, "__array__") ||
                                    (PySequence_Check(object.ptr()) != 0 && !nb::isinstance<nb::str>(object)));
  if (!is_array) {
    if (PyIndex_Check(object.ptr())) return {kInteger, object};
    throw Error(kBadIndex, std::string("an index must be an integer, a slice, None, ..., or a tensor or list of "
                                       "integers or bools, not ") +
                               nb::inst_name(object).c_str());
  }
  const Tensor copy = CopyIn(object);
  const bool is_empty_list = copy.numel() == 0 && !nb::hasattr(object, "dtype");
  return {kTensor, object, copy.to(indexed.device(), is_empty_list ? STRIDA_INT64 : STRIDA_UNKNOWN_DTYPE)};
}

// A key, applied as far as views go. What is left are the tensors that index the view.
class Selection {
 public:
  Selection(const Tensor& indexed, nb::handle key) : view_(indexed) {
    if (PyTuple_Check(key.ptr())) {
      items_.reserve(nb::len(key));
      for (const nb::handle item : nb::borrow<nb::tuple>(key)) items_.push_back(Classify(item, indexed));
    } else {
      items_.push_back(Classify(key, indexed));
    }
    int64_t unnamed = indexed.dim();
    for (const Item& item : items_) unnamed -= item.axes();
    if (unnamed < 0) {
      throw Error(kBadIndex, "too many indices: they stand for " + std::to_string(indexed.dim() - unnamed) +
                                 " axes, and the tensor has " + std::to_string(indexed.dim()));
    }
    if (Count(Item::Kind::kEllipsis) > 1) throw Error(kBadIndex, "an index can have only one ellipsis (...)");
    for (const Item& item : items_) Apply(item, unnamed);
  }

  const Tensor& view() const { return view_; }
  const std::vector<std::optional<Tensor>>& indices() const { return indices_; }

  void Assign(strida_operand source) const {
    if (indices_.empty()) return detail::Check(strida_tensor_assign(view_.mutable_get(), source));
    RaisingIndexError([&] {
      detail::Check(
          strida_tensor_index_put(view_.mutable_get(), Tensor::Handles(indices_).data(), indices_.size(), source));
    });
  }

 private:
  int64_t Count(Item::Kind kind) const {
    return std::count_if(items_.begin(), items_.end(), [kind](const Item& item) { return item.kind == kind; });
  }

  void Apply(const Item& item, int64_t unnamed) {
    switch (item.kind) {
      case Item::Kind::kInteger:
        return Select(RaisingIndexError([&] { return ToInt("index", item.object); }));
      case Item::Kind::kSlice:
        return Slice(item.object);
      case Item::Kind::kNewAxis:
        view_ = view_.unsqueeze(axis_++);
        return;
      case Item::Kind::kEllipsis:
        axis_ += unnamed;
        return;
      case Item::Kind::kTensor:
        return IndexBy(item);
    }
  }

  void Select(int64_t index) {
    view_ = RaisingIndexError([&] { return view_.select(axis_, index); });
  }

  void Slice(nb::handle slice) {
    Py_ssize_t start = 0;
    Py_ssize_t stop = 0;
    Py_ssize_t step = 0;
    // Python has its own message for a step of zero.
    const nb::handle given_step = reinterpret_cast<PySliceObject*>(slice.ptr())->step;
    const bool has_step = given_step.is_none() || PyObject_IsTrue(given_step.ptr()) != 0;
    if (PyErr_Occurred() != nullptr || (has_step && PySlice_Unpack(slice.ptr(), &start, &stop, &step) != 0)) {
      throw nb::python_error();
    }
    if (step <= 0) {
      throw Error(STRIDA_INVALID_ARGUMENT, "a slice's step must be greater than zero, not " + std::to_string(step) +
                                               "; to reverse an axis, use flip");
    }
    if (start != 0 || stop != PY_SSIZE_T_MAX || step != 1) view_ = view_.slice(axis_, start, stop, step);
    ++axis_;
  }

  void IndexBy(const Item& item) {
    Tensor index = *item.tensor;
    if (index.dim() == 0 && item.is_mask()) {
      view_ = view_.unsqueeze(axis_);
      index = index.unsqueeze(0);
    } else if (const std::optional<int64_t> position = AsPosition(index)) {
      return Select(*position);
    }
    const int64_t axes = item.is_mask() ? index.dim() : 1;
    indices_.resize(indices_.size() + (axis_ - indexed_axes_));
    indices_.emplace_back(std::move(index));
    axis_ += axes;
    indexed_axes_ = axis_;
  }

  // A zero-dimensional integer tensor gives a view, as a number does. In a trace it has no value, and is gathered by,
  // which gives the same shape unless there are other tensors in the key.
  std::optional<int64_t> AsPosition(const Tensor& index) const {
    if (index.dim() != 0 || strida_dtype_name(index.dtype())[0] == 'f') return std::nullopt;
    if (Count(Item::Kind::kTensor) == 1 && strida_tensor_evaluate(index.get()) != STRIDA_OK) return std::nullopt;
    return index.item<int64_t>();
  }

  std::vector<Item> items_;
  Tensor view_;
  std::vector<std::optional<Tensor>> indices_;
  int64_t axis_ = 0;          // Of the view, for the next item.
  int64_t indexed_axes_ = 0;  // The view's leading axes that `indices_` covers.
};

PyTensor GetItem(const PyTensor& self, nb::handle key) {
  const Selection selection(self.tensor, key);
  const Tensor& view = selection.view();
  if (!selection.indices().empty())
    return self.Like(RaisingIndexError([&] { return view.index(selection.indices()); }));
  return self.Like(view.get() == self.tensor.get() ? view.alias() : view);
}

// What is assigned is cast to the target's type, so an untyped tensor keeps all its digits.
Tensor ToSource(const char* op, nb::handle value, const Tensor& target) {
  if (const PyTensor* given = AsTensor(value)) return given->tensor;
  const Tensor copy = PyList_Check(value.ptr()) || PyTuple_Check(value.ptr()) ? CopyIn(value) : ToTensor(op, value);
  return copy.to(target.device(), target.dtype());
}

void SetItem(const PyTensor& self, nb::handle key, nb::handle value) {
  const Selection selection(self.tensor, key);
  if (const std::optional<Number> number = AsNumber(value)) return selection.Assign(Operand(*number));
  selection.Assign(Operand(ToSource("item assignment", value, self.tensor)));
}

nb::handle Assign(const char* op, nb::handle self, nb::handle value) {
  const Tensor& target = ToOut(op, self);
  if (const std::optional<Number> number = AsNumber(value)) {
    detail::Check(strida_tensor_assign(target.mutable_get(), Operand(*number)));
  } else {
    target.copy_(ToSource(op, value, target));
  }
  return self;
}

}  // namespace

void DefineIndexing(TensorScope& scope) {
  scope.type.def("__getitem__", GetItem, nb::arg().none())
      .def("__setitem__", SetItem, nb::arg().none(), nb::arg().none())
      .def(
          "copy_", [](nb::handle self, nb::handle source) { return Assign("copy_", self, source); }, "src"_a)
      .def(
          "fill_", [](nb::handle self, nb::handle value) { return Assign("fill_", self, value); }, "value"_a)
      .def("zero_", [](nb::handle self) { return Assign("zero_", self, Py_False); });
}

}  // namespace strida
