#include "compare/peer.h"
#include "session/load.h"
#include "session/sessions.h"
#include "strida/convert.hpp"

namespace strida::cli {
namespace {

class BackendPeer final : public Peer {
 public:
  BackendPeer(const std::string& backend, const Options& options) {
    options_.session = {.backend = backend,
                        .threads = options.session.threads,
                        .optimize = false,
                        .memory_limit_bytes = options.session.memory_limit_bytes};
    options_.signature = options.signature;
    options_.timeout_seconds = options.timeout_seconds;
  }

  std::string Name() const override { return Format("{} without optimisation", options_.session.backend); }

  CaseValues Run(const std::string& path, const Values& inputs, const Wanted& wanted) override {
    ImportOptions cut = ImportOptionsOf(options_);
    for (const auto& entry : wanted) cut.outputs.push_back(entry.first);
    const Model model = Import(path, cut);
    const Session session = RunOnce(model, inputs, options_);
    CaseValues values;
    for (const std::string& name : cut.outputs) values.Add(name, session.output(name));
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
