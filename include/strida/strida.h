// The C API of libstrida: open a .strida model and run it. See docs/api.md.
//
// - A function that can fail returns a status, and strida_last_error() then says why. It leaves its results untouched.
// - A null pointer is an error, except where a comment allows it. The *_free functions ignore null.
// - Handles may be freed in any order. Threads may share a model or a value; a session takes one call at a time,
//   apart from strida_session_cancel.
// - Later releases may add functions, enumerators, and fields at the end of the structs that say so.
#ifndef STRIDA_STRIDA_H_
#define STRIDA_STRIDA_H_

// NOLINTBEGIN(modernize-*): this header is C.
#include <stddef.h>
#include <stdint.h>

#ifdef __GNUC__
#define STRIDA_API __attribute__((visibility("default")))
#else
#define STRIDA_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

// Such as "0.1.0".
STRIDA_API const char* strida_version(void);

// ---- Errors ----

typedef int32_t strida_status;
enum {
  STRIDA_OK = 0,
  STRIDA_INVALID_ARGUMENT = 1,  // The caller's inputs or options.
  STRIDA_INVALID_MODEL = 2,     // A damaged or foreign file.
  STRIDA_UNSUPPORTED = 3,       // Valid, but this version cannot do it.
  STRIDA_IO_ERROR = 4,
  STRIDA_OUT_OF_MEMORY = 5,
  STRIDA_INTERNAL_ERROR = 6,  // A fault in Strida.
  STRIDA_CANCELLED = 7,
  STRIDA_TIMED_OUT = 8,
  STRIDA_DEVICE_ERROR = 9,  // No GPU driver or device, or one that failed.
};

// The message of this thread's latest failure, valid until its next one. Never null.
STRIDA_API const char* strida_last_error(void);

// ---- The log ----

typedef int32_t strida_log_level;
enum {
  STRIDA_LOG_WARNING = 1,  // It works, but slowly: an operator fell back, or threads could not be started.
  STRIDA_LOG_INFO = 2,     // A session was made, or trimmed.
  STRIDA_LOG_DEBUG = 3,    // A plan was built.
};

typedef void (*strida_log_callback)(void* context, strida_log_level level, const char* message);

// Sets the one callback of the process, for messages up to `level`. At first there is none, and null removes it. It is
// called on the thread of the call that it tells of, one at a time, and must not use a session. Once this returns, the
// last callback is not running on another thread. Errors are returned, and not logged.
STRIDA_API strida_status strida_set_log_callback(strida_log_callback callback, void* context, strida_log_level level);

// ---- Tensors and values ----

// The numbers are ONNX's.
typedef int32_t strida_dtype;
enum {
  STRIDA_UNKNOWN_DTYPE = 0,
  STRIDA_FLOAT32 = 1,
  STRIDA_UINT8 = 2,
  STRIDA_INT8 = 3,
  STRIDA_UINT16 = 4,
  STRIDA_INT16 = 5,
  STRIDA_INT32 = 6,
  STRIDA_INT64 = 7,
  STRIDA_BOOL = 9,  // One byte, 0 or 1.
  STRIDA_FLOAT16 = 10,
  STRIDA_FLOAT64 = 11,
  STRIDA_UINT32 = 12,
  STRIDA_UINT64 = 13,
  // The small types, which models can have and tensor.h cannot. An element of under 8 bits is the low bits of a byte.
  STRIDA_BFLOAT16 = 16,
  STRIDA_FLOAT8_E4M3FN = 17,
  STRIDA_FLOAT8_E4M3FNUZ = 18,
  STRIDA_FLOAT8_E5M2 = 19,
  STRIDA_FLOAT8_E5M2FNUZ = 20,
  STRIDA_UINT4 = 21,
  STRIDA_INT4 = 22,
  STRIDA_FLOAT4_E2M1FN = 23,
  STRIDA_FLOAT8_E8M0FNU = 24,
  STRIDA_UINT2 = 25,
  STRIDA_INT2 = 26,
  STRIDA_FLOAT6_E2M3FN = 27,
  STRIDA_FLOAT6_E3M2FN = 28,
};

// The name that NumPy or ml_dtypes has for the type, and its size in bytes; "unknown" and 0 for any other number.
STRIDA_API const char* strida_dtype_name(strida_dtype dtype);
STRIDA_API size_t strida_dtype_size(strida_dtype dtype);

// A dense, row-major tensor in host memory, aligned to its element size. It owns nothing.
typedef struct strida_tensor_view {
  strida_dtype dtype;
  int32_t rank;
  const int64_t* shape;  // May be null if the rank is 0.
  const void* data;      // May be null if there are no elements.
} strida_tensor_view;

