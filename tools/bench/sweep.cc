#include "bench/sweep.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <utility>

#include "bench/isolation.h"
#include "bench/machine.h"
#include "bench/results.h"
#include "bench/trial.h"
#include "bench/views.h"
#include "session/fallbacks.h"

namespace strida::cli {
namespace {

bool IsGpu(const std::string& backend) { return backend == "opencl" || backend == "vulkan"; }

std::vector<SessionOptions> ListSessions(const Options& options) {
  const BenchOptions& bench = options.bench;
  std::vector<SessionOptions> sessions;
  for (const std::string& backend : bench.backends) {
    SessionOptions session = options.session;
    session.backend = backend;
    if (!IsGpu(backend) && std::ranges::any_of(bench.backends, IsGpu)) session.device = session.cache_path = "";
    for (const std::string& precision : bench.precisions) {
      for (const std::string& cores : bench.cores) {
        // The other backends use threads only for what falls back.
        for (const int threads : std::span(bench.threads).first(backend == "cpu" ? bench.threads.size() : 1)) {
          session.precision = precision;
          session.cores = cores == "default" ? "" : cores;
          session.threads = threads;
          sessions.push_back(session);
        }
      }
    }
  }
  return sessions;
}

// What stays the same on another device: the file's name, with as many folders as it takes to tell it from the others.
std::string ShortName(const std::string& path, const std::vector<std::string>& paths) {
  const auto tail = [](const std::string& whole, size_t parts) {
    std::error_code ignored;
    const std::string text = std::filesystem::absolute(whole, ignored).lexically_normal();
    size_t start = text.size();
    for (; parts > 0 && start != 0 && start != std::string::npos; --parts) start = text.rfind('/', start - 1);
    return text.substr(start + 1);
  };
  for (size_t parts = std::filesystem::path(path).stem() == "model" ? 2 : 1;; ++parts) {
    const auto clashes = [&](const std::string& other) {
      return tail(other, parts) == tail(path, parts) && tail(other, SIZE_MAX) != tail(path, SIZE_MAX);
    };
    if (std::ranges::none_of(paths, clashes)) return tail(path, parts);
  }
}

Json Identify(const std::string& path, const Options& options) {
  const SessionOptions& session = options.session;
  const double rate = options.bench.measure.frames_per_second;
  return {{"model", path},
          {"name", ShortName(path, options.models)},
          {"shapes", options.shapes},
          {"backend", session.backend},
          {"precision", session.precision},
          {"threads", session.threads},
          {"cores", session.cores.empty() ? Json() : Json(session.cores)},
          {"fps", rate > 0 ? Json(rate) : Json()}};
}

void Warn(const Json& row) {
  Fallbacks fallbacks;
  fallbacks.Note(Dump(row.at("stats")));
  fallbacks.Warn(Text(row, "model"), Text(row, "precision"));
  if (!row.at("check").at("agrees")) {
    PrintError(Printable(Format("{} ({}) is not confirmed by the CPU: {}", Text(row, "model"), Configuration(row),
                                Text(row.at("check"), "detail"))));
  }
}

class Sweeper {
 public:
  Sweeper(const Options& options, Loader load) : options_(options), sessions_(ListSessions(options)), load_(load) {}

  // Models that lack an input would repeat themselves for each of its shapes.
  void TryModel(const std::string& path) {
    unused_.clear();
    std::vector<Shapes> tried;
    for (const Shapes& shapes : options_.bench.shapes) {
      if (std::ranges::any_of(tried, [&](const Shapes& other) { return Used(other) == Used(shapes); })) continue;
      tried.push_back(shapes);
      for (const SessionOptions& session : sessions_) {
        if (!Rest(std::exchange(rest_seconds_, options_.bench.cooldown_seconds))) return;
        options_.shapes = shapes;
        options_.session = session;
        Try(path);
      }
    }
    for (const std::string& text : unused_) ++models_without_[text];
  }

  SweepResults Finish() {
    SweepResults sweep = {std::move(results_), WasInterrupted() ? "it was interrupted" : ""};
    for (const auto& [text, count] : models_without_) {
      if (count == options_.models.size()) sweep.fault = Format("no model has an input for {}; check the name", text);
    }
    return sweep;
  }

 private:
  Shapes Used(Shapes shapes) const {
    for (const std::string& name : unused_) shapes.erase(name);
    return shapes;
  }

  void Try(const std::string& path) {
    Json row = Identify(path, options_);
    try {
      const auto work = [&] { return Dump(RunTrial(path, options_, load_)); };
      row.update(Json::parse(RunIsolated(work, options_.bench.deadline_seconds)));
    } catch (const std::runtime_error& error) {
      const bool is_alone = options_.models.size() * options_.bench.shapes.size() * sessions_.size() == 1;
      if (is_alone && dynamic_cast<const UsageError*>(&error) != nullptr) throw;
      if (WasInterrupted()) return;
      PrintError(is_alone ? error.what() : Format("{} ({}): {}", path, Configuration(row), error.what()));
      row["error"] = error.what();
      return results_["failed"].push_back(std::move(row));
    }
    unused_ = Texts(row, "unused");
    row.erase("unused");
    row["check"]["agrees"] = IsWithin(row, options_.max_error);
    Warn(row);
    if (!options_.json && !results_["models"].empty()) PrintLine();
    if (!options_.json) PrintRow(row);
    results_["models"].push_back(std::move(row));
  }

  Options options_;  // With the shapes and the session of the configuration at hand.
  const std::vector<SessionOptions> sessions_;
  const Loader load_;
  Json results_ = {{"version", Version()},
                   {"device", DescribeMachine(options_.bench.device_name)},
                   {"models", Json::array()},
                   {"failed", Json::array()}};
  double rest_seconds_ = 0;
  std::vector<std::string> unused_;  // By the model at hand.
  std::map<std::string, size_t> models_without_;
};

}  // namespace

SweepResults Sweep(const Options& options, Loader load) {
  CatchInterruptions();
  Sweeper sweeper(options, load);
  for (const std::string& path : options.models) sweeper.TryModel(path);
  return sweeper.Finish();
}

}  // namespace strida::cli
