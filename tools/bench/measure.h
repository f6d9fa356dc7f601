// Times the runs of a session.
#pragma once

#include <chrono>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "session/options.h"

namespace strida::cli {

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

struct Sample {
  double start_seconds;  // From that of the first.
  double seconds;
};

using StageCallback = std::function<void(std::string_view stage, double fraction)>;

// A run starts with the inputs in the host's memory and ends with the outputs there, so a GPU's transfers count.
std::vector<Sample> TimeRuns(Session& session, const MeasureOptions& options, std::string_view stage,
                             const StageCallback& report);

struct Statistics {
  double min, median, p90, p99, max;
  double spread;  // The distance between the quartiles, over the median.
  // How much the median of the last fifth of the runs exceeds that of the first, as a share. Few runs give none.
  std::optional<double> drift;
  bool suggests_throttling = false;  // Whether the drift is large, and beyond the noise of both fifths.
};

Statistics Summarize(std::span<const Sample> samples);

}  // namespace strida::cli
