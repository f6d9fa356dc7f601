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

struct ImportOptions {
  std::map<std::string, std::vector<int64_t>> shapes;  // Inputs whose shapes are to be fixed.
  // Optional. If it throws, it is not called again, and Import throws the same when it ends.
  std::function<void(std::string_view stage, double fraction)> progress;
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

}  // namespace detail

// Reads a model in any format that Strida knows, .strida included, and converts it in memory.
inline Model Import(const std::string& path, const ImportOptions& options = {}) {
  std::vector<strida_input_shape> shapes;
  shapes.reserve(options.shapes.size());
  for (const auto& [input, shape] : options.shapes) {
    shapes.push_back({.input = detail::CString(input), .shape = shape.data(), .rank = shape.size()});
  }
  detail::ProgressRelay relay{.options = &options, .failure = nullptr};
  const strida_import_options c_options = {.struct_size = sizeof(strida_import_options),
                                           .shapes = shapes.data(),
                                           .shape_count = shapes.size(),
                                           .progress = detail::ProgressRelay::Call,
                                           .progress_context = &relay};
  Model model(detail::Get<strida_model*>(strida_model_import, detail::CString(path), &c_options));
  if (relay.failure) std::rethrow_exception(relay.failure);
  return model;
}

// Writes a .strida file. On failure, a file already at `path` stays as it was.
inline void Save(const Model& model, const std::string& path) {
  detail::Check(strida_model_save(model.get(), detail::CString(path)));
}

}  // namespace v1
}  // namespace strida
