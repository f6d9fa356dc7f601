// The views that have a name.
#include "arguments.h"

namespace strida {
namespace {

using namespace nb::literals;

// A view that takes its sizes or axes listed, as a sequence, or by keyword.
struct ListedView {
  const char* name;
  const char* keyword;
  Tensor (Tensor::*take)(IntList) const;
  bool is_function;
};

constexpr ListedView kListedViews[] = {{"view", "size", &Tensor::view, false},
                                       {"expand", "size", &Tensor::expand, false},
                                       {"reshape", "shape", &Tensor::reshape, true},
                                       {"permute", "dims", &Tensor::permute, true}};

PyTensor Squeeze(const PyTensor& input, const nb::args& listed, nb::handle dim) {
  const std::vector<int64_t> axes = ToInts("squeeze", listed, dim);
  const bool names_none = axes.empty() && (!listed.empty() || !dim.is_none());
  return input.Like(names_none ? input.tensor.alias() : input.tensor.squeeze(axes));
}

PyTensor AsStrided(const PyTensor& input, nb::handle size, nb::handle stride, nb::handle storage_offset) {
  const int64_t offset = storage_offset.is_none() ? input.tensor.storage_offset() : ToInt("as_strided", storage_offset);
  return input.Like(input.tensor.as_strided(ToInts("as_strided", size), ToInts("as_strided", stride), offset));
}

}  // namespace

void DefineViews(TensorScope& scope) {
  using Input = const PyTensor&;
  for (const ListedView& view : kListedViews) {
    scope.Both(
        view.name,
        [&view](Input input, const nb::args& listed, nb::handle keyword) {
          return input.Like((input.tensor.*view.take)(ToInts(view.name, listed, keyword)));
        },
        "args"_a, nb::arg(view.keyword) = nb::none());
    if (!view.is_function) nb::delattr(scope.functions, view.name);
  }
  scope.Both("squeeze", Squeeze, "args"_a, "dim"_a = nb::none());
  scope.Both("as_strided", AsStrided, "size"_a, "stride"_a, "storage_offset"_a = nb::none());
  scope.Both("alias", [](Input input) { return input.Like(input.tensor.alias()); });
  scope.Both(
      "unsqueeze", [](Input input, int64_t dim) { return input.Like(input.tensor.unsqueeze(dim)); }, "dim"_a);
  scope.Both(
      "select", [](Input input, int64_t dim, int64_t index) { return input.Like(input.tensor.select(dim, index)); },
      "dim"_a, "index"_a);
  scope.Both(
      "transpose", [](Input input, int64_t a, int64_t b) { return input.Like(input.tensor.transpose(a, b)); }, "dim0"_a,
      "dim1"_a);
  scope.Both(
      "narrow",
      [](Input input, int64_t dim, int64_t start, int64_t length) {
        return input.Like(input.tensor.narrow(dim, start, length));
      },
      "dim"_a, "start"_a, "length"_a);
  scope.Both(
      "diagonal",
      [](Input input, int64_t offset, int64_t a, int64_t b) { return input.Like(input.tensor.diagonal(offset, a, b)); },
      "offset"_a = 0, "dim1"_a = 0, "dim2"_a = 1);
}

}  // namespace strida
