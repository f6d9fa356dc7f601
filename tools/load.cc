#include "load.h"

#include "data/file.h"

namespace strida::cli {

Model ImportModel(const std::string& path, ImportOptions options, Progress& progress) {
  progress.Update(Format("loading {}", path));
  options.progress = [&](std::string_view stage, double fraction) {
    progress.Update(Format("{} {}", stage, path), fraction > 0 ? std::optional(fraction) : std::nullopt);
  };
  return Import(path, options);
}

Model LoadModel(const std::string& path, const Shapes& shapes, Progress& progress) {
  Model model = ImportModel(path, {}, progress);
  CheckShapes(model, shapes);
  return model;
}

Session OpenSession(const Model& model, const Options& options) {
  // A file that is no cache counts as a damaged one, and is replaced.
  if (const std::string& cache = options.session.cache_path; !cache.empty()) {
    for (const std::string& path : options.models) RefuseToOverwrite(path, cache, "--cache");
    RefuseToOverwriteInputs(model, options.inputs, options.session.state, cache, "--cache");
  }
  Session session(model, options.session);
  session.SetTimeout(std::chrono::duration<double>(options.timeout_seconds));
  return session;
}

Session RunOnce(const Model& model, const Values& inputs, const Options& options) {
  Session session(model, options.session);
  session.SetTimeout(std::chrono::duration<double>(options.timeout_seconds));
  BindInputs(session, model, inputs, options.shapes, {}, Surplus::kIgnore);
  session.Run();
  return session;
}

}  // namespace strida::cli
