#include "bench/command.h"

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <set>

#include "bench/results.h"
#include "bench/sweep.h"
#include "bench/tables.h"
#include "bench/views.h"
#include "data/model_files.h"
#include "data/output_file.h"
#include "session/agreement.h"

namespace strida::cli {
namespace {

void RefuseToOverwriteSources(const Options& options, const std::string& target, std::string_view flag) {
  for (const std::string& model : options.models) RefuseToOverwriteModel(model, target, flag);
  for (const std::string& archive : options.inputs.archives) RefuseToOverwrite(archive, target, flag);
  for (const std::string& text : options.inputs.files) {
    // Only the model can tell which '=' ends the input's name.
    for (size_t at = 0; at < text.size(); ++at) {
      if (at == 0 || text[at - 1] == '=') RefuseToOverwrite(text.substr(at), target, flag);
    }
  }
}

// Before the work, which may take hours.
void PrepareTargets(const Options& options) {
  RefuseToOverwriteSources(options, options.session.cache_path, "--cache");
  const BenchOptions& bench = options.bench;
  std::set<std::filesystem::path> seen;
  for (const auto& [flag, target] : {std::pair{"-o", options.output},
                                     {"--csv", bench.csv_path},
                                     {"--trace", bench.trace_path},
                                     {"--html", bench.html_path}}) {
    if (target.empty()) continue;
    std::signal(SIGPIPE, SIG_IGN);  // The report is still due if the reader of the output leaves.
    RefuseToOverwriteSources(options, target, flag);
    std::error_code ignored;
    const std::filesystem::path path = std::filesystem::weakly_canonical(std::filesystem::absolute(target), ignored);
    if (!seen.insert(path).second)
      throw UsageError(Format("{} is named by two flags; give each a file of its own", target));
    if (std::filesystem::is_directory(path, ignored) || access(path.parent_path().c_str(), W_OK) != 0) {
      Fail("{} cannot write {}; name a file in a folder that exists and can be written", flag, target);
    }
  }
}

// A report that cannot be saved does not stop the others, which may go to another disk.
void Deliver(const Json& json, const Json& devices, const Options& options) {
  std::vector<std::string> failures;
  const auto save = [&](const std::string& path, const std::function<std::string()>& contents) {
    try {
      if (!path.empty()) WriteFile(path, {contents()});
    } catch (const std::runtime_error& error) {
      failures.push_back(Format("{}: {}", path, error.what()));
    }
  };
  save(options.output, [&] { return Dump(json) + "\n"; });
  save(options.bench.csv_path, [&] { return ToCsv(devices); });
  save(options.bench.trace_path, [&] { return ToTrace(devices); });
  save(options.bench.html_path, [&] { return ToHtml(devices, options.max_error); });
  if (options.json) PrintJson(json);
  if (!failures.empty()) Fail("{}", Join(failures, "\n"));
}

void RunSweep(const Options& options, Loader load) {
  const SweepResults sweep = Sweep(options, load);
  const Json& results = sweep.results;
  if (results.at("models").empty() && !sweep.fault.empty()) Fail("{}", sweep.fault);
  const Json devices = Json::array({results});
  const Json& rows = results.at("models");
  const size_t total = rows.size() + results.at("failed").size();
  const bool has_choice = rows.size() > FindFastest(devices, 0).size();
  if (!options.json && (total > 1 || !rows.empty())) PrintSummary(results);
  if (!options.json && has_choice && !rows.empty())
    PrintFastest(FindFastest(devices, options.max_error), options.max_error);
  Deliver(results, devices, options);
  if (!sweep.fault.empty()) Fail("{}", sweep.fault);

  size_t failed = total - rows.size();
  // Rounding can pass the default limit, so only a chosen one decides the exit status.
  if (options.max_error)
    failed += std::count_if(rows.begin(), rows.end(), [](const Json& row) { return !row.at("check").at("agrees"); });
  if (failed > 0)
    Fail("{} of {} failed", failed,
         Counted(static_cast<int64_t>(total), total == options.models.size() ? "model" : "configuration"));
}

void Merge(const Options& options) {
  Json devices = ReadResults(options.models);
  for (Json& results : devices) {
    for (Json& row : results["models"]) row["check"]["agrees"] = IsWithin(row, options.max_error);
    if (options.json) continue;
    Print("{}", DescribeDevice(results.at("device")));
    for (const Json& row : results.at("failed")) Print("  failed: {} ({})", Workload(row), Configuration(row));
  }
  const Json fastest = FindFastest(devices, options.max_error);
  if (!options.json) PrintFastest(fastest, options.max_error);
  Deliver({{"max_error", options.max_error.value_or(kTolerance)}, {"fastest", fastest}, {"devices", devices}}, devices,
          options);
}

void Compare(const Options& options) {
  const std::span paths = options.models;
  if (paths.size() != 2) throw UsageError("--compare takes two files of results: the old, and then the new");
  const double threshold = options.bench.threshold_percent;
  const Json changes =
      CompareResults(ReadResults(paths.first(1)), ReadResults(paths.last(1)), threshold, options.max_error);
  if (!options.json) PrintChanges(changes);
  Deliver({{"threshold_percent", threshold}, {"changes", changes}}, {}, options);
  const auto worse = std::count_if(changes.begin(), changes.end(), [](const Json& change) {
    return change.at("verdict") == "slower" || change.at("verdict") == "wrong" || change.at("verdict") == "missing";
  });
  if (worse > 0) Fail("{} became missing, wrong, or slower by over {:g}%", Counted(worse, "configuration"), threshold);
}

}  // namespace

void BenchCommand(const Options& options, Loader load) {
  PrepareTargets(options);
  if (!options.bench.merge && !options.bench.compare) return RunSweep(options, load);
  try {
    options.bench.merge ? Merge(options) : Compare(options);
  } catch (const std::exception& error) {
    if (dynamic_cast<const std::runtime_error*>(&error) != nullptr) throw;
    Fail("the results in {} are damaged; save them again ({})", Join(options.models, " or "), error.what());
  }
}

}  // namespace strida::cli
