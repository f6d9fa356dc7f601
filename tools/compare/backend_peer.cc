#include <cstring>
#include <utility>

#include "compare/peer.h"
#include "session/load.h"
#include "session/sessions.h"
#include "strida/convert.hpp"

namespace strida::cli {
namespace {

Array Copy(const TensorView& tensor) {
  Array array = Array::Zeros(tensor.dtype(), {tensor.shape().begin(), tensor.shape().end()});
  if (!array.bytes.empty()) std::memcpy(array.bytes.data(), tensor.data(), array.bytes.size());
  return array;
}

class BackendPeer final : public Peer {
 public:
  BackendPeer(const std::string& backend, const Options& options) {
    options_.session = {.backend = backend, .threads = options.session.threads, .optimize = false};
    options_.signature = options.signature;
    options_.timeout_seconds = options.timeout_seconds;
  }

  std::string Name() const override { return Format("{} without optimisation", options_.session.backend); }

  CaseValues Run(const std::string& path, const Values& inputs, const Wanted& wanted) override {
    ImportOptions cut = {.signature = options_.signature};
    for (const auto& entry : wanted) cut.outputs.push_back(entry.first);
    const Model model = Import(path, cut);
    const Session session = RunOnce(model, inputs, options_);
    CaseValues values;
    for (const std::string& name : cut.outputs) {
      const Value value = session.output(name);
      if (value.is_absent()) {
        values.absent.insert(name);
        continue;
      }
      std::vector<Array>& elements = values.present[name];
      for (size_t i = 0; i < value.size(); ++i) elements.push_back(Copy(value.tensor(i)));
    }
    return values;
  }

 private:
  Options options_;
};

}  // namespace

std::unique_ptr<Peer> MakeBackendPeer(const std::string& backend, const Options& options) {
  return std::make_unique<BackendPeer>(backend, options);
}

}  // namespace strida::cli
