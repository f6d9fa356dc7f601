#include "commands/commands.h"
#include "compare/comparison.h"

namespace strida::cli {

void CompareCommand(const Options& options) {
  const std::string& path = options.models[0];
  const std::string& source = options.source.empty() ? path : options.source;
  if (!options.against.empty() && options.against != "onnxruntime") {
    if (!options.python.empty()) throw UsageError("--python is not for a comparison with a backend");
    return CompareWithPeer(path, source, *MakeBackendPeer(options.against, options), options);
  }
  const std::unique_ptr<Peer> peer =
      FindFramework(source, options, "name the model that it came from with --source, or a backend with --against");
  CompareWithPeer(path, source, *peer, options);
}

}  // namespace strida::cli
