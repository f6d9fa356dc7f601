// strida._native, the thin layer under the Python package. The package checks and converts arrays, and serialises the
// calls on a session. Text crosses as bytes, since neither paths nor a model's names need be UTF-8.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <deque>
#include <optional>

#include "interrupt.h"
#include "strida/convert.hpp"
#include "tensors.h"

namespace nb = nanobind;

namespace strida {
namespace {

using Shapes = std::map<std::string, std::vector<int64_t>>;

std::string ToString(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

// A C-contiguous array's memory, which cannot move or go away while this lives.
class HeldArray {
 public:
  HeldArray(nb::handle array, int flags) {
    if (PyObject_GetBuffer(array.ptr(), &buffer_, PyBUF_C_CONTIGUOUS | flags) != 0) throw nb::python_error();
    shape_.assign(buffer_.shape, buffer_.shape + buffer_.ndim);
  }
  HeldArray(const HeldArray&) = delete;
  HeldArray& operator=(const HeldArray&) = delete;
  ~HeldArray() { PyBuffer_Release(&buffer_); }

  // NumPy calls an empty array aligned wherever it points.
  std::span<std::byte> bytes() const {
    return {buffer_.len == 0 ? nullptr : static_cast<std::byte*>(buffer_.buf), static_cast<size_t>(buffer_.len)};
  }
  TensorView View(DType dtype) const { return {dtype, shape_, bytes().data()}; }

 private:
  Py_buffer buffer_{};
  std::vector<int64_t> shape_;
};

nb::dlpack::dtype ToDlpack(DType dtype) {
  using Code = nb::dlpack::dtype_code;
  const char kind = strida_dtype_name(dtype)[0];
  const Code code = kind == 'f' ? Code::Float : kind == 'i' ? Code::Int : kind == 'u' ? Code::UInt : Code::Bool;
  return {.code = static_cast<uint8_t>(code), .bits = static_cast<uint8_t>(8 * strida_dtype_size(dtype)), .lanes = 1};
}

nb::object ToArray(const TensorView& tensor, nb::handle owner) {
  const std::vector<size_t> shape(tensor.shape().begin(), tensor.shape().end());
  return nb::ndarray<nb::numpy>(const_cast<void*>(tensor.data()), shape.size(), shape.data(), owner, nullptr,
                                ToDlpack(tensor.dtype()))
      .cast();
}

// None, an array or a list of arrays, which share the output's memory and keep it alive.
nb::object ToPython(const Value& output) {
  if (output.is_absent()) return nb::none();
  auto kept = std::make_unique<Value>(output.Keep());
  const nb::capsule owner(kept.get(), [](void* value) noexcept { delete static_cast<Value*>(value); });
  const Value& value = *kept.release();
  if (!value.is_sequence()) return ToArray(value.tensor(), owner);
  nb::list arrays;
  for (size_t i = 0; i < value.size(); ++i) arrays.append(ToArray(value.tensor(i), owner));
  return arrays;
}

nb::list Describe(std::span<const Port* const> ports) {
  nb::list described;
  for (const Port* port : ports) {
    nb::list axes;
    for (int i = 0; i < port->rank; ++i) axes.append(nb::make_tuple(port->shape[i], nb::bytes(port->axis_names[i])));
    described.append(nb::make_tuple(nb::bytes(port->name), strida_dtype_name(port->dtype),
                                    port->rank < 0 ? nb::none() : nb::object(axes), port->kind == STRIDA_SEQUENCE,
                                    port->has_default != 0, port->is_optional != 0));
  }
  return described;
}

DType DTypeOfArray(nb::handle array) {
  const auto name = nb::cast<std::string>(array.attr("dtype").attr("name"));
  DType dtype = STRIDA_UINT64;
  while (dtype != STRIDA_UNKNOWN_DTYPE && name != strida_dtype_name(dtype)) --dtype;
  return dtype;
}

class NativeSession {
 public:
  NativeSession(Model model, const SessionOptions& options) : model_(std::move(model)), session_(model_, options) {
    std::vector<bool> is_bound(model_.outputs().size());
    for (const StateLink& link : options.state) is_bound[session_.FindOutput(link.output)] = true;
    for (size_t i = 0; i < is_bound.size(); ++i) {
      if (!is_bound[i]) unbound_outputs_.push_back(i);
    }
  }

  nb::list inputs() const { return Describe(model_.inputs()); }
  nb::list outputs() const { return Describe(model_.outputs()); }
  const std::vector<size_t>& unbound_outputs() const { return unbound_outputs_; }
  std::string SummaryJson() const { return model_.SummaryJson(); }
  std::string StatsJson() { return session_.StatsJson(); }

  nb::bytes ProgramCache() {
    std::vector<std::byte> bytes;
    {
      const nb::gil_scoped_release unlocked;  // A driver may compile now what it had put off.
      bytes = session_.ProgramCache();
    }
    return nb::bytes(bytes.data(), bytes.size());
  }

  void Cancel() { session_.Cancel(); }
  nb::object CopyState(size_t input) { return ToPython(session_.CopyState(input)); }
  void CutState(size_t input, int64_t axis, int64_t start, int64_t stop) {
    session_.CutState(input, axis, start, stop);
  }
  void ResetState(size_t input) { session_.ResetState(input); }
  void ResetAllState() { session_.ResetState(); }

  // The dictionaries are keyed by index. An input has the declared type. Returns the unbound outputs.
  nb::list Run(const nb::dict& inputs, const nb::dict& buffers, double timeout_seconds, bool interruptible) {
    std::deque<HeldArray> held;
    // However the run ends, the session must not point into arrays that are no longer held.
    const std::unique_ptr<strida_session, detail::Free<strida_session_clear_bindings>> bindings(session_.get());
    session_.SetTimeout(std::chrono::duration<double>(timeout_seconds));
    for (const auto [index, value] : inputs) SetInput(nb::cast<size_t>(index), value, held);
    for (const auto [index, array] : buffers) {
      const HeldArray& buffer = held.emplace_back(array, PyBUF_WRITABLE);
      const TensorView view = buffer.View(DTypeOfArray(array));
      session_.SetOutputBuffer(nb::cast<size_t>(index), buffer.bytes());
      session_.RequireOutput(nb::cast<size_t>(index), view.dtype(), view.shape());
    }
    // A cancelled run changes nothing, so it can start again if Python's handler lets the program go on.
    while (!RunUnlessInterrupted(interruptible)) {
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
    }
    nb::list results;
    for (const size_t i : unbound_outputs_) results.append(ToPython(session_.output(i)));
    return results;
  }

 private:
  bool RunUnlessInterrupted(bool interruptible) {
    const nb::gil_scoped_release unlocked;
    std::optional<CancelOnInterrupt> handler;
    if (interruptible) handler.emplace(session_.get());
    try {
      session_.Run();
    } catch (const Error& error) {
      if (handler && error.status() == STRIDA_CANCELLED && CancelOnInterrupt::interrupted()) return false;
      throw;
    }
    return true;
  }

  void SetInput(size_t index, nb::handle value, std::deque<HeldArray>& held) {
    if (value.is_none()) return session_.SetAbsentInput(index);
    const Port& port = *model_.inputs()[index];
    if (port.kind == STRIDA_TENSOR) return session_.SetInput(index, held.emplace_back(value, 0).View(port.dtype));
    std::vector<TensorView> elements;
    for (const nb::handle element : value) elements.push_back(held.emplace_back(element, 0).View(port.dtype));
    session_.SetSequenceInput(index, elements);
  }

  Model model_;
  Session session_;
  std::vector<size_t> unbound_outputs_;
};

void Construct(NativeSession* self, const nb::bytes& path, const std::string& backend, int threads,
               const std::string& precision, bool optimize, const std::vector<std::pair<nb::bytes, nb::bytes>>& state,
               bool strict, const nb::bytes& device, const nb::bytes& cache_path, const nb::bytes& cache_data) {
  const std::string file = ToString(path);
  SessionOptions options = {.backend = backend,
                            .threads = threads,
                            .precision = precision,
                            .optimize = optimize,
                            .strict = strict,
                            .device = ToString(device),
                            .cache_path = ToString(cache_path),
                            .cache_data = {static_cast<const std::byte*>(cache_data.data()), cache_data.size()}};
  for (const auto& [input, output] : state) options.state.push_back({ToString(input), ToString(output)});
  const nb::gil_scoped_release unlocked;
  new (self) NativeSession(Import(file), options);
}

void Convert(const nb::bytes& source, const nb::bytes& target, Shapes shapes) {
  const std::string from = ToString(source);
  const std::string to = ToString(target);
  const nb::gil_scoped_release unlocked;
  Save(Import(from, {.shapes = std::move(shapes)}), to);
}

void TranslateError(const std::exception_ptr& thrown, void* /*context*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const nb::object raised =
        nb::module_::import_("strida._errors").attr("from_status")(error.status(), nb::bytes(error.what()));
    PyErr_SetObject(raised.type().ptr(), raised.ptr());
  }
}

}  // namespace
}  // namespace strida

NB_MODULE(_native, module) {
  using strida::NativeSession;
  // A session that a daemon thread still holds at exit is no leak, and users should not hear of it.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(strida::TranslateError);
  strida::DefineTensors(module);
  module.def("version", strida::Version);
  module.def("devices_json", strida::DevicesJson, nb::call_guard<nb::gil_scoped_release>());
  module.def("convert", strida::Convert);
  nb::class_<NativeSession>(module, "Session")
      .def("__init__", strida::Construct)
      .def("inputs", &NativeSession::inputs)
      .def("outputs", &NativeSession::outputs)
      .def("unbound_outputs", &NativeSession::unbound_outputs)
      .def("summary_json", &NativeSession::SummaryJson)
      .def("run", &NativeSession::Run)
      .def("cancel", &NativeSession::Cancel)
      .def("copy_state", &NativeSession::CopyState)
      .def("cut_state", &NativeSession::CutState)
      .def("reset_state", &NativeSession::ResetState)
      .def("reset_all_state", &NativeSession::ResetAllState)
      .def("program_cache", &NativeSession::ProgramCache)
      .def("stats_json", &NativeSession::StatsJson);
}
