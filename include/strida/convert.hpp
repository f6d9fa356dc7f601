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
  std::string signature = {};  // Of a SavedModel or TFLite file. Empty for its only one, or else "serving_default".
};

namespace detail {

// Carries an exception around the C frames.
struct ProgressRelay {
  const ImportOptions* options;
  std::exception_ptr failure;

  static void Call(void* context, const char* stage, double fraction) {
    auto& relay = *static_cast<ProgressRelay*>(context);
    try {
      if (relay.options->progress && !relay.failure) relay.options->progress(stage, fraction);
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
  detail::ProgressRelay relay{.options = &options, .failure = nullptr};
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
                                           .signature = detail::CString(options.signature)};
  Model model(detail::Get<strida_model*>(strida_model_import, detail::CString(path), &c_options));
  if (relay.failure) std::rethrow_exception(relay.failure);
  return model;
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
