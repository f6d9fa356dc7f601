#include "bench/sweep.h"

#include <algorithm>
#include <filesystem>
#include <thread>
#include <utility>

#include "agreement.h"
#include "bench/isolation.h"
#include "bench/machine.h"
#include "bench/results.h"
#include "bench/trial.h"
#include "bench/views.h"
#include "fallbacks.h"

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
  fallbacks.Warn(Text(row, "model"));
  if (!row.at("check").at("agrees")) {
    PrintError(Printable(Format("{} ({}) is not confirmed by the CPU: {}", Text(row, "model"), Configuration(row),
                                Text(row.at("check"), "detail"))));
  }
}

void Try(const std::string& path, const Options& options, Loader load, bool is_alone, Json& results) {
  Json row = Identify(path, options);
  try {
    row.update(
        Json::parse(RunIsolated([&] { return Dump(RunTrial(path, options, load)); }, options.bench.deadline_seconds)));
  } catch (const std::runtime_error& error) {
    if (is_alone && dynamic_cast<const UsageError*>(&error) != nullptr) throw;
    PrintError(is_alone ? error.what() : Format("{} ({}): {}", path, Configuration(row), error.what()));
    row["error"] = error.what();
    results["failed"].push_back(std::move(row));
    return;
  }
  row["check"]["agrees"] = IsWithin(row, options.bench.max_error.value_or(kTolerance));
  Warn(row);
  if (!options.json && !results["models"].empty()) PrintLine();
  if (!options.json) PrintRow(row);
  results["models"].push_back(std::move(row));
}

}  // namespace

Json Sweep(const Options& options, Loader load) {
  const BenchOptions& bench = options.bench;
  const std::vector<SessionOptions> sessions = ListSessions(options);
  const bool is_alone = options.models.size() * bench.shapes.size() * sessions.size() == 1;
  Json results = {{"version", Version()},
                  {"device", DescribeMachine(bench.device_name)},
                  {"models", Json::array()},
                  {"failed", Json::array()}};
  Options one = options;
  double rest_seconds = 0;
  for (const std::string& path : options.models) {
    for (const Shapes& shapes : bench.shapes) {
      for (const SessionOptions& session : sessions) {
        std::this_thread::sleep_for(std::chrono::duration<double>(std::exchange(rest_seconds, bench.cooldown_seconds)));
        one.shapes = shapes;
        one.session = session;
        Try(path, one, load, is_alone, results);
      }
    }
  }
  return results;
}

}  // namespace strida::cli
