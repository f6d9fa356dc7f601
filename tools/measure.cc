#include "measure.h"

#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>

#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace strida::cli {
namespace {

// Under a time limit. The upper one keeps the list of times out of the memory that we report.
constexpr size_t kFewestRuns = 5;
constexpr size_t kMostRuns = 100'000;

double TimeRun(Session& session) {
  const Stopwatch watch;
  session.Run();
  return watch.seconds();
}

std::vector<double> TimeRuns(Session& session, const MeasureOptions& options, std::string_view stage,
                             const StageCallback& report) {
  std::vector<double> times;
  const Stopwatch watch;
  for (double done = 0; done < 1;) {
    report(stage, done);
    times.push_back(TimeRun(session));
    const auto count = static_cast<double>(times.size());
    done = options.runs > 0 ? count / options.runs
                            : std::clamp(watch.seconds() / options.seconds, count / kMostRuns, count / kFewestRuns);
  }
  return times;
}

// Interpolates between neighbours.
double Quantile(const std::vector<double>& sorted, double share) {
  const double position = share * static_cast<double>(sorted.size() - 1);
  const auto below = static_cast<size_t>(position);
  const double above = sorted[std::min(below + 1, sorted.size() - 1)];
  return sorted[below] + (above - sorted[below]) * (position - static_cast<double>(below));
}

std::optional<int64_t> PeakResidentBytes() {
  std::ifstream status("/proc/self/status");
  constexpr std::string_view kLabel = "VmHWM:";
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with(kLabel)) return std::stoll(line.substr(kLabel.size())) * 1024;
  }
  return std::nullopt;
}

std::vector<StepProfile> Profile(Session& session, const MeasureOptions& options, const StageCallback& report) {
  session.SetProfiling(true);
  const auto runs = static_cast<double>(TimeRuns(session, options, "profiling", report).size());
  const nlohmann::json plans = nlohmann::json::parse(session.PlansJson());
  session.SetProfiling(false);

  std::vector<StepProfile> steps;
  for (const nlohmann::json& plan : plans.at("plans")) {
    const double calls = plan.at("runs").get<double>() / runs;
    if (calls == 0) continue;
    for (const nlohmann::json& step : plan.at("steps")) {
      steps.push_back({.graph = plan.at("graph"),
                       .backend = step.at("backend"),
                       .primitive = step.at("primitive"),
                       .kernel = step.at("kernel"),
                       .operators = step.at("operators"),
                       .output = step.at("output"),
                       .calls = calls,
                       .seconds = step.at("seconds").get<double>() / runs,
                       .flops = step.at("flops").get<double>() * calls,
                       .bytes_copied = step.at("bytes_copied").get<double>() * calls,
                       .bytes_accessed = step.at("bytes_accessed").get<double>() * calls});
    }
  }
  std::ranges::stable_sort(steps, std::greater(), &StepProfile::seconds);
  return steps;
}

void CompareWithPeaks(Session& session, Measurement& result) {
  PeakRates peaks;
  session.MeasurePeaks(peaks.flops_per_second, peaks.bytes_per_second);
  if (peaks.flops_per_second == 0 || peaks.bytes_per_second == 0) return;
  result.peaks = peaks;
  const std::string backend = nlohmann::json::parse(result.stats_json).at("backend");
  for (StepProfile& step : result.profile) {
    if (step.backend != backend) continue;  // The peaks are not a fallback's.
    const double computing = step.flops / peaks.flops_per_second;
    const double moving = step.bytes_accessed / peaks.bytes_per_second;
    step.bound = computing > moving ? "flops" : "bytes";
    if (step.seconds > 0) step.share_of_peak = std::max(computing, moving) / step.seconds;
  }
}

}  // namespace

Measurement Measure(Session& session, const MeasureOptions& options, const StageCallback& report) {
  Measurement result;
  report("preparing", 0);
  result.first_run_seconds = TimeRun(session);
  result.first_stats_json = session.StatsJson();
  if (options.warmup > 0) TimeRuns(session, {.runs = options.warmup}, "warming up", report);

  std::vector<double> times = TimeRuns(session, options, "timing", report);
  std::ranges::sort(times);
  result.runs = std::ssize(times);
  result.median_seconds = Quantile(times, 0.5);
  result.p90_seconds = Quantile(times, 0.9);
  result.min_seconds = times[0];
  result.peak_resident_bytes = PeakResidentBytes();
  result.stats_json = session.StatsJson();
  if (options.profile) {
    result.profile = Profile(session, options, report);
    // Last, since it takes memory and empties the caches.
    report("measuring the machine for", 0);
    CompareWithPeaks(session, result);
  }
  return result;
}

void ResetPeakMemory() {
#ifdef __GLIBC__
  malloc_trim(0);  // Or what an earlier model freed would still count as resident.
#endif
  std::ofstream("/proc/self/clear_refs") << '5';  // Linux's code for "reset the high-water mark".
}

}  // namespace strida::cli
