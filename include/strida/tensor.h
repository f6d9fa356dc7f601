// The C API of tensors outside a model: their memory and views, TensorArrays, and their way through a session. See
// docs/tensors.md. tensor_ops.h has the arithmetic.
//
// The rules of strida.h hold, and PyTorch's for shapes, strides and types. A tensor is a view of a storage, which other
// tensors may share. Work is recorded, and runs when a value is needed. A negative index or axis counts from the end,
// and a list may be null if it is empty. Any thread may use or free any handle, unless another is resizing it.
#ifndef STRIDA_TENSOR_H_
#define STRIDA_TENSOR_H_

// NOLINTBEGIN(modernize-*): this header is C.
#include "strida/strida.h"

#ifdef __cplusplus
extern "C" {
#endif

// ---- Tensors ----

typedef struct strida_tensor strida_tensor;

// A plain number. Its type is STRIDA_BOOL, STRIDA_INT64, STRIDA_UINT64 (by its bits) or STRIDA_FLOAT64.
typedef struct strida_number {
  strida_dtype dtype;
  int64_t integer;
  double real;
} strida_number;

// A device is "cpu", "opencl", "vulkan" or "reference". A GPU's name may go on as in "vulkan:1", with an index or a
// part of a name. In the last two functions null is the CPU, and STRIDA_UNKNOWN_DTYPE is bool, int64 or float32, as the
// numbers are. The first copies the elements, to the CPU.
STRIDA_API strida_status strida_tensor_create(const strida_tensor_view* view, strida_tensor** tensor);
STRIDA_API strida_status strida_tensor_full(const int64_t* shape, size_t rank, strida_number value, strida_dtype dtype,
                                            const char* device, strida_tensor** tensor);
STRIDA_API strida_status strida_tensor_arange(strida_number start, strida_number end, strida_number step,
                                              strida_dtype dtype, const char* device, strida_tensor** tensor);
STRIDA_API void strida_tensor_free(strida_tensor* tensor);

// The shape and the strides are valid until the tensor is resized or freed. Strides and the offset count elements.
STRIDA_API strida_status strida_tensor_describe(const strida_tensor* tensor, strida_dtype* dtype, int32_t* rank,
                                                const int64_t** shape);
STRIDA_API strida_status strida_tensor_layout(const strida_tensor* tensor, const int64_t** strides, int64_t* offset,
                                              int32_t* is_contiguous);
// The name is valid for ever, and is the same for tensors that can be combined.
STRIDA_API strida_status strida_tensor_device(const strida_tensor* tensor, const char** device);

// Runs the work that the tensor waits for, and keeps the result. It returns when the device is done.
STRIDA_API strida_status strida_tensor_evaluate(const strida_tensor* tensor);
// Copies the elements out, in row-major order. `buffer` may be null if `size_bytes` is 0.
STRIDA_API strida_status strida_tensor_copy_to(const strida_tensor* tensor, void* buffer, size_t size_bytes);

// The threads that work on tensors may use. 0, the default, is one for each big core.
STRIDA_API strida_status strida_tensor_set_threads(int32_t threads);
STRIDA_API strida_status strida_tensor_get_threads(int32_t* threads);
// What a device has done for tensors so far: see docs/reports.md. The text is valid until this thread calls it again.
STRIDA_API strida_status strida_tensor_stats_json(const char* device, const char** json);

// ---- Memory that is shared with other code ----

// Host memory, aligned to its element size. While it is shared, work that reads or writes it runs at once.
// It may gain fields, so start from `{sizeof(strida_shared_memory)}`, also for strida_tensor_lend to fill.
typedef struct strida_shared_memory {
  size_t struct_size;
  strida_dtype dtype;
  int32_t rank;
  const int64_t* shape;
  const int64_t* strides;  // In elements.
  void* data;              // The first element.
  int32_t read_only;
  void (*release)(void* context);  // Ends the sharing. It is called once, on any thread.
  void* context;
} strida_shared_memory;

// A tensor over the caller's memory. `strides` may be null for row-major order, and `release` may be null. It is called
// when the last view is freed, and never if this function fails.
STRIDA_API strida_status strida_tensor_borrow(const strida_shared_memory* memory, strida_tensor** tensor);
// The memory of a tensor on the host. All of it stays valid, even without the tensor, until the caller releases it.
STRIDA_API strida_status strida_tensor_lend(const strida_tensor* tensor, strida_shared_memory* memory);

// ---- Views, which share the storage and copy nothing ----

STRIDA_API strida_status strida_tensor_alias(const strida_tensor* tensor, strida_tensor** view);
// One size may be -1. Where strides cannot express the shape, it copies if `may_copy` is 1, and fails otherwise.
STRIDA_API strida_status strida_tensor_reshape(const strida_tensor* tensor, const int64_t* shape, size_t rank,
                                               int32_t may_copy, strida_tensor** view);
STRIDA_API strida_status strida_tensor_narrow(const strida_tensor* tensor, int64_t axis, int64_t start, int64_t length,
                                              strida_tensor** view);
STRIDA_API strida_status strida_tensor_select(const strida_tensor* tensor, int64_t axis, int64_t index,
                                              strida_tensor** view);
// [start:stop:step] by Python's rules, with a positive step. INT64_MAX is the end.
STRIDA_API strida_status strida_tensor_slice(const strida_tensor* tensor, int64_t axis, int64_t start, int64_t stop,
                                             int64_t step, strida_tensor** view);
STRIDA_API strida_status strida_tensor_permute(const strida_tensor* tensor, const int64_t* axes, size_t count,
                                               strida_tensor** view);
STRIDA_API strida_status strida_tensor_transpose(const strida_tensor* tensor, int64_t axis0, int64_t axis1,
                                                 strida_tensor** view);
// Drops those of the axes that have size 1. No axes stand for all.
STRIDA_API strida_status strida_tensor_squeeze(const strida_tensor* tensor, const int64_t* axes, size_t count,
                                               strida_tensor** view);
STRIDA_API strida_status strida_tensor_unsqueeze(const strida_tensor* tensor, int64_t axis, strida_tensor** view);
// A size of -1 stays as it is.
STRIDA_API strida_status strida_tensor_expand(const strida_tensor* tensor, const int64_t* shape, size_t rank,
                                              strida_tensor** view);
STRIDA_API strida_status strida_tensor_diagonal(const strida_tensor* tensor, int64_t offset, int64_t axis0,
                                                int64_t axis1, strida_tensor** view);
// The offset counts from the start of the storage.
STRIDA_API strida_status strida_tensor_as_strided(const strida_tensor* tensor, const int64_t* shape,
                                                  const int64_t* strides, size_t rank, int64_t offset,
                                                  strida_tensor** view);

// ---- Copies ----

// It keeps the order of the axes in memory, unless `contiguous` is 1.
STRIDA_API strida_status strida_tensor_clone(const strida_tensor* tensor, int32_t contiguous, strida_tensor** copy);
// STRIDA_UNKNOWN_DTYPE keeps the type, and null the device. If neither changes, the result is an alias.
STRIDA_API strida_status strida_tensor_to(const strida_tensor* tensor, strida_dtype dtype, const char* device,
                                          strida_tensor** converted);
// Gives the tensor a contiguous layout of another shape. If the storage is too small, it grows by zeros.
STRIDA_API strida_status strida_tensor_resize(strida_tensor* tensor, const int64_t* shape, size_t rank);

// ---- Sessions ----

// One tensor, or the elements of a sequence. Each run reads the values that they have by then, until the input is set
// again or cleared. They must be on the session's device, where they are read in place, or on the host.
STRIDA_API strida_status strida_session_set_tensor_input(strida_session* session, size_t input,
                                                         const strida_tensor* const* tensors, size_t count);
// A run whose outputs become tensors on the session's device. It takes no output buffers.
STRIDA_API strida_status strida_session_run_to_tensors(strida_session* session);
// After such a run. The session owns the handles until its next one, so take an alias to keep a tensor.
STRIDA_API strida_status strida_session_tensor_output(const strida_session* session, size_t output, strida_kind* kind,
                                                      const strida_tensor* const** tensors, size_t* count);

// ---- TensorArrays ----

// An edit gives a new array, which shares the elements. Those are values: an update of a tensor that was written or
// read does not reach the array. An array is on the device of the first tensor that it is given.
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
