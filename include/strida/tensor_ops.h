// The C API of arithmetic on tensors, by the rules of tensor.h. See docs/tensors.md.
#ifndef STRIDA_TENSOR_OPS_H_
#define STRIDA_TENSOR_OPS_H_

// NOLINTBEGIN(modernize-*): this header is C.
#include "strida/tensor.h"

#ifdef __cplusplus
extern "C" {
#endif

// A tensor, or a plain number if that is null.
typedef struct strida_operand {
  const strida_tensor* tensor;
  strida_number number;
} strida_operand;

// ---- Elementwise ----

// Each is PyTorch's function of that name.
typedef int32_t strida_map_op;
enum {
  // One operand.
  STRIDA_NEG = 1,
  STRIDA_ABS,
  STRIDA_SIGN,
  STRIDA_FLOOR,
  STRIDA_CEIL,
  STRIDA_ROUND,
  STRIDA_TRUNC,
  STRIDA_SQRT,
  STRIDA_RSQRT,
  STRIDA_RECIPROCAL,
  STRIDA_EXP,
  STRIDA_LOG,
  STRIDA_SIN,
  STRIDA_COS,
  STRIDA_TAN,
  STRIDA_TANH,
  STRIDA_ERF,
  STRIDA_SIGMOID,
  STRIDA_RELU,
  STRIDA_ISNAN,
  STRIDA_ISINF,
  STRIDA_LOGICAL_NOT,
  STRIDA_BITWISE_NOT,

  // Two. The first two may have a third, a number by which the second is multiplied: PyTorch's `alpha`.
  STRIDA_ADD = 101,
  STRIDA_SUB,
  STRIDA_MUL,
  STRIDA_DIV,
  STRIDA_FLOOR_DIVIDE,
  STRIDA_TRUNC_DIVIDE,  // div with rounding_mode="trunc".
  STRIDA_REMAINDER,
  STRIDA_FMOD,
  STRIDA_POW,
  STRIDA_MINIMUM,
  STRIDA_MAXIMUM,
  STRIDA_CLAMP_MIN,
  STRIDA_CLAMP_MAX,
  STRIDA_EQ,
  STRIDA_NE,
  STRIDA_LT,
  STRIDA_LE,
  STRIDA_GT,
  STRIDA_GE,
  STRIDA_LOGICAL_AND,
  STRIDA_LOGICAL_OR,
  STRIDA_LOGICAL_XOR,
  STRIDA_BITWISE_AND,
  STRIDA_BITWISE_OR,
  STRIDA_BITWISE_XOR,

  // Three.
  STRIDA_WHERE = 201,  // (condition, a, b)
  STRIDA_CLAMP,        // (x, low, high)
  STRIDA_MASKED_FILL,  // (x, mask, value)
};

// The operands are broadcast and promoted. At least one must be a tensor.
STRIDA_API strida_status strida_tensor_map(strida_map_op op, const strida_operand* operands, size_t count,
                                           strida_tensor** result);

// ---- Updates, which reach every view of the storage. A source acts as if it were read first ----

// The same as strida_tensor_map and then strida_tensor_store. With `out` as its first operand, it is add_ and the like.
STRIDA_API strida_status strida_tensor_map_into(strida_tensor* out, strida_map_op op, const strida_operand* operands,
                                                size_t count);
// PyTorch's `out=`, for an operator that made `result` from `inputs`. If `out` has another shape, it is resized, unless
// it is one of the inputs. A float cannot go into an integer, nor either into a bool.
STRIDA_API strida_status strida_tensor_store(strida_tensor* out, const strida_tensor* result,
                                             const strida_tensor* const* inputs, size_t count);
// copy_ and fill_: the source is broadcast to the target's shape, and cast to its type.
STRIDA_API strida_status strida_tensor_assign(strida_tensor* target, strida_operand source);
// target[indices] = values, with the indices of strida_tensor_index. Of values for the same element, the last stays.
STRIDA_API strida_status strida_tensor_index_put(strida_tensor* target, const strida_tensor* const* indices,
                                                 size_t count, strida_operand values);

// ---- Reductions. No axes stand for all ----

typedef int32_t strida_reduce_op;
enum {
  STRIDA_SUM = 1001,
  STRIDA_MEAN,
  STRIDA_PROD,
  STRIDA_AMAX,
  STRIDA_AMIN,
  STRIDA_ARGMAX,  // These two take one axis, or none.
  STRIDA_ARGMIN,
  STRIDA_ANY,
  STRIDA_ALL,
  STRIDA_NORM,  // Euclidean.
  STRIDA_LOGSUMEXP,
};

STRIDA_API strida_status strida_tensor_reduce(const strida_tensor* tensor, strida_reduce_op op, const int64_t* axes,
                                              size_t count, int32_t keep_axes, strida_tensor** result);
// The sum of squared deviations, divided by their number less `correction`.
STRIDA_API strida_status strida_tensor_var(const strida_tensor* tensor, const int64_t* axes, size_t count,
                                           double correction, int32_t keep_axes, strida_tensor** result);

// ---- The rest ----

STRIDA_API strida_status strida_tensor_matmul(const strida_tensor* a, const strida_tensor* b, strida_tensor** result);
STRIDA_API strida_status strida_tensor_softmax(const strida_tensor* tensor, int64_t axis, int32_t log,
                                               strida_tensor** result);
// With a `new_axis` of 1, it is stack.
STRIDA_API strida_status strida_tensor_cat(const strida_tensor* const* tensors, size_t count, int64_t axis,
                                           int32_t new_axis, strida_tensor** result);
STRIDA_API strida_status strida_tensor_flip(const strida_tensor* tensor, const int64_t* axes, size_t count,
                                            strida_tensor** result);
STRIDA_API strida_status strida_tensor_gather(const strida_tensor* tensor, int64_t axis, const strida_tensor* indices,
                                              strida_tensor** result);
// NumPy's advanced indexing, by integer or bool tensors for the leading axes. A null entry takes its whole axis.
STRIDA_API strida_status strida_tensor_index(const strida_tensor* tensor, const strida_tensor* const* indices,
                                             size_t count, strida_tensor** result);
// The positions of the elements that are not zero, as int64[their number, the tensor's rank].
STRIDA_API strida_status strida_tensor_nonzero(const strida_tensor* tensor, strida_tensor** result);
// The k largest or smallest along an axis, in order, which for the whole axis is a sort. Equal elements keep their
// order, and NaN is the largest.
STRIDA_API strida_status strida_tensor_topk(const strida_tensor* tensor, int64_t k, int64_t axis, int32_t largest,
                                            strida_tensor** values, strida_tensor** indices);

#ifdef __cplusplus
}
#endif
// NOLINTEND(modernize-*)

#endif  // STRIDA_TENSOR_OPS_H_
