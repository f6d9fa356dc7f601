// The JSON trace events that Perfetto reads. Each configuration is a process, with its own clock from 0.
#include <algorithm>

#include "bench/results.h"
#include "bench/views.h"

namespace strida::cli {
namespace {

enum Track { kRuns = 1, kSteps = 2 };

void AddRow(const Json& row, const std::string& title, int process, Json& events) {
  const auto name = [&](const char* what, int track, const std::string& text) {
    events.push_back({{"ph", "M"}, {"name", what}, {"pid", process}, {"tid", track}, {"args", {{"name", text}}}});
  };
  const auto slice = [&](Track track, const std::string& text, double start, double seconds, const Json& details) {
    events.push_back({{"ph", "X"},
                      {"name", text},
                      {"pid", process},
                      {"tid", track},
                      {"ts", start * 1e6},
                      {"dur", seconds * 1e6},
                      {"args", details}});
  };
  name("process_name", kRuns, title);
  name("thread_name", kRuns, "runs");
  slice(kRuns, "load", 0, row.at("load_seconds"), Json::object());
  slice(kRuns, "first run", row.at("first_run_start_seconds"), row.at("first_run_seconds"), row.at("first_run_stats"));
  for (const Json& sample : row.at("samples")) slice(kRuns, "run", sample.at(0), sample.at(1), Json::object());
  if (!row.contains("profile")) return;

  // The engine sums each step's time over the runs, so these are means, laid end to end below the first timed run.
  name("thread_name", kSteps, "steps of a mean run");
  Json::array_t steps = row.at("profile");
  std::ranges::sort(steps, {}, [](const Json& step) { return Number(step, "order"); });
  double now = row.at("samples").at(0).at(0);
  for (const Json& step : steps) {
    const std::vector<std::string> operators = Texts(step, "operators");
    slice(kSteps, operators.empty() ? Text(step, "primitive") : Format("{} {}", Text(step, "type"), operators[0]), now,
          step.at("seconds"), step);
    now += Number(step, "seconds") + 2e-9;  // Rounded to nanoseconds, they still must not overlap.
  }
}

}  // namespace

std::string ToTrace(const Json& devices) {
  Json events = Json::array();
  int process = 0;
  for (const Json& results : devices) {
    for (const Json& row : results.at("models")) {
      AddRow(row, Format("{} ({}) on {}", Workload(row), Configuration(row), Text(results.at("device"), "name")),
             ++process, events);
    }
  }
  return Dump({{"displayTimeUnit", "ms"}, {"traceEvents", events}}) + "\n";
}

}  // namespace strida::cli
