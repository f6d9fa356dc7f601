// C++20 over the C API, whose comments in strida.h give the rules. Failures throw strida::Error.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "strida/strida.h"

namespace strida {
inline namespace v1 {

class Error : public std::runtime_error {
 public:
  Error(strida_status status, const std::string& message) : std::runtime_error(message), status_(status) {}
  strida_status status() const { return status_; }

 private:
  strida_status status_;
};

namespace detail {

inline void Check(strida_status status) {
  if (status != STRIDA_OK) throw Error(status, strida_last_error());
}

// Calls a C function whose last parameter receives its result.
template <typename T, typename Function, typename... Args>
T Get(Function function, Args... args) {
  T result{};
  Check(function(args..., &result));
  return result;
}

// C would stop at a NUL, and so open another file or bind another input.
inline const char* CString(const std::string& text) {
  if (text.find('\0') == std::string::npos) return text.c_str();
  throw Error(STRIDA_INVALID_ARGUMENT, "the text that starts '" + text.substr(0, text.find('\0')) + "' holds a NUL");
}

template <auto kFree>
struct Free {
  void operator()(auto* handle) const { kFree(handle); }
};

}  // namespace detail

inline std::string Version() { return strida_version(); }
inline std::string DevicesJson() { return detail::Get<const char*>(strida_devices_json); }

// For the whole process. An empty function removes it. What it throws is dropped.
inline void SetLogCallback(std::function<void(strida_log_level level, std::string_view message)> callback,
                           strida_log_level level = STRIDA_LOG_WARNING) {
  using Callback = std::shared_ptr<decltype(callback)>;
  struct Current {
    std::mutex mutex;
    Callback callback;
  };
  static auto* const current = new Current;  // Threads may still log while the process exits.
  const auto relay = [](void* /*context*/, strida_log_level heard, const char* message) {
    try {
      std::unique_lock lock(current->mutex);
      const Callback held = current->callback;
      lock.unlock();
      if (held && *held) (*held)(heard, message);
    } catch (...) {
    }
  };
  detail::Check(strida_set_log_callback(callback ? +relay : nullptr, nullptr, level));
  Callback last = std::make_shared<decltype(callback)>(std::move(callback));
  const std::lock_guard lock(current->mutex);
  current->callback.swap(last);
}

using DType = strida_dtype;  // STRIDA_FLOAT32 and so on.
using Port = strida_port;

// float16 has no C++ type, so its tensors are made and read as bytes.
template <typename T>
consteval DType DTypeOf() {
  static_assert(std::is_arithmetic_v<T> && sizeof(T) <= 8, "no tensor has elements of this type");
  if (std::is_same_v<T, bool>) return STRIDA_BOOL;
  if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? STRIDA_FLOAT32 : STRIDA_FLOAT64;
  if (sizeof(T) == 1) return std::is_signed_v<T> ? STRIDA_INT8 : STRIDA_UINT8;
  if (sizeof(T) == 2) return std::is_signed_v<T> ? STRIDA_INT16 : STRIDA_UINT16;
  if (sizeof(T) == 4) return std::is_signed_v<T> ? STRIDA_INT32 : STRIDA_UINT32;
  return std::is_signed_v<T> ? STRIDA_INT64 : STRIDA_UINT64;
}

// A dense, row-major tensor. It owns neither its shape nor its elements.
class TensorView {
 public:
  explicit TensorView(const strida_tensor_view& view) : view_(view) {}
  TensorView(DType dtype, std::span<const int64_t> shape, const void* data)
      : view_{dtype, static_cast<int32_t>(shape.size()), shape.data(), data} {}
  template <typename T>
  TensorView(std::span<const int64_t> shape, const T* data) : TensorView(DTypeOf<T>(), shape, data) {}

  DType dtype() const { return view_.dtype; }
  std::span<const int64_t> shape() const { return {view_.shape, static_cast<size_t>(view_.rank)}; }
  const void* data() const { return view_.data; }
  size_t count() const {
    size_t product = 1;
    for (const int64_t size : shape()) product *= static_cast<size_t>(size);
    return product;
  }
  size_t size_bytes() const { return count() * strida_dtype_size(dtype()); }

  template <typename T>
  std::span<const T> elements() const {
    if (dtype() != DTypeOf<T>()) {
      throw Error(STRIDA_INVALID_ARGUMENT, std::string("the tensor holds ") + strida_dtype_name(dtype()) + ", not " +
                                               strida_dtype_name(DTypeOf<T>()));
    }
    return {static_cast<const T*>(data()), count()};
  }

  const strida_tensor_view* get() const { return &view_; }

 private:
  strida_tensor_view view_;
};

// An output. The one that Session::output returns is valid until the next run; Keep returns one that lasts.
class Value {
 public:
  explicit Value(const strida_value* borrowed) : value_(borrowed) {
    detail::Check(strida_value_describe(value_, &kind_, &size_));
  }

  bool is_sequence() const { return kind_ == STRIDA_SEQUENCE; }
  bool is_absent() const { return kind_ == STRIDA_ABSENT; }
  // 1 for a tensor, the length of a sequence, and 0 for an absent value.
  size_t size() const { return size_; }
  TensorView tensor(size_t index = 0) const {
    return TensorView(detail::Get<strida_tensor_view>(strida_value_tensor, value_, index));
  }

  // Shares the elements, without a copy.
  Value Keep() const { return Value(Owner(detail::Get<strida_value*>(strida_value_keep, value_))); }

  const strida_value* get() const { return value_; }

 private:
  friend class Session;
  using Owner = std::unique_ptr<strida_value, detail::Free<strida_value_free>>;

  explicit Value(Owner owner) : Value(owner.get()) { owner_ = std::move(owner); }

  const strida_value* value_;
  Owner owner_;
  strida_kind kind_ = STRIDA_TENSOR;
  size_t size_ = 0;
};

class Model {
 public:
  // Takes over a handle.
  explicit Model(strida_model* model) : model_(model) {}
  // A .strida file. Convert other formats first, with `strida convert` or libstrida_convert.
  static Model Open(const std::string& path) {
    return Model(detail::Get<strida_model*>(strida_model_open, detail::CString(path)));
  }
  // A range of an open file. A size of -1 reaches the end.
  static Model OpenDescriptor(int descriptor, int64_t offset = 0, int64_t size_bytes = -1) {
    return Model(detail::Get<strida_model*>(strida_model_open_descriptor, descriptor, offset, size_bytes));
  }
  // Copies the bytes.
  static Model OpenMemory(std::span<const std::byte> bytes) {
    return Model(detail::Get<strida_model*>(strida_model_open_memory, bytes.data(), bytes.size(), nullptr, nullptr));
  }
  // Reads them in place, and holds `owner` for as long. It may be null for bytes that last for ever.
  static Model OpenMemory(std::span<const std::byte> bytes, std::shared_ptr<const void> owner) {
    using Owner = std::shared_ptr<const void>;
    auto held = std::make_unique<Owner>(std::move(owner));
    const auto release = [](void* context) { delete static_cast<Owner*>(context); };
    Model model(detail::Get<strida_model*>(strida_model_open_memory, bytes.data(), bytes.size(), +release, held.get()));
    static_cast<void>(held.release());
    return model;
  }

  std::span<const Port* const> inputs() const { return Ports(strida_model_inputs); }
  std::span<const Port* const> outputs() const { return Ports(strida_model_outputs); }
  std::string SummaryJson() const { return detail::Get<const char*>(strida_model_summary_json, get()); }

  const strida_model* get() const { return model_.get(); }

 private:
  std::span<const Port* const> Ports(decltype(strida_model_inputs)* list) const {
    const Port* const* ports = nullptr;
    size_t count = 0;
    detail::Check(list(get(), &ports, &count));
    return {ports, count};
  }

  std::unique_ptr<strida_model, detail::Free<strida_model_free>> model_;
};

// Makes what a run gives as `output` the next run's `input`.
struct StateLink {
  std::string input;
  std::string output;
};

namespace detail {

inline std::vector<strida_state_link> ToLinks(const std::vector<StateLink>& links) {
  std::vector<strida_state_link> c_links;
  c_links.reserve(links.size());
  for (const StateLink& link : links) c_links.push_back({CString(link.input), CString(link.output)});
  return c_links;
}

}  // namespace detail

struct SessionOptions {
  std::string backend = "cpu";
  int threads = 0;
  std::string precision = "fp32";
  bool optimize = true;
  std::vector<StateLink> state = {};
  bool strict = false;
  std::string device = {};
  std::string cache_path = {};
  std::span<const std::byte> cache_data = {};  // Read while the session is made.
  std::string cores = {};                      // "big" or "little".
  size_t memory_limit_bytes = 0;               // 0 is the machine's memory.
};

// Inputs and outputs go by index or by name.
class Session {
 public:
  explicit Session(const Model& model, const SessionOptions& options = {}) {
    const std::vector<strida_state_link> links = detail::ToLinks(options.state);
    const strida_session_options c_options = {.struct_size = sizeof(strida_session_options),
                                              .backend = detail::CString(options.backend),
                                              .precision = detail::CString(options.precision),
                                              .threads = options.threads,
                                              .unoptimized = options.optimize ? 0 : 1,
                                              .state = links.data(),
                                              .state_count = links.size(),
                                              .strict = options.strict ? 1 : 0,
                                              .device = detail::CString(options.device),
                                              .cache_path = detail::CString(options.cache_path),
                                              .cache_data = options.cache_data.data(),
                                              .cache_size_bytes = options.cache_data.size(),
                                              .cores = detail::CString(options.cores),
                                              .memory_limit_bytes = options.memory_limit_bytes};
    session_.reset(detail::Get<strida_session*>(strida_session_create, model.get(), &c_options));
  }

  size_t FindInput(const std::string& name) const {
    return detail::Get<size_t>(strida_session_find_input, get(), detail::CString(name));
  }
  size_t FindOutput(const std::string& name) const {
    return detail::Get<size_t>(strida_session_find_output, get(), detail::CString(name));
  }

  // The elements are not copied: every run reads them, until the input is set again or cleared.
  void SetInput(size_t input, const TensorView& tensor) {
    detail::Check(strida_session_set_input(get(), input, tensor.get()));
  }
  void SetInput(const std::string& name, const TensorView& tensor) { SetInput(FindInput(name), tensor); }

  void SetSequenceInput(size_t input, std::span<const TensorView> tensors) {
    sequence_.clear();
    for (const TensorView& tensor : tensors) sequence_.push_back(*tensor.get());
    detail::Check(strida_session_set_sequence_input(get(), input, sequence_.data(), sequence_.size()));
  }
  void SetSequenceInput(const std::string& name, std::span<const TensorView> tensors) {
    SetSequenceInput(FindInput(name), tensors);
  }

  void SetAbsentInput(size_t input) { detail::Check(strida_session_set_absent_input(get(), input)); }
  void SetAbsentInput(const std::string& name) { SetAbsentInput(FindInput(name)); }

  void SetOutputBuffer(size_t output, std::span<std::byte> buffer) {
    detail::Check(strida_session_set_output_buffer(get(), output, buffer.data(), buffer.size()));
  }
  void SetOutputBuffer(const std::string& name, std::span<std::byte> buffer) {
    SetOutputBuffer(FindOutput(name), buffer);
  }

  void RequireOutput(size_t output, DType dtype, std::span<const int64_t> shape) {
    detail::Check(strida_session_require_output(get(), output, dtype, shape.data(), shape.size()));
  }

  void ClearBindings() { detail::Check(strida_session_clear_bindings(get())); }

  void Run() { detail::Check(strida_session_run(get())); }
  Value output(size_t index) const {
    return Value(detail::Get<const strida_value*>(strida_session_output, get(), index));
  }
  Value output(const std::string& name) const { return output(FindOutput(name)); }

  // From any thread, while another is in Run.
  void Cancel() { detail::Check(strida_session_cancel(get())); }
  // For each later run. Zero is no limit.
  void SetTimeout(std::chrono::duration<double> limit) {
    detail::Check(strida_session_set_timeout(get(), limit.count()));
  }

  Value CopyState(size_t input) {
    return Value(Value::Owner(detail::Get<strida_value*>(strida_session_copy_state, get(), input)));
  }
  Value CopyState(const std::string& name) { return CopyState(FindInput(name)); }

  // Keeps [start:stop] of an axis, by Python's rules for slices.
  void CutState(size_t input, int64_t axis, int64_t start, int64_t stop = INT64_MAX) {
    detail::Check(strida_session_cut_state(get(), input, axis, start, stop));
  }
  void CutState(const std::string& name, int64_t axis, int64_t start, int64_t stop = INT64_MAX) {
    CutState(FindInput(name), axis, start, stop);
  }

  void ResetState(size_t input) { detail::Check(strida_session_reset_state(get(), input)); }
  void ResetState(const std::string& name) { ResetState(FindInput(name)); }
  void ResetState() { detail::Check(strida_session_reset_all_state(get())); }

  // For a later session's `cache_data`.
  std::vector<std::byte> ProgramCache() {
    const void* data = nullptr;
    size_t size_bytes = 0;
    detail::Check(strida_session_program_cache(get(), &data, &size_bytes));
    const auto* bytes = static_cast<const std::byte*>(data);
    return {bytes, bytes + size_bytes};
  }

  void Trim() { detail::Check(strida_session_trim(get())); }

  void SetProfiling(bool on) { detail::Check(strida_session_set_profiling(get(), on ? 1 : 0)); }
  void MeasurePeaks(double& flops_per_second, double& bytes_per_second) {
    detail::Check(strida_session_measure_peaks(get(), &flops_per_second, &bytes_per_second));
  }
  std::string StatsJson() { return detail::Get<const char*>(strida_session_stats_json, get()); }
  std::string PlansJson() { return detail::Get<const char*>(strida_session_plans_json, get()); }

  strida_session* get() const { return session_.get(); }

 private:
  std::unique_ptr<strida_session, detail::Free<strida_session_free>> session_;
  std::vector<strida_tensor_view> sequence_;  // Reused, so that a steady run allocates nothing.
};

}  // namespace v1
}  // namespace strida
