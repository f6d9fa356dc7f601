// The C API that passes tensors through a session.
#include "bindings/session_tensors.h"

#include <deque>

#include "bindings/session.h"
#include "bindings/tensor.h"
#include "core/cores.h"
#include "lazy/exchange.h"
#include "lazy/operators.h"

namespace strida {
namespace {

// Memory of tensors that a session reads. While a block is held, an update of its tensor goes to a copy.
class Pins {
 public:
  Pins() = default;
  Pins(const Pins&) = delete;
  Pins& operator=(const Pins&) = delete;
  ~Pins() {
    const std::lock_guard lock(lazy::Mutex());
    pinned_.clear();
  }

  // A tensor on the host that is not `resident` is made dense, for the session to upload.
  Result<TensorRef> Add(lazy::Tensor tensor, bool resident) {
    if (!resident && !lazy::IsContiguous(tensor.layout)) {
      STRIDA_ASSIGN(tensor, lazy::Clone(tensor, true));
    }
    STRIDA_ASSIGN(RuntimeTensor resolved, tensor.storage->Resolve(tensor.layout));
    const RuntimeTensor& place = pinned_.emplace_back(std::move(resolved));
    TensorRef ref{place.type, place.layout.sizes};
    if (!place.block) return ref;
    if (resident) return TensorRef{ref.type, ref.shape, nullptr, place.block->binding, &place.layout};
    ref.data = place.host();
    return ref;
  }

 private:
  std::deque<RuntimeTensor> pinned_;
};

// Gives each output the memory of a new tensor.
class TensorSink final : public OutputSink {
 public:
  TensorSink(lazy::Device& device, size_t count) : device_(device), outputs_(count) {}

  Result<Binding> Open(int output, DType type, const Dims& shape) override {
    const auto lock = LockTensors();
    RuntimeTensor place{.type = type, .layout = Layout::Dense(shape)};
    // An output counts against the session's limit during the run, but the pool that it comes from is not the
    // session's.
    STRIDA_TRY(charge_.Take(place.layout.count() * SizeOf(type)));
    const BudgetScope uncounted(nullptr);
    if (place.layout.count() > 0) {
      STRIDA_ASSIGN(place.block, device_.memory().Allocate(place.layout.count() * SizeOf(type)));
    }
    STRIDA_ASSIGN(lazy::Tensor tensor, lazy::FromRuntime(device_, place));
    SessionTensors::Output& made = outputs_[output];
    made.tensors.push_back(std::make_shared<strida_tensor>(strida_tensor{std::move(tensor)}));
    made.pointers.push_back(made.tensors.back().get());
    return place.block ? place.block->binding : Binding{};
  }
  std::vector<SessionTensors::Output> TakeOutputs() { return std::move(outputs_); }

 private:
  lazy::Device& device_;
  std::vector<SessionTensors::Output> outputs_;
  Charge charge_;
};

Result<lazy::Device*> DeviceOf(const strida_session& session) {
  const auto lock = LockTensors();
  return TensorDeviceOf(session.backend, session.gpu);
}

}  // namespace

void SessionTensors::Set(int input, Handles tensors, const lazy::Device& device) {
  inputs_[input] = std::move(tensors);
  device_ = &device;
  with_pins_ = &SessionTensors::WithPins;
}

Status SessionTensors::WithPins(Session& session, const std::function<Status()>& work) {
  Pins pins;
  for (const auto& [input, tensors] : inputs_) {
    const auto lock = LockTensors();
    std::vector<TensorRef> refs;
    for (const auto& tensor : tensors) {
      STRIDA_ASSIGN(refs.emplace_back(), pins.Add(*tensor, device_->is_host() || &tensor->device() == device_));
    }
    const Graph& graph = session.graph();
    const bool is_array = graph.values[graph.inputs[input]].declared.is_array || refs.size() != 1;
    STRIDA_TRY(is_array ? session.SetArrayInput(input, refs) : session.SetInput(input, refs[0]));
  }
  return work();
}

Status SessionTensors::RunToTensors(Session& session, lazy::Device& device) {
  TensorSink sink(device, session.graph().outputs.size());
  STRIDA_TRY(Run(session, &sink));
  outputs_ = sink.TakeOutputs();
  return {};
}

}  // namespace strida

using strida::Guard;
using strida::Status;

strida_status strida_session_set_tensor_input(strida_session* session, size_t input,
                                              const strida_tensor* const* tensors, size_t count) {
  return Guard(__func__, {{"session", session}, {"tensors", tensors, count}}, [&]() -> Status {
    STRIDA_ASSIGN(const int index, strida::ToInput(*session, input));
    STRIDA_ASSIGN(const auto arguments, strida::ToArguments(tensors, count));
    STRIDA_ASSIGN(const strida::lazy::Device* const device, strida::DeviceOf(*session));
    strida::SessionTensors::Handles handles;
    for (const strida::lazy::Argument& argument : arguments) {
      const strida::lazy::Device& home = argument.tensor->device();
      if (!home.is_host() && &home != device) {
        const strida::Graph& graph = session->runtime->graph();
        return strida::InvalidArgument("input '{}' is on {}, but the session is on {}; move it with `to`",
                                       graph.values[graph.inputs[index]].name, home.name(), device->name());
      }
      handles.push_back(std::make_shared<strida_tensor>(strida_tensor{*argument.tensor}));
    }
    session->tensors.Set(index, std::move(handles), *device);
    return {};
  });
}

strida_status strida_session_run_to_tensors(strida_session* session) {
  return Guard(__func__, {{"session", session}}, [&]() -> Status {
    for (strida_value& value : session->outputs) value.output = nullptr;
    STRIDA_ASSIGN(strida::lazy::Device* const device, strida::DeviceOf(*session));
    const strida::CoreScope scope(session->cores);
    return session->tensors.RunToTensors(*session->runtime, *device);
  });
}

strida_status strida_session_tensor_output(const strida_session* session, size_t output, strida_kind* kind,
                                           const strida_tensor* const** tensors, size_t* count) {
  return Guard(__func__, {{"session", session}, {"kind", kind}, {"tensors", tensors}, {"count", count}},
               [&]() -> Status {
                 STRIDA_ASSIGN(const int index, strida::ToUnboundOutput(*session, output));
                 if (session->tensors.outputs().empty()) {
                   return strida::InvalidArgument("the session has no tensors to give until a run to tensors succeeds");
                 }
                 const std::vector<const strida_tensor*>& pointers = session->tensors.outputs()[index].pointers;
                 *kind = strida::KindOf(session->runtime->output(index));
                 *tensors = pointers.data();
                 *count = pointers.size();
                 return {};
               });
}
