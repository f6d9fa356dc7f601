// The C API that makes a model of work on tensors, and one model of two. The rules of tensor.h hold. See
// docs/tracing.md.
#ifndef STRIDA_TRACE_H_
#define STRIDA_TRACE_H_

// NOLINTBEGIN(modernize-*): this header is C.
#include "strida/tensor.h"

#ifdef __cplusplus
extern "C" {
#endif

// It takes one call at a time. Until it is freed, what depends on its inputs has no value, and asking for one fails.
typedef struct strida_trace strida_trace;

STRIDA_API strida_status strida_trace_create(strida_trace** trace);
STRIDA_API void strida_trace_free(strida_trace* trace);

// A contiguous tensor that stands for an input of the model, with the example's type, shape and device.
STRIDA_API strida_status strida_trace_input(strida_trace* trace, const char* name, const strida_tensor* example,
                                            strida_tensor** input);
// The tensor, as it is now, becomes an output.
STRIDA_API strida_status strida_trace_output(strida_trace* trace, const char* name, const strida_tensor* tensor);
// All other tensors that the outputs need become constants. strida_model_save in convert.h writes the model.
STRIDA_API strida_status strida_trace_model(const strida_trace* trace, strida_model** model);

// A model that feeds outputs of `first` to inputs of `second`. Without links, those of the same name are joined, or if
// there are none, all in order. The inputs and outputs that are left stay, and inputs of the same name become one.
STRIDA_API strida_status strida_model_join(const strida_model* first, const strida_model* second,
                                           const strida_state_link* links, size_t count, strida_model** joined);

#ifdef __cplusplus
}
#endif
// NOLINTEND(modernize-*)

#endif  // STRIDA_TRACE_H_
