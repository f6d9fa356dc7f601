#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <deque>
#include <optional>

#include "arguments.h"
#include "arrays.h"
#include "custom.h"
#include "interrupt.h"
#include "native.h"

namespace strida {
namespace {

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

}  // namespace

void DefineSession(nb::module_& module) {
  nb::class_<NativeSession>(module, "Session")
      .def("__init__", Construct, nb::keep_alive<1, 2>())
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

}  // namespace strida
