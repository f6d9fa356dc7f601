#include "load.h"

#include "strida/convert.hpp"

namespace strida::cli {

Model ImportModel(const std::string& path, const Shapes& fixed, Progress& progress) {
  progress.Update(Format("loading {}", path));
  const auto report = [&](std::string_view stage, double fraction) {
    progress.Update(Format("{} {}", stage, path), fraction > 0 ? std::optional(fraction) : std::nullopt);
  };
  return Import(path, {.shapes = fixed, .progress = report});
}

Model LoadModel(const std::string& path, const Shapes& shapes, Progress& progress) {
  Model model = ImportModel(path, {}, progress);
  CheckShapes(model, shapes);
  return model;
}

Session OpenSession(const Model& model, const Options& options) {
  Session session(model, options.session);
  session.SetTimeout(std::chrono::duration<double>(options.timeout_seconds));
  return session;
}

}  // namespace strida::cli
