#include "session/load.h"

namespace strida::cli {

Model ImportModel(const std::string& path, ImportOptions options, Progress& progress) {
  progress.Update(Format("loading {}", path));
  options.progress = [&](std::string_view stage, double fraction) {
    progress.Update(Format("{} {}", stage, path), fraction > 0 ? std::optional(fraction) : std::nullopt);
  };
  return Import(path, options);
}

ImportOptions ImportOptionsOf(const Options& options) {
  return {.signature = options.signature, .memory_limit_bytes = options.session.memory_limit_bytes};
}

Model LoadModel(const std::string& path, const Options& options, Progress& progress) {
  Model model = ImportModel(path, ImportOptionsOf(options), progress);
  CheckShapes(model, options.shapes);
  return model;
}

}  // namespace strida::cli
