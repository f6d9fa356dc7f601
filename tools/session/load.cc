#include "session/load.h"

namespace strida::cli {

Model ImportModel(const std::string& path, ImportOptions options, Progress& progress) {
  progress.Update(Format("loading {}", path));
  options.progress = [&](std::string_view stage, double fraction) {
    progress.Update(Format("{} {}", stage, path), fraction > 0 ? std::optional(fraction) : std::nullopt);
  };
  return Import(path, options);
}

Model LoadModel(const std::string& path, const Shapes& shapes, Progress& progress, const std::string& signature) {
  Model model = ImportModel(path, {.signature = signature}, progress);
  CheckShapes(model, shapes);
  return model;
}

}  // namespace strida::cli
