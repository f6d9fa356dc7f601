// C++20 over the C API of convert.h. Failures throw strida::Error.
#pragma once

#include <exception>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "strida/convert.h"
#include "strida/strida.hpp"

namespace strida {
inline namespace v1 {

// A tensor of the main graph that is to become an input.
struct NewInput {
  std::string tensor;
  DType dtype = STRIDA_UNKNOWN_DTYPE;  // Needed if the model does not declare the tensor's type.
};

struct ImportOptions {
  std::map<std::string, std::vector<int64_t>> shapes;  // Inputs whose shapes are to be fixed.
  // Optional. If it throws, it is not called again, and Import throws the same when it ends.
  std::function<void(std::string_view stage, double fraction)> progress;
  // Either cuts the model: only what the outputs need from the inputs is kept.
  std::vector<NewInput> inputs = {};
  std::vector<std::string> outputs = {};
  std::vector<std::string> custom = {};  // Operators that sessions will define. See custom.hpp.
  std::string signature = {};     // Of a SavedModel or TFLite file. Empty for its only one, or else "serving_default".
  size_t memory_limit_bytes = 0;  // 0 is the machine's memory.
};

// One set of a model's inputs.
struct Sample {
  std::vector<std::pair<std::string, TensorView>> inputs;
  std::string name = {};  // For messages.
};

// See strida_compress_options.
struct CompressOptions {
  std::string weights = "int8";
  int64_t block_size = 0;
  std::vector<Sample> samples = {};
  bool calibrate = false;
  int keep_float = 0;
  std::function<void(std::string_view stage, double fraction)> progress = {};  // As for Import.
};

struct Compressed {
  Model model;
  std::string report_json;
};

namespace detail {

// Carries an exception around the C frames.
struct ProgressRelay {
  const std::function<void(std::string_view, double)>* progress;
  std::exception_ptr failure;

  static void Call(void* context, const char* stage, double fraction) {
    auto& relay = *static_cast<ProgressRelay*>(context);
    try {
      if (*relay.progress && !relay.failure) (*relay.progress)(stage, fraction);
    } catch (...) {
      relay.failure = std::current_exception();
    }
  }
};

inline std::vector<const char*> CStrings(const std::vector<std::string>& texts) {
  std::vector<const char*> pointers;
  pointers.reserve(texts.size());
  for (const std::string& text : texts) pointers.push_back(CString(text));
  return pointers;
}

}  // namespace detail

// Reads a model in any format that Strida knows, .strida included, and converts it in memory.
inline Model Import(const std::string& path, const ImportOptions& options = {}) {
  std::vector<strida_input_shape> shapes;
  shapes.reserve(options.shapes.size());
  for (const auto& [input, shape] : options.shapes) {
    shapes.push_back({.input = detail::CString(input), .shape = shape.data(), .rank = shape.size()});
  }
  std::vector<strida_new_input> inputs;
  inputs.reserve(options.inputs.size());
  for (const NewInput& input : options.inputs) inputs.push_back({detail::CString(input.tensor), input.dtype});
  const std::vector<const char*> outputs = detail::CStrings(options.outputs);
  const std::vector<const char*> custom = detail::CStrings(options.custom);
  detail::ProgressRelay relay{.progress = &options.progress, .failure = nullptr};
  const strida_import_options c_options = {.struct_size = sizeof(strida_import_options),
                                           .shapes = shapes.data(),
                                           .shape_count = shapes.size(),
                                           .progress = detail::ProgressRelay::Call,
                                           .progress_context = &relay,
                                           .inputs = inputs.data(),
                                           .input_count = inputs.size(),
                                           .outputs = outputs.data(),
                                           .output_count = outputs.size(),
                                           .custom = custom.data(),
                                           .custom_count = custom.size(),
                                           .signature = detail::CString(options.signature),
                                           .memory_limit_bytes = options.memory_limit_bytes};
  Model model(detail::Get<strida_model*>(strida_model_import, detail::CString(path), &c_options));
  if (relay.failure) std::rethrow_exception(relay.failure);
  return model;
}

// Makes a model with narrower weights, and says what that costs.
inline Compressed Compress(const Model& model, const CompressOptions& options = {}) {
  std::vector<const char*> names;
  std::vector<strida_tensor_view> tensors;
  for (const Sample& sample : options.samples) {
    for (const auto& [name, tensor] : sample.inputs) {
      names.push_back(detail::CString(name));
      tensors.push_back(*tensor.get());
    }
  }
  std::vector<strida_sample> samples;
  size_t first = 0;
  for (const Sample& sample : options.samples) {
    samples.push_back(
        {detail::CString(sample.name), names.data() + first, tensors.data() + first, sample.inputs.size()});
    first += sample.inputs.size();
  }
  detail::ProgressRelay relay{.progress = &options.progress, .failure = nullptr};
  const strida_compress_options c_options = {.struct_size = sizeof(strida_compress_options),
                                             .weights = detail::CString(options.weights),
                                             .block_size = options.block_size,
                                             .samples = samples.data(),
                                             .sample_count = samples.size(),
                                             .calibrate = options.calibrate ? 1 : 0,
                                             .keep_float = options.keep_float,
                                             .progress = detail::ProgressRelay::Call,
                                             .progress_context = &relay};
  strida_model* compressed = nullptr;
  const char* report = nullptr;
  detail::Check(strida_model_compress(model.get(), &c_options, &compressed, &report));
  Compressed result = {Model(compressed), report};
  if (relay.failure) std::rethrow_exception(relay.failure);
  return result;
}

// The operators of a file's main graph, supported or not, with the tensors at which it can be cut.
inline std::string FileOperatorsJson(const std::string& path, const std::string& signature = {}) {
  return detail::Get<const char*>(strida_file_operators_json, detail::CString(path), detail::CString(signature));
}

// Writes a .strida file. On failure, a file already at `path` stays as it was.
inline void Save(const Model& model, const std::string& path) {
  detail::Check(strida_model_save(model.get(), detail::CString(path)));
}

}  // namespace v1
}  // namespace strida
