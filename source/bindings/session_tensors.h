#pragma once

#include <functional>
#include <map>
#include <vector>

#include "runtime/session.h"
#include "strida/tensor.h"

namespace strida {

namespace lazy {
class Device;
}

// The tensors that go into and out of one session. It holds the lock on tensors only between runs.
class SessionTensors {
 public:
  using Handles = std::vector<std::shared_ptr<const strida_tensor>>;
  struct Output {
    Handles tensors;
    std::vector<const strida_tensor*> pointers;
  };

  // A tensor that is not on `device` is on the host.
  void Set(int input, Handles tensors, const lazy::Device& device);
  void Forget(int input) { inputs_.erase(input); }
  void ForgetAll() { inputs_.clear(); }
  void ForgetState(const Session& session) {
    std::erase_if(inputs_, [&](const auto& input) { return session.TakesState(input.first); });
  }

  // Sets the session's inputs to the tensors' present values, which stay as they are while `work` lasts.
  Status WithInputs(Session& session, const std::function<Status()>& work) {
    return inputs_.empty() ? work() : (this->*with_pins_)(session, work);
  }
  Status Run(Session& session, OutputSink* sink = nullptr) {
    outputs_.clear();
    STRIDA_TRY(WithInputs(session, [&] { return session.Run(sink); }));
    ForgetState(session);
    return {};
  }
  // The outputs become tensors on the device.
  Status RunToTensors(Session& session, lazy::Device& device);
  // Empty unless the last run gave tensors.
  const std::vector<Output>& outputs() const { return outputs_; }

 private:
  Status WithPins(Session& session, const std::function<Status()>& work);

  // Only Set names WithPins, so a library without the tensor API links none of it.
  decltype(&SessionTensors::WithPins) with_pins_ = nullptr;
  std::map<int, Handles> inputs_;
  const lazy::Device* device_ = nullptr;
  std::vector<Output> outputs_;
};

}  // namespace strida
