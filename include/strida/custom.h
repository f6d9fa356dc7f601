// The C API of custom operators. The rules of strida.h apply. See docs/custom-operators.md.
#ifndef STRIDA_CUSTOM_H_
#define STRIDA_CUSTOM_H_

#include "strida/strida.h"

// NOLINTBEGIN(modernize-*): this header is C.
#ifdef __cplusplus
extern "C" {
#endif

// It may gain fields.
typedef struct strida_attribute {
  const char* name;
  const char* text;            // Null unless it is a string. It ends in a zero, and may hold others.
  size_t text_size;            // Without that zero.
  strida_tensor_view numbers;  // Otherwise: rank 0 for one number, 1 for a list, of int64 or float32; or any tensor.
} strida_attribute;

// One use of an operator. All of it is valid until the function returns, and it may gain fields.
typedef struct strida_call {
  const strida_tensor_view* inputs;  // One that is left out has STRIDA_UNKNOWN_DTYPE.
  size_t input_count;
  const strida_attribute* const* attributes;
  size_t attribute_count;
  size_t output_count;
} strida_call;

// A host function gives each output so. The elements are copied.
STRIDA_API strida_status strida_call_set_output(strida_call* call, size_t output, const strida_tensor_view* tensor);
// A composition gives a model, as from trace.h, whose inputs are those that are present, in order.
STRIDA_API strida_status strida_call_set_model(strida_call* call, const strida_model* model);
// Makes the run fail with STRIDA_INVALID_ARGUMENT and this message.
STRIDA_API strida_status strida_call_fail(strida_call* call, const char* message);

// It has one of the two functions. They are called on the thread that runs the session, and must not use that session.
// It may gain fields, so start from `{sizeof(strida_operator)}`.
typedef struct strida_operator {
  size_t struct_size;
  const char* name;  // With its domain, as in "com.example.Blur".
  // Called when a plan is built. The inputs have types and shapes, but no data.
  void (*compose)(void* context, strida_call* call);
  // Called in each run.
  void (*run)(void* context, strida_call* call);
  void* context;
  void (*release)(void* context);  // May be null. Called when the session is freed, unless defining failed.
} strida_operator;

// A run that reaches a custom operator which has no definition fails. A name can be defined once, and only if
// the model has a custom operator of that name.
STRIDA_API strida_status strida_session_define_operator(strida_session* session, const strida_operator* definition);

#ifdef __cplusplus
}
#endif
// NOLINTEND(modernize-*)

#endif  // STRIDA_CUSTOM_H_
