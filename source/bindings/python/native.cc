// strida._native, the thin layer under the Python package. The package checks and converts arrays, and serialises the
// calls on a session. Text crosses as bytes, since neither paths nor a model's names need be UTF-8.
#include <nanobind/nanobind.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <deque>
#include <optional>

#include "arguments.h"
#include "arrays.h"
#include "custom.h"
#include "interrupt.h"
#include "strida/convert.hpp"
#include "strida/trace.hpp"

namespace strida {
namespace {

using Shapes = std::map<std::string, std::vector<int64_t>>;

std::string ToString(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

std::vector<std::string> ToStrings(const std::vector<nb::bytes>& list) {
  std::vector<std::string> strings;
  strings.reserve(list.size());
  for (const nb::bytes& bytes : list) strings.push_back(ToString(bytes));
  return strings;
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

using Links = std::vector<std::pair<nb::bytes, nb::bytes>>;

std::vector<StateLink> ToLinks(const Links& pairs) {
  std::vector<StateLink> links;
  for (const auto& [input, output] : pairs) links.push_back({ToString(input), ToString(output)});
  return links;
}

class NativeSession {
 public:
  NativeSession(const Model& model, const SessionOptions& options) : model_(model), session_(model, options) {
    std::vector<bool> is_bound(model_.outputs().size());
    for (const StateLink& link : options.state) is_bound[session_.FindOutput(link.output)] = true;
    for (size_t i = 0; i < is_bound.size(); ++i) {
      if (!is_bound[i]) unbound_outputs_.push_back(i);
    }
  }

  const std::vector<size_t>& unbound_outputs() const { return unbound_outputs_; }
  std::string StatsJson() { return session_.StatsJson(); }

  nb::bytes ProgramCache() {
    std::vector<std::byte> bytes;
    {
      const nb::gil_scoped_release unlocked;  // A driver may compile now what it had put off.
      bytes = session_.ProgramCache();
    }
    return nb::bytes(bytes.data(), bytes.size());
  }

  void Define(const nb::bytes& name, bool composes, const nb::object& function) {
    DefineOperator(session_, ToString(name), composes, function);
  }
  void Cancel() { session_.Cancel(); }
  nb::object CopyState(size_t input) { return ToPython(session_.CopyState(input)); }
  void CutState(size_t input, int64_t axis, int64_t start, int64_t stop) {
    session_.CutState(input, axis, start, stop);
  }
  void ResetState(size_t input) { session_.ResetState(input); }
  void ResetAllState() { session_.ResetState(); }

  // The dictionaries are keyed by index. An input has the declared type. Returns the unbound outputs. If those
  // are to be tensors, the buffers only say what types and shapes they must have.
  nb::list Run(const nb::dict& inputs, const nb::dict& buffers, double timeout_seconds, bool interruptible,
               bool to_tensors) {
    std::deque<HeldArray> held;
    // However the run ends, the session must not point into arrays that are no longer held.
    const std::unique_ptr<strida_session, detail::Free<strida_session_clear_bindings>> bindings(session_.get());
    session_.SetTimeout(std::chrono::duration<double>(timeout_seconds));
    for (const auto [index, value] : inputs) SetInput(nb::cast<size_t>(index), value, held);
    for (const auto [index, array] : buffers) {
      const HeldArray& buffer = held.emplace_back(array, PyBUF_WRITABLE);
      const TensorView view = buffer.View(TypeOfOutput(nb::cast<size_t>(index), array));
      if (!to_tensors) session_.SetOutputBuffer(nb::cast<size_t>(index), buffer.bytes());
      session_.RequireOutput(nb::cast<size_t>(index), view.dtype(), view.shape());
    }
    // A cancelled run changes nothing, so it can start again if Python's handler lets the program go on.
    while (!RunUnlessInterrupted(interruptible, to_tensors)) {
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
    }
    nb::list results;
    for (const size_t i : unbound_outputs_) results.append(to_tensors ? TensorsOf(i) : ToPython(session_.output(i)));
    return results;
  }

 private:
  // The package has checked an array against the type that the model declares.
  DType TypeOfOutput(size_t output, nb::handle array) const {
    const DType declared = model_.outputs()[output]->dtype;
    return declared != STRIDA_UNKNOWN_DTYPE ? declared : ToDType(array.attr("dtype"));
  }

  bool RunUnlessInterrupted(bool interruptible, bool to_tensors) {
    const nb::gil_scoped_release unlocked;
    std::optional<CancelOnInterrupt> handler;
    if (interruptible) handler.emplace(session_.get());
    try {
      to_tensors ? RunToTensors(session_) : session_.Run();
    } catch (const Error& error) {
      if (handler && error.status() == STRIDA_CANCELLED && CancelOnInterrupt::interrupted()) return false;
      throw;
    }
    return true;
  }

  // None, a tensor or a list of tensors.
  nb::object TensorsOf(size_t output) const {
    strida_kind kind = 0;
    const std::vector<Tensor> tensors = TensorOutput(session_, output, &kind);
    if (kind == STRIDA_ABSENT) return nb::none();
    if (kind == STRIDA_TENSOR) return nb::cast(PyTensor(tensors[0]));
    nb::list elements;
    for (const Tensor& tensor : tensors) elements.append(PyTensor(tensor));
    return elements;
  }

  // The elements of a sequence are all arrays, in a list, or all tensors, in a tuple.
  void SetInput(size_t index, nb::handle value, std::deque<HeldArray>& held) {
    if (value.is_none()) return session_.SetAbsentInput(index);
    if (const PyTensor* given = AsTensor(value)) return SetTensorInput(session_, index, {given->tensor});
    if (PyTuple_Check(value.ptr())) {
      std::vector<Tensor> tensors;
      for (const nb::handle element : value) tensors.push_back(nb::cast<const PyTensor&>(element).tensor);
      return SetTensorInput(session_, index, tensors);
    }
    const Port& port = *model_.inputs()[index];
    if (port.kind == STRIDA_TENSOR) return session_.SetInput(index, held.emplace_back(value, 0).View(port.dtype));
    std::vector<TensorView> elements;
    for (const nb::handle element : value) elements.push_back(held.emplace_back(element, 0).View(port.dtype));
    session_.SetSequenceInput(index, elements);
  }

  const Model& model_;  // Python keeps it alive.
  Session session_;
  std::vector<size_t> unbound_outputs_;
};

void Construct(NativeSession* self, const Model& model, const std::string& backend, int threads,
               const std::string& precision, bool optimize, const Links& state, bool strict, const nb::bytes& device,
               const nb::bytes& cache_path, const nb::bytes& cache_data, size_t memory_limit_bytes) {
  const SessionOptions options = {.backend = backend,
                                  .threads = threads,
                                  .precision = precision,
                                  .optimize = optimize,
                                  .state = ToLinks(state),
                                  .strict = strict,
                                  .device = ToString(device),
                                  .cache_path = ToString(cache_path),
                                  .cache_data = {static_cast<const std::byte*>(cache_data.data()), cache_data.size()},
                                  .memory_limit_bytes = memory_limit_bytes};
  const nb::gil_scoped_release unlocked;
  new (self) NativeSession(model, options);
}

Model ImportModel(const nb::bytes& source, Shapes shapes, const std::vector<std::pair<nb::bytes, std::string>>& inputs,
                  const std::vector<nb::bytes>& outputs, const std::vector<nb::bytes>& custom,
                  const nb::bytes& signature, size_t memory_limit_bytes) {
  ImportOptions options = {.shapes = std::move(shapes),
                           .outputs = ToStrings(outputs),
                           .custom = ToStrings(custom),
                           .signature = ToString(signature),
                           .memory_limit_bytes = memory_limit_bytes};
  for (const auto& [tensor, type] : inputs) options.inputs.push_back({ToString(tensor), FindDType(type)});
  const std::string file = ToString(source);
  const nb::gil_scoped_release unlocked;
  return Import(file, options);
}

// A sample maps the indices of inputs to arrays of their types. Returns the new model and the report.
std::pair<Model, std::string> CompressModel(const Model& model, const std::string& weights, int64_t block_size,
                                            const nb::list& samples, bool calibrate, int keep_float) {
  CompressOptions options = {
      .weights = weights, .block_size = block_size, .calibrate = calibrate, .keep_float = keep_float};
  std::deque<HeldArray> held;
  for (const nb::handle given : samples) {
    Sample& sample = options.samples.emplace_back();
    for (const auto [index, array] : nb::cast<nb::dict>(given)) {
      const Port& port = *model.inputs()[nb::cast<size_t>(index)];
      sample.inputs.emplace_back(port.name, held.emplace_back(array, 0).View(port.dtype));
    }
  }
  const nb::gil_scoped_release unlocked;
  Compressed compressed = Compress(model, options);
  return {std::move(compressed.model), std::move(compressed.report_json)};
}

void SaveModel(const Model& model, const nb::bytes& path) {
  const std::string file = ToString(path);
  const nb::gil_scoped_release unlocked;
  Save(model, file);
}

void DefineModels(nb::module_& module) {
  nb::class_<Model>(module, "Model")
      .def_static("open", ImportModel)
      .def("compress", CompressModel)
      .def("save", SaveModel)
      .def("join", [](const Model& first, const Model& second,
                      const Links& links) { return JoinModels(first, second, ToLinks(links)); })
      .def("inputs", [](const Model& model) { return Describe(model.inputs()); })
      .def("outputs", [](const Model& model) { return Describe(model.outputs()); })
      .def("summary_json", &Model::SummaryJson);

  // A traceback can hold the object for long, so `close` ends the trace.
  struct OpenTrace : std::optional<Trace> {
    OpenTrace() : optional(std::in_place) {}
  };
  nb::class_<OpenTrace>(module, "Trace")
      .def(nb::init<>())
      .def("input",
           [](OpenTrace& trace, const nb::bytes& name, const PyTensor& example) {
             return PyTensor(trace.value().Input(ToString(name), example.Typed()));
           })
      .def("output", [](OpenTrace& trace, const nb::bytes& name,
                        const PyTensor& value) { trace.value().Output(ToString(name), value.Typed()); })
      .def("model", [](const OpenTrace& trace) { return trace.value().ToModel(); })
      .def("close", [](OpenTrace& trace) { trace.reset(); });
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
  namespace nb = nanobind;
  using strida::NativeSession;
  // A session that a daemon thread still holds at exit is no leak, and users should not hear of it.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(strida::TranslateError);
  strida::DefineTensors(module);
  strida::DefineModels(module);
  module.def("version", strida::Version);
  module.def("devices_json", strida::DevicesJson, nb::call_guard<nb::gil_scoped_release>());
  nb::class_<NativeSession>(module, "Session")
      .def("__init__", strida::Construct, nb::keep_alive<1, 2>())
      .def("unbound_outputs", &NativeSession::unbound_outputs)
      .def("run", &NativeSession::Run)
      .def("define", &NativeSession::Define)
      .def("cancel", &NativeSession::Cancel)
      .def("copy_state", &NativeSession::CopyState)
      .def("cut_state", &NativeSession::CutState)
      .def("reset_state", &NativeSession::ResetState)
      .def("reset_all_state", &NativeSession::ResetAllState)
      .def("program_cache", &NativeSession::ProgramCache)
      .def("stats_json", &NativeSession::StatsJson);
}
