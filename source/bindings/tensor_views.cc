// The C API of views. They only do arithmetic on a layout, so most take no lock.
#include "bindings/tensor.h"
#include "lazy/operators.h"

namespace strida {
namespace {

Status HandView(const lazy::Tensor& base, const Layout& layout, strida_tensor** view) {
  *view = new strida_tensor{{base.storage, layout}};
  return {};
}

Status HandView(std::string_view name, const lazy::Tensor& base, const Result<Layout>& layout, strida_tensor** view) {
  return layout.ok() ? HandView(base, *layout, view) : layout.status().In(name);
}

}  // namespace
}  // namespace strida

using strida::Guard;
using strida::HandView;
namespace lazy = strida::lazy;

strida_status strida_tensor_alias(const strida_tensor* tensor, strida_tensor** view) {
  return Guard(__func__, {{"tensor", tensor}, {"view", view}}, [&] { return HandView(*tensor, tensor->layout, view); });
}

strida_status strida_tensor_reshape(const strida_tensor* tensor, const int64_t* shape, size_t rank, int32_t may_copy,
                                    strida_tensor** view) {
  return Guard(__func__, {{"tensor", tensor}, {"shape", shape, rank}, {"view", view}}, [&]() -> strida::Status {
    const std::string_view name = may_copy != 0 ? "reshape" : "view";
    const strida::Result<strida::Dims> sizes = lazy::InferShape(tensor->shape(), {shape, rank});
    if (!sizes.ok()) return sizes.status().In(name);
    if (const auto layout = lazy::Reshaped(tensor->layout, *sizes)) return HandView(*tensor, *layout, view);
    if (may_copy == 0) return lazy::CannotView(tensor->layout, *sizes).In(name);
    const auto lock = strida::LockTensors();
    STRIDA_ASSIGN(const lazy::Tensor copy, lazy::Clone(*tensor, true));
    return HandView(copy, lazy::Contiguous(*sizes), view);
  });
}

strida_status strida_tensor_narrow(const strida_tensor* tensor, int64_t axis, int64_t start, int64_t length,
                                   strida_tensor** view) {
  return Guard(__func__, {{"tensor", tensor}, {"view", view}},
               [&] { return HandView("narrow", *tensor, lazy::Narrow(tensor->layout, axis, start, length), view); });
}

strida_status strida_tensor_select(const strida_tensor* tensor, int64_t axis, int64_t index, strida_tensor** view) {
  return Guard(__func__, {{"tensor", tensor}, {"view", view}},
               [&] { return HandView("select", *tensor, lazy::Select(tensor->layout, axis, index), view); });
}

strida_status strida_tensor_slice(const strida_tensor* tensor, int64_t axis, int64_t start, int64_t stop, int64_t step,
                                  strida_tensor** view) {
  return Guard(__func__, {{"tensor", tensor}, {"view", view}},
               [&] { return HandView("slice", *tensor, lazy::Slice(tensor->layout, axis, start, stop, step), view); });
}

strida_status strida_tensor_permute(const strida_tensor* tensor, const int64_t* axes, size_t count,
                                    strida_tensor** view) {
  return Guard(__func__, {{"tensor", tensor}, {"axes", axes, count}, {"view", view}}, [&] {
    return HandView("permute", *tensor, lazy::Permute(tensor->layout, {axes, count}), view);
  });
}

strida_status strida_tensor_transpose(const strida_tensor* tensor, int64_t axis0, int64_t axis1, strida_tensor** view) {
  return Guard(__func__, {{"tensor", tensor}, {"view", view}},
               [&] { return HandView("transpose", *tensor, lazy::Transpose(tensor->layout, axis0, axis1), view); });
}

strida_status strida_tensor_squeeze(const strida_tensor* tensor, const int64_t* axes, size_t count,
                                    strida_tensor** view) {
  return Guard(__func__, {{"tensor", tensor}, {"axes", axes, count}, {"view", view}}, [&] {
    return HandView("squeeze", *tensor, lazy::Squeeze(tensor->layout, {axes, count}), view);
  });
}

strida_status strida_tensor_unsqueeze(const strida_tensor* tensor, int64_t axis, strida_tensor** view) {
  return Guard(__func__, {{"tensor", tensor}, {"view", view}},
               [&] { return HandView("unsqueeze", *tensor, lazy::Unsqueeze(tensor->layout, axis), view); });
}

strida_status strida_tensor_expand(const strida_tensor* tensor, const int64_t* shape, size_t rank,
                                   strida_tensor** view) {
  return Guard(__func__, {{"tensor", tensor}, {"shape", shape, rank}, {"view", view}}, [&] {
    return HandView("expand", *tensor, lazy::Expand(tensor->layout, {shape, rank}), view);
  });
}

strida_status strida_tensor_diagonal(const strida_tensor* tensor, int64_t offset, int64_t axis0, int64_t axis1,
                                     strida_tensor** view) {
  return Guard(__func__, {{"tensor", tensor}, {"view", view}}, [&] {
    return HandView("diagonal", *tensor, lazy::Diagonal(tensor->layout, offset, axis0, axis1), view);
  });
}

strida_status strida_tensor_as_strided(const strida_tensor* tensor, const int64_t* shape, const int64_t* strides,
                                       size_t rank, int64_t offset, strida_tensor** view) {
  const auto take = [&] {
    const int64_t size = tensor->storage->size();
    return HandView("as_strided", *tensor, lazy::AsStrided(size, {shape, rank}, {strides, rank}, offset), view);
  };
  return strida::Locked(__func__,
                        {{"tensor", tensor}, {"shape", shape, rank}, {"strides", strides, rank}, {"view", view}}, take);
}
