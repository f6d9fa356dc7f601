// Times a session. It prints nothing and needs no converter, so that any front end can share it.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "strida/strida.hpp"

namespace strida::cli {

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

struct MeasureOptions {
  int warmup = 3;  // Untimed runs after the first.
  int runs = 0;    // 0: as many as fit in `seconds`.
  double seconds = 1;
  bool profile = false;
};

// A step's share of one run of the model, in which a loop may call it many times.
struct StepProfile {
  std::string graph;
  std::string backend;
  std::string primitive;
  std::string kernel;
  std::vector<std::string> operators;
  std::string output;
  double calls = 0;
  double seconds = 0;
  double flops = 0;
  double bytes_copied = 0;
  double bytes_accessed = 0;
  // The time that the step needs at least, by its flops or by its bytes, over the time that it took.
  std::optional<double> share_of_peak;
  std::string_view bound;  // Which of the two that is: "flops" or "bytes". Empty where the peaks are unknown.
};

struct PeakRates {
  double flops_per_second = 0;
  double bytes_per_second = 0;
};

struct Measurement {
  double first_run_seconds = 0;  // Includes planning, and the packing of weights.
  int64_t runs = 0;
  double median_seconds = 0;
  double p90_seconds = 0;
  double min_seconds = 0;
  std::optional<int64_t> peak_resident_bytes;  // Of the process, since ResetPeakMemory.
  std::string first_stats_json;
  std::string stats_json;            // Of the last timed run.
  std::vector<StepProfile> profile;  // Slowest first. From runs of its own, so the times above are free of it.
  std::optional<PeakRates> peaks;    // With a profile, if the session's backend can measure them.
};

using StageCallback = std::function<void(std::string_view stage, double fraction)>;

// The session has its inputs, and has not run yet.
Measurement Measure(Session& session, const MeasureOptions& options, const StageCallback& report);

// Where the system allows it.
void ResetPeakMemory();

}  // namespace strida::cli
