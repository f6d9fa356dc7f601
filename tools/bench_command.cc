#include <utility>

#include "commands.h"
#include "fallbacks.h"
#include "json.h"
#include "load.h"

namespace strida::cli {
namespace {

struct Result {
  std::string model;
  std::vector<std::string> generated_inputs;
  double load_seconds = 0;
  Measurement measured;
};

Result Bench(const std::string& path, const Options& options) {
  Progress progress("starting");
  ResetPeakMemory();
  const Stopwatch watch;
  const Model model = LoadModel(path, options.shapes, progress);
  Session session = OpenSession(model, options);
  Result result{.model = path, .load_seconds = watch.seconds()};

  const Links links = options.session.state;
  Values inputs = ReadInputs(model, options.inputs, options.shapes, links);
  const Generated generated = GenerateInputs(model, options.shapes, links, OpenSizes::kRefuse, inputs);
  result.generated_inputs = generated.inputs;
  BindInputs(session, model, inputs, options.shapes, links);
  const auto report = [&](std::string_view stage, double done) { progress.Update(Format("{} {}", stage, path), done); };
  result.measured = WithGenerated(generated, [&] { return Measure(session, options.measure, report); });
  return result;
}

std::string Rate(const StepProfile& step) {
  if (step.seconds <= 0) return "";
  if (step.flops > 0 && step.bound != "bytes") return Format("{:.1f} GFLOP/s", step.flops / step.seconds / 1e9);
  return Format("{:.1f} GB/s", step.bytes_accessed / step.seconds / 1e9);
}

void PrintProfile(const std::vector<StepProfile>& steps) {
  double total = 0;
  std::map<std::string, double> by_primitive;
  for (const StepProfile& step : steps) {
    total += step.seconds;
    by_primitive[step.primitive] += step.seconds;
  }
  const auto share = [&](double seconds) { return Format("{:.1f}%", total > 0 ? 100 * seconds / total : 0); };

  std::vector<Row> rows = {
      {"time", "share", "calls", "of peak", "rate", "backend", "primitive", "kernel", "output", "operators"}};
  for (const StepProfile& step : steps) {
    const std::string of_peak = step.share_of_peak ? Format("{:.0f}%", 100 * *step.share_of_peak) : "";
    rows.push_back({FormatSeconds(step.seconds), share(step.seconds), Format("{:g}", step.calls), of_peak, Rate(step),
                    step.backend, step.primitive, step.kernel, step.output, Abridge(step.operators, 2)});
  }
  PrintHeading("Steps of one run, slowest first");
  PrintTable("rrrrrlllll", std::exchange(rows, {}));

  std::multimap<double, std::string, std::greater<>> slowest_first;
  for (const auto& [primitive, seconds] : by_primitive) slowest_first.emplace(seconds, primitive);
  for (const auto& [seconds, primitive] : slowest_first) {
    rows.push_back({FormatSeconds(seconds), share(seconds), primitive});
  }
  PrintHeading("By primitive");
  PrintTable("rrl", std::move(rows));
}

void PrintResult(const Result& result, const Options& options) {
  const Measurement& measured = result.measured;
  const Json stats = Json::parse(measured.stats_json);
  const auto bytes = [&](const char* field) { return FormatBytes(stats.at(field)); };
  const int threads = options.session.threads;
  const bool on_gpu = !stats.at("device").is_null();
  const std::string cores = threads > 0 ? Counted(threads, "thread") : "all big cores";
  Print("{} ({}, {}, {})", result.model, options.session.backend, options.session.precision,
        on_gpu ? stats.at("device").get<std::string>() : cores);

  std::vector<Row> rows = {
      {"load", FormatSeconds(result.load_seconds)},
      {"first run", FormatSeconds(measured.first_run_seconds)},
      {"median",
       Format("{} (p90 {}, min {}; {})", FormatSeconds(measured.median_seconds), FormatSeconds(measured.p90_seconds),
              FormatSeconds(measured.min_seconds), Counted(measured.runs, "run"))},
      {"each run", Format("{}, {} copied", Counted(stats.at("dispatches"), "step"), bytes("bytes_copied"))},
      {"memory", Format("arena {}, packed weights {}, scratch {}, pool {}", bytes("arena_bytes"),
                        bytes("packed_weight_bytes"), bytes("scratch_bytes"), bytes("pool_bytes"))},
  };
  if (on_gpu) {
    rows.push_back({"compiled", Counted(Json::parse(measured.first_stats_json).at("programs_compiled"), "program")});
    rows.push_back(
        {"device", Format("{}, {} uploaded, {} downloaded in each run", Counted(stats.at("submissions"), "submission"),
                          bytes("bytes_uploaded"), bytes("bytes_downloaded"))});
  }
  if (measured.peak_resident_bytes) rows.push_back({"peak resident", FormatBytes(*measured.peak_resident_bytes)});
  if (const auto& peaks = measured.peaks) {
    rows.push_back({"peak rates", Format("{:.1f} GFLOP/s, {:.1f} GB/s", peaks->flops_per_second / 1e9,
                                         peaks->bytes_per_second / 1e9)});
  }
  if (!result.generated_inputs.empty()) rows.push_back({"generated", Abridge(result.generated_inputs, 3)});
  PrintTable("ll", std::move(rows));
  if (options.measure.profile) PrintProfile(measured.profile);
}

Json ToJson(const StepProfile& step) {
  return {{"graph", step.graph},
          {"primitive", step.primitive},
          {"kernel", step.kernel},
          {"operators", step.operators},
          {"output", step.output},
          {"calls", step.calls},
          {"seconds", step.seconds},
          {"flops", step.flops},
          {"bytes_copied", step.bytes_copied},
          {"backend", step.backend},
          {"bytes_accessed", step.bytes_accessed},
          {"bound", step.bound.empty() ? Json() : Json(step.bound)},
          {"share_of_peak", step.share_of_peak ? Json(*step.share_of_peak) : Json()}};
}

Json ToJson(const Result& result, const Options& options) {
  const Measurement& measured = result.measured;
  Json json = {{"model", result.model},
               {"backend", options.session.backend},
               {"precision", options.session.precision},
               {"threads", options.session.threads},
               {"generated_inputs", result.generated_inputs},
               {"load_seconds", result.load_seconds},
               {"first_run_seconds", measured.first_run_seconds},
               {"runs", measured.runs},
               {"median_seconds", measured.median_seconds},
               {"p90_seconds", measured.p90_seconds},
               {"min_seconds", measured.min_seconds},
               {"peak_resident_bytes", measured.peak_resident_bytes ? Json(*measured.peak_resident_bytes) : Json()},
               {"first_run_stats", Json::parse(measured.first_stats_json)},
               {"stats", Json::parse(measured.stats_json)}};
  if (!options.measure.profile) return json;
  json["peak_flops_per_second"] = measured.peaks ? Json(measured.peaks->flops_per_second) : Json();
  json["peak_bytes_per_second"] = measured.peaks ? Json(measured.peaks->bytes_per_second) : Json();
  json["profile"] = Json::array();
  for (const StepProfile& step : measured.profile) json["profile"].push_back(ToJson(step));
  return json;
}

}  // namespace

void BenchCommand(const Options& options) {
  Json results = Json::array();
  size_t failed = 0;
  for (const std::string& path : options.models) {
    try {
      const Result result = Bench(path, options);
      Fallbacks fallbacks;
      fallbacks.Note(result.measured.stats_json);
      fallbacks.Warn(path);
      if (!options.json && !results.empty()) PrintLine();
      if (!options.json) PrintResult(result, options);
      results.push_back(ToJson(result, options));
    } catch (const std::runtime_error& error) {
      // One bad model should not cost the measurements of the others.
      if (options.models.size() == 1) throw;
      PrintError(Format("{}: {}", path, error.what()));
      ++failed;
    }
  }
  if (options.json) PrintJson({{"models", results}});
  if (failed > 0) Fail("{} of {} models failed", failed, options.models.size());
}

}  // namespace strida::cli
