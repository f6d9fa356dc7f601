#include "session/sessions.h"

#include "data/model_files.h"

namespace strida::cli {

Session OpenSession(const Model& model, const Options& options) {
  // A file that is no cache counts as a damaged one, and is replaced.
  if (const std::string& cache = options.session.cache_path; !cache.empty()) {
    for (const std::string& path : options.models) RefuseToOverwriteModel(path, cache, "--cache");
    RefuseToOverwriteInputs(model, options.inputs, options.session.state, cache, "--cache");
  }
  Session session(model, options.session);
  session.SetTimeout(std::chrono::duration<double>(options.timeout_seconds));
  return session;
}

Session RunOnce(const Model& model, const Values& inputs, const Options& options) {
  Session session = OpenSession(model, options);
  BindInputs(session, model, inputs, options.shapes, {}, Surplus::kIgnore);
  session.Run();
  return session;
}

}  // namespace strida::cli
