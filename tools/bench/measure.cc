#include "bench/measure.h"

#include <algorithm>
#include <thread>

namespace strida::cli {
namespace {

// Under a time limit. The upper one keeps the list of times out of the memory that we report.
constexpr size_t kFewestRuns = 5;
constexpr size_t kMostRuns = 100'000;

constexpr size_t kFewestRunsForDrift = 20;
constexpr double kThrottlingDrift = 0.1;
constexpr double kShortestThrottlingSeconds = 0.5;

class Quantiles {
 public:
  explicit Quantiles(std::span<const Sample> samples) : sorted_(samples.size()) {
    std::ranges::transform(samples, sorted_.begin(), &Sample::seconds);
    std::ranges::sort(sorted_);
  }

  // Interpolates between neighbours.
  double operator()(double share) const {
    const double position = share * static_cast<double>(sorted_.size() - 1);
    const auto below = static_cast<size_t>(position);
    const double above = sorted_[std::min(below + 1, sorted_.size() - 1)];
    return sorted_[below] + (above - sorted_[below]) * (position - static_cast<double>(below));
  }

 private:
  std::vector<double> sorted_;
};

}  // namespace

std::vector<Sample> TimeRuns(Session& session, const MeasureOptions& options, std::string_view stage,
                             const StageCallback& report) {
  std::vector<Sample> samples;
  const Stopwatch watch;
  double due = 0;
  for (double done = 0; done < 1;) {
    report(stage, done);
    const double start = watch.seconds();
    session.Run();
    samples.push_back({start, watch.seconds() - start});
    if (options.frames_per_second > 0) {
      // A late frame delays the later ones, which do not hurry to catch up.
      due = std::max(due + 1 / options.frames_per_second, watch.seconds());
      std::this_thread::sleep_for(std::chrono::duration<double>(due - watch.seconds()));
    }
    const auto count = static_cast<double>(samples.size());
    done = options.runs > 0 ? count / options.runs
                            : std::clamp(watch.seconds() / options.seconds, count / kMostRuns, count / kFewestRuns);
  }
  return samples;
}

Statistics Summarize(std::span<const Sample> samples) {
  const Quantiles all(samples);
  Statistics statistics = {.min = all(0), .median = all(0.5), .p90 = all(0.9), .p99 = all(0.99), .max = all(1)};
  // A coarse clock may see no time pass.
  const auto over = [](double part, double whole) { return whole > 0 ? part / whole : 0; };
  statistics.spread = over(all(0.75) - all(0.25), all(0.5));
  if (samples.size() < kFewestRunsForDrift) return statistics;
  const Quantiles early(samples.first(samples.size() / 5));
  const Quantiles late(samples.last(samples.size() / 5));
  statistics.drift = over(late(0.5) - early(0.5), early(0.5));
  const bool is_long = samples.back().start_seconds >= kShortestThrottlingSeconds;
  statistics.suggests_throttling = is_long && statistics.drift > kThrottlingDrift && late(0.25) > early(0.75);
  return statistics;
}

}  // namespace strida::cli
