// The C API of tensors and TensorArrays outside a model. See docs/tensor-arrays.md.
//
// The rules of strida.h hold. No function changes a tensor or an array: an edit gives a new array, which shares the
// elements. Any thread may use or free any handle.
#ifndef STRIDA_TENSOR_H_
#define STRIDA_TENSOR_H_

// NOLINTBEGIN(modernize-*): this header is C.
#include "strida/strida.h"

#ifdef __cplusplus
extern "C" {
#endif

// ---- Tensors ----

typedef struct strida_tensor strida_tensor;

// Copies the elements.
STRIDA_API strida_status strida_tensor_create(const strida_tensor_view* view, strida_tensor** tensor);
STRIDA_API void strida_tensor_free(strida_tensor* tensor);

// The shape is valid for as long as the tensor.
STRIDA_API strida_status strida_tensor_describe(const strida_tensor* tensor, strida_dtype* dtype, int32_t* rank,
                                                const int64_t** shape);
// Copies the elements out, in row-major order. `buffer` may be null if `size_bytes` is 0.
STRIDA_API strida_status strida_tensor_copy_to(const strida_tensor* tensor, void* buffer, size_t size_bytes);

// ---- TensorArrays ----

typedef struct strida_array strida_array;

// Zero is each field's default. It may gain fields, so start from `{sizeof(strida_array_options)}`.
typedef struct strida_array_options {
  size_t struct_size;
  int64_t size;                  // The number of slots, all unset.
  const int64_t* element_shape;  // -1 where any size will do. May be null if the rank is 0.
  int32_t element_rank;
  int32_t has_element_shape;  // 1 if the two fields above count.
  int32_t fixed_size;         // 1 refuses a write past the end.
  int32_t identical_shapes;   // 1 makes the first element fix the shape of all.
} strida_array_options;

// `options` may be null.
STRIDA_API strida_status strida_array_create(strida_dtype dtype, const strida_array_options* options,
                                             strida_array** array);
// Cuts a tensor along an axis, into pieces of `chunk` and a shorter last one, or into pieces of these lengths.
STRIDA_API strida_status strida_array_split_chunks(const strida_tensor* tensor, int64_t chunk, int64_t axis,
                                                   strida_array** array);
STRIDA_API strida_status strida_array_split(const strida_tensor* tensor, const int64_t* lengths, size_t count,
                                            int64_t axis, strida_array** array);
STRIDA_API void strida_array_free(strida_array* array);

STRIDA_API strida_status strida_array_dtype(const strida_array* array, strida_dtype* dtype);
STRIDA_API strida_status strida_array_size(const strida_array* array, int64_t* size);

// A negative index or axis counts from the end. A list may be null if its `count` is 0.
STRIDA_API strida_status strida_array_read(const strida_array* array, int64_t index, strida_tensor** element);
STRIDA_API strida_status strida_array_gather(const strida_array* array, const int64_t* indices, size_t count,
                                             strida_tensor** stacked);
STRIDA_API strida_status strida_array_concat(const strida_array* array, int64_t axis, int32_t new_axis,
                                             strida_tensor** joined);

STRIDA_API strida_status strida_array_write(const strida_array* array, int64_t index, const strida_tensor* element,
                                            strida_array** edited);
STRIDA_API strida_status strida_array_insert(const strida_array* array, int64_t index, const strida_tensor* element,
                                             strida_array** edited);
STRIDA_API strida_status strida_array_erase(const strida_array* array, int64_t index, strida_array** edited);
// Writes row i of `rows` at indices[i].
STRIDA_API strida_status strida_array_scatter(const strida_array* array, const int64_t* indices, size_t count,
                                              const strida_tensor* rows, strida_array** edited);

#ifdef __cplusplus
}
#endif
// NOLINTEND(modernize-*)

#endif  // STRIDA_TENSOR_H_