typedef int32_t strida_kind;
enum {
  STRIDA_TENSOR = 1,
  STRIDA_SEQUENCE = 2,
  STRIDA_ABSENT = 3,  // An optional that has no value. No port is of this kind.
};

// An output of a run: a tensor, a sequence of them, or nothing.
typedef struct strida_value strida_value;

// `count` is 1 for a tensor, the length of a sequence, and 0 for an absent value.
STRIDA_API strida_status strida_value_describe(const strida_value* value, strida_kind* kind, size_t* count);
// The view is valid for as long as the value.
STRIDA_API strida_status strida_value_tensor(const strida_value* value, size_t index, strida_tensor_view* tensor);
// Shares the value's elements, without a copy, so that they outlive later runs and the session. Elements that are in a
// buffer of the caller's stay the caller's to keep.
STRIDA_API strida_status strida_value_keep(const strida_value* value, strida_value** kept);
STRIDA_API void strida_value_free(strida_value* kept);

// ---- Models ----

typedef struct strida_model strida_model;

// What a model declares about an input or output. For a sequence, the type and shape are those of the elements.
// The model owns it, and it may gain fields.
typedef struct strida_port {
  const char* name;
  const char* description;  // For people, such as "float32[batch, 3, ?]".
  strida_kind kind;
  strida_dtype dtype;             // An output's may be STRIDA_UNKNOWN_DTYPE.
  int32_t has_default;            // Whether this input may be left out.
  int32_t rank;                   // -1 if unknown.
  const int64_t* shape;           // -1 where any size will do.
  const char* const* axis_names;  // Such as "batch", or "".
  int32_t is_optional;            // Whether it may be absent, as an optional input is when it is left out.
} strida_port;

// Maps and checks a .strida file, which must not be rewritten in place while the model or its sessions live.
STRIDA_API strida_status strida_model_open(const char* path, strida_model** model);
// The same for a range of an open file, at any offset, as an uncompressed asset is in an APK. A size of -1 reaches the
// end. The descriptor stays the caller's, and may be closed at once.
STRIDA_API strida_status strida_model_open_descriptor(int descriptor, int64_t offset, int64_t size_bytes,
                                                      strida_model** model);
// The same for bytes at any address. If `release` is null, they are copied. Otherwise they are read in place until it
// is called, once and on any thread: at the latest when the model and all that came of it are freed, and not if this
// fails.
STRIDA_API strida_status strida_model_open_memory(const void* data, size_t size_bytes, void (*release)(void* context),
                                                  void* context, strida_model** model);
STRIDA_API void strida_model_free(strida_model* model);

// A port's place in its list is the index by which sessions know it.
STRIDA_API strida_status strida_model_inputs(const strida_model* model, const strida_port* const** ports,
                                             size_t* count);
STRIDA_API strida_status strida_model_outputs(const strida_model* model, const strida_port* const** ports,
                                              size_t* count);

// {"format_version": 1, "weight_bytes": 4096, "operators": {"Conv": 3, ...}}. The model owns the text.
STRIDA_API strida_status strida_model_summary_json(const strida_model* model, const char** json);

// ---- Devices ----

// The CPU, and each GPU API's devices or why it has none: see docs/reports.md. It loads the drivers that there are.
// The text is valid until this thread calls it again.
STRIDA_API strida_status strida_devices_json(const char** json);

// ---- Sessions ----

typedef struct strida_session strida_session;

// Makes what a run gives as `output` the next run's `input`. See docs/state.md.
typedef struct strida_state_link {
  const char* input;
  const char* output;
} strida_state_link;

// Zero is each field's default. It may gain fields, so start from `{sizeof(strida_session_options)}`.
typedef struct strida_session_options {
  size_t struct_size;
  const char* backend;             // "cpu" (the default), "opencl", "vulkan" or "reference".
  const char* precision;           // "fp32" (the default) or "fp16". The statistics say which ran.
  int32_t threads;                 // 0: one for each core that the process may use, leaving out little cores.
  int32_t unoptimized;             // 1 turns off fusion, the composition of regions and the reuse of memory.
  const strida_state_link* state;  // May be null if `state_count` is 0.
  size_t state_count;
  int32_t strict;  // 1 makes it an error for work to fall back to another backend.
  // These four are for GPUs, and may be null. See docs/gpu.md.
  const char* device;      // An index, or a part of a name. The default is the first of the best kind.
  const char* cache_path;  // A file that keeps compiled programs. It is replaced if it is stale or damaged.
  const void* cache_data;  // In place of a file: what strida_session_program_cache gave. It is copied.
  size_t cache_size_bytes;
  // "big" or "little" keeps all the threads to such cores, and the caller's too during a run. Or "default".
  const char* cores;
  // A run that would make the session hold more fails with STRIDA_OUT_OF_MEMORY. 0: the machine's memory. See
  // docs/limits.md for what counts.
  size_t memory_limit_bytes;
} strida_session_options;

