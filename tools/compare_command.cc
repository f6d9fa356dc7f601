#include "comparison.h"

namespace strida::cli {

void CompareCommand(const Options& options) {
  const std::string& path = options.models[0];
  const std::string& source = options.source.empty() ? path : options.source;
  if (options.against != "onnxruntime") {
    if (!options.python.empty()) throw UsageError("--python is only for --against onnxruntime");
    return CompareWithPeer(path, source, *MakeBackendPeer(options.against, options), options);
  }
  RequireOnnx(source, "name the ONNX file with --source, or a backend with --against");
  CompareWithPeer(path, source, *FindOnnxRuntime(options.python), options);
}

}  // namespace strida::cli
