// The C API of arithmetic on tensors.
#include "bindings/tensor.h"
#include "lazy/operators.h"

namespace strida {
namespace {

using Operands = SmallVector<lazy::Argument, 3>;

Result<Operands> ToOperands(const strida_operand* operands, size_t count) {
  Operands arguments;
  for (const strida_operand& operand : std::span(operands, count)) {
    STRIDA_ASSIGN(const lazy::Argument argument, ToArgument(operand));
    arguments.push_back(argument);
  }
  return arguments;
}

std::vector<const lazy::Tensor*> ToIndices(const strida_tensor* const* indices, size_t count) {
  return {indices, indices + count};
}

}  // namespace
}  // namespace strida

using strida::Hand;
using strida::Locked;
using strida::Named;
using strida::Status;
namespace lazy = strida::lazy;

strida_status strida_tensor_map(strida_map_op op, const strida_operand* operands, size_t count,
                                strida_tensor** result) {
  return Locked(__func__, {{"operands", operands, count}, {"result", result}}, [&]() -> Status {
    STRIDA_ASSIGN(const strida::Operands arguments, strida::ToOperands(operands, count));
    return Hand("", lazy::Elementwise(op, arguments), result);
  });
}

strida_status strida_tensor_map_into(strida_tensor* out, strida_map_op op, const strida_operand* operands,
                                     size_t count) {
  return Locked(__func__, {{"out", out}, {"operands", operands, count}}, [&]() -> Status {
    STRIDA_ASSIGN(const strida::Operands arguments, strida::ToOperands(operands, count));
    return lazy::ElementwiseInto(*out, op, arguments);
  });
}

strida_status strida_tensor_store(strida_tensor* out, const strida_tensor* result, const strida_tensor* const* inputs,
                                  size_t count) {
  return Locked(__func__, {{"out", out}, {"result", result}, {"inputs", inputs, count}}, [&]() -> Status {
    STRIDA_ASSIGN(const std::vector<lazy::Argument> arguments, strida::ToArguments(inputs, count));
    return Named("out", lazy::StoreOut(*out, *result, arguments));
  });
}

strida_status strida_tensor_assign(strida_tensor* target, strida_operand source) {
  return Locked(__func__, {{"target", target}}, [&]() -> Status {
    STRIDA_ASSIGN(const lazy::Argument argument, strida::ToArgument(source));
    return lazy::Assign(*target, argument);
  });
}

strida_status strida_tensor_index_put(strida_tensor* target, const strida_tensor* const* indices, size_t count,
                                      strida_operand values) {
  return Locked(__func__, {{"target", target}, {"indices", indices, count}}, [&]() -> Status {
    STRIDA_ASSIGN(const lazy::Argument argument, strida::ToArgument(values));
    return Named("index_put_", lazy::IndexPut(*target, strida::ToIndices(indices, count), argument));
  });
}

strida_status strida_tensor_reduce(const strida_tensor* tensor, strida_reduce_op op, const int64_t* axes, size_t count,
                                   int32_t keep_axes, strida_tensor** result) {
  return Locked(__func__, {{"tensor", tensor}, {"axes", axes, count}, {"result", result}}, [&] {
    return Hand("", lazy::Reduction(op, *tensor, {axes, count}, keep_axes != 0), result);
  });
}

strida_status strida_tensor_var(const strida_tensor* tensor, const int64_t* axes, size_t count, double correction,
                                int32_t keep_axes, strida_tensor** result) {
  return Locked(__func__, {{"tensor", tensor}, {"axes", axes, count}, {"result", result}}, [&] {
    return Hand("var", lazy::Variance(*tensor, {axes, count}, correction, keep_axes != 0), result);
  });
}

strida_status strida_tensor_matmul(const strida_tensor* a, const strida_tensor* b, strida_tensor** result) {
  return Locked(__func__, {{"a", a}, {"b", b}, {"result", result}},
                [&] { return Hand("matmul", lazy::Product(*a, *b), result); });
}

strida_status strida_tensor_softmax(const strida_tensor* tensor, int64_t axis, int32_t log, strida_tensor** result) {
  return Locked(__func__, {{"tensor", tensor}, {"result", result}},
                [&] { return Hand("softmax", lazy::SoftmaxAlong(*tensor, axis, log != 0), result); });
}

strida_status strida_tensor_cat(const strida_tensor* const* tensors, size_t count, int64_t axis, int32_t new_axis,
                                strida_tensor** result) {
  return Locked(__func__, {{"tensors", tensors, count}, {"result", result}}, [&]() -> Status {
    STRIDA_ASSIGN(const std::vector<lazy::Argument> parts, strida::ToArguments(tensors, count));
    return Hand(new_axis != 0 ? "stack" : "cat", lazy::Cat(parts, axis, new_axis != 0), result);
  });
}

strida_status strida_tensor_flip(const strida_tensor* tensor, const int64_t* axes, size_t count,
                                 strida_tensor** result) {
  return Locked(__func__, {{"tensor", tensor}, {"axes", axes, count}, {"result", result}}, [&] {
    return Hand("flip", lazy::Flip(*tensor, {axes, count}), result);
  });
}

strida_status strida_tensor_gather(const strida_tensor* tensor, int64_t axis, const strida_tensor* indices,
                                   strida_tensor** result) {
  return Locked(__func__, {{"tensor", tensor}, {"indices", indices}, {"result", result}},
                [&] { return Hand("gather", lazy::GatherElements(*tensor, axis, *indices), result); });
}

strida_status strida_tensor_index(const strida_tensor* tensor, const strida_tensor* const* indices, size_t count,
                                  strida_tensor** result) {
  return Locked(__func__, {{"tensor", tensor}, {"indices", indices, count}, {"result", result}},
                [&] { return Hand("index", lazy::Index(*tensor, strida::ToIndices(indices, count)), result); });
}

strida_status strida_tensor_nonzero(const strida_tensor* tensor, strida_tensor** result) {
  return Locked(__func__, {{"tensor", tensor}, {"result", result}},
                [&] { return Hand("nonzero", lazy::NonZero(*tensor), result); });
}

strida_status strida_tensor_topk(const strida_tensor* tensor, int64_t k, int64_t axis, int32_t largest,
                                 strida_tensor** values, strida_tensor** indices) {
  return Locked(__func__, {{"tensor", tensor}, {"values", values}, {"indices", indices}}, [&]() -> Status {
    auto found = lazy::TopK(*tensor, k, axis, largest != 0);
    STRIDA_TRY(Named("topk", found.status()));
    auto first = std::make_unique<strida_tensor>(strida_tensor{std::move(found->first)});
    STRIDA_TRY(Hand("", std::move(found->second), indices));
    *values = first.release();
    return {};
  });
}