// `options` may be null.
STRIDA_API strida_status strida_session_create(const strida_model* model, const strida_session_options* options,
                                               strida_session** session);
STRIDA_API void strida_session_free(strida_session* session);

// The error lists the names that exist.
STRIDA_API strida_status strida_session_find_input(const strida_session* session, const char* name, size_t* input);
STRIDA_API strida_status strida_session_find_output(const strida_session* session, const char* name, size_t* output);

// Shapes are copied, but elements are not: every run reads them, until the input is set again or cleared. A bound input
// is read until a run succeeds, in place of the state.
STRIDA_API strida_status strida_session_set_input(strida_session* session, size_t input,
                                                  const strida_tensor_view* tensor);
// `tensors` may be null if `count` is 0.
STRIDA_API strida_status strida_session_set_sequence_input(strida_session* session, size_t input,
                                                           const strida_tensor_view* tensors, size_t count);
// For an optional input.
STRIDA_API strida_status strida_session_set_absent_input(strida_session* session, size_t input);
// Makes runs write a tensor output here. They fail if the buffer is too small, is not aligned to the element size, or
// overlaps another buffer of the caller's. A null `buffer`, with a size of 0, gives the output back to the session.
STRIDA_API strida_status strida_session_set_output_buffer(strida_session* session, size_t output, void* buffer,
                                                          size_t size_bytes);
// Makes runs fail, and so leave bound state alone, if a tensor output has another type or shape. `shape` may be null
// if `rank` is 0. It holds until the bindings are cleared.
STRIDA_API strida_status strida_session_require_output(strida_session* session, size_t output, strida_dtype dtype,
                                                       const int64_t* shape, size_t rank);
// Forgets all inputs and output buffers, but not the state.
STRIDA_API strida_status strida_session_clear_bindings(strida_session* session);

// A session stays usable after a failed run, but has no outputs until one succeeds. Its state is as it was.
STRIDA_API strida_status strida_session_run(strida_session* session);
// The session owns the value, which is valid until the next run. See strida_value_keep. A bound output has none.
STRIDA_API strida_status strida_session_output(const strida_session* session, size_t output,
                                               const strida_value** value);

// Makes the run in progress fail with STRIDA_CANCELLED, and does nothing if there is none. It does not wait, and any
// thread or signal handler may call it.
STRIDA_API strida_status strida_session_cancel(strida_session* session);
// Makes each later run fail with STRIDA_TIMED_OUT if it lasts longer. 0 is no limit.
STRIDA_API strida_status strida_session_set_timeout(strida_session* session, double seconds);

// These take a bound input. The copy is the caller's, to pass to strida_value_free.
STRIDA_API strida_status strida_session_copy_state(strida_session* session, size_t input, strida_value** copy);
// Keeps [start:stop] of an axis, by Python's rules for slices; INT64_MAX is the end. A sequence has only the axis 0.
STRIDA_API strida_status strida_session_cut_state(strida_session* session, size_t input, int64_t axis, int64_t start,
                                                  int64_t stop);
// Makes the state unset, as it is in a new session.
STRIDA_API strida_status strida_session_reset_state(strida_session* session, size_t input);
STRIDA_API strida_status strida_session_reset_all_state(strida_session* session);

// The programs that have been compiled so far, for a later session's `cache_data`. A backend that compiles nothing
// gives no bytes. The session owns them, and they are valid until it is asked again.
STRIDA_API strida_status strida_session_program_cache(strida_session* session, const void** data, size_t* size_bytes);

// Gives the memory that only a run needs back to the system. The next run takes it again, but plans and packs nothing.
// Outputs, state and bindings stay.
STRIDA_API strida_status strida_session_trim(strida_session* session);

// Times each step, from zero, for the plans report.
STRIDA_API strida_status strida_session_set_profiling(strida_session* session, int32_t on);
// Measures what the session's backend and threads can do at most: float32 arithmetic, and reading from beyond the
// caches. It takes a fraction of a second, and from 64 MiB to 1 GiB meanwhile. A rate that it cannot measure is 0.
STRIDA_API strida_status strida_session_measure_peaks(strida_session* session, double* flops_per_second,
                                                      double* bytes_per_second);
// The reports of docs/reports.md. The session owns the text, which is valid until it is asked for another report.
STRIDA_API strida_status strida_session_stats_json(strida_session* session, const char** json);
STRIDA_API strida_status strida_session_plans_json(strida_session* session, const char** json);

#ifdef __cplusplus
}
#endif
// NOLINTEND(modernize-*)

#endif  // STRIDA_STRIDA_H_
