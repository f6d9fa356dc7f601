// The C API of libstrida_convert: import a model and save it as a .strida file. The rules of strida.h apply.
#ifndef STRIDA_CONVERT_H_
#define STRIDA_CONVERT_H_

#include "strida/strida.h"

// NOLINTBEGIN(modernize-*): this header is C.
#ifdef __cplusplus
extern "C" {
#endif

typedef struct strida_input_shape {
  const char* input;
  const int64_t* shape;  // May be null if the rank is 0.
  size_t rank;
} strida_input_shape;

// A tensor of the main graph that is to become an input.
typedef struct strida_new_input {
  const char* tensor;
  strida_dtype dtype;  // May be STRIDA_UNKNOWN_DTYPE if the model declares the tensor's type.
} strida_new_input;

// Zero is each field's default. It may gain fields, so start from `{sizeof(strida_import_options)}`.
typedef struct strida_import_options {
  size_t struct_size;
  const strida_input_shape* shapes;  // Inputs whose shapes are to be fixed.
  size_t shape_count;
  // Called on the importing thread, with the fraction of the stage that is done.
  void (*progress)(void* context, const char* stage, double fraction);
  void* progress_context;
  // Either list cuts the model: only what the outputs need from the inputs is kept, and only that must be supported.
  const strida_new_input* inputs;  // The model's own inputs follow them, if still needed. `shapes` may name both.
  size_t input_count;
  const char* const* outputs;  // Tensors of the main graph, in place of the model's own outputs.
  size_t output_count;
  const char* const* custom;  // Operators that sessions will define, such as "com.example.Blur". See custom.h.
  size_t custom_count;
  const char* signature;      // Which of a SavedModel or TFLite file. Null for its only one, or else "serving_default".
  size_t memory_limit_bytes;  // For the weights that it makes and the constants that it folds. 0: the machine's memory.
} strida_import_options;

// Reads a model in any format that Strida knows, .strida included, and converts it in memory. The content tells the
// format. For a SavedModel, the path is its folder. `options` may be null.
STRIDA_API strida_status strida_model_import(const char* path, const strida_import_options* options,
                                             strida_model** model);

// The operators of a file's main graph, supported or not, with the tensors at which it can be cut: see docs/reports.md.
// `signature` may be null. The text is valid until this thread calls it again.
STRIDA_API strida_status strida_file_operators_json(const char* path, const char* signature, const char** json);

// One set of a model's inputs, such as a run takes.
typedef struct strida_sample {
  const char* name;  // For messages. May be null.
  const char* const* inputs;
  const strida_tensor_view* tensors;  // One for each of those names.
  size_t count;
} strida_sample;

// Zero is each field's default. It may gain fields, so start from `{sizeof(strida_compress_options)}`.
typedef struct strida_compress_options {
  size_t struct_size;
  const char* weights;  // "fp16", "int8" (the default) or "int4".
  // How many weights share a scale: a multiple of 8, or -1 for a whole channel. The default is 32 for int4, and else
  // -1.
  int64_t block_size;
  const strida_sample* samples;  // With any, the report says how far the outputs move.
  size_t sample_count;
  int32_t calibrate;   // 1 also quantises the inputs of convolutions and matmuls, to the ranges of the samples.
  int32_t keep_float;  // So many of those layers stay in float32: the ones with the largest errors.
  void (*progress)(void* context, const char* stage, double fraction);
  void* progress_context;
} strida_compress_options;

// Makes a model with narrower weights: see docs/quantization.md. `options` and `report_json` may be null. The text is
// valid until this thread calls it again.
STRIDA_API strida_status strida_model_compress(const strida_model* model, const strida_compress_options* options,
                                               strida_model** compressed, const char** report_json);

// Writes a .strida file. On failure, a file already at `path` stays as it was.
STRIDA_API strida_status strida_model_save(const strida_model* model, const char* path);

#ifdef __cplusplus
}
#endif
// NOLINTEND(modernize-*)

#endif  // STRIDA_CONVERT_H_
