#include "bench/trial.h"

#include <algorithm>

#include "bench/machine.h"
#include "bench/profile.h"
#include "session/agreement.h"
#include "session/generated_inputs.h"
#include "session/sessions.h"

namespace strida::cli {
namespace {

constexpr size_t kMostSamples = 500;
constexpr const char* kRandomOperators[] = {"RandomUniform", "RandomNormal"};

struct Trial {
  const Model& model;
  const Values& inputs;
  const Options& options;
  Stopwatch watch;  // From before the model was loaded.
  StageCallback report;
};

Json DescribeInputs(const Values& inputs) {
  Json list = Json::array();
  for (const auto& [name, arrays] : inputs) {
    list.push_back(
        Format("{} {}", name, arrays.size() == 1 ? Describe(arrays[0].view()) : Counted(std::ssize(arrays), "tensor")));
  }
  return list;
}

size_t CountBytes(const Values& values) {
  size_t total = 0;
  for (const auto& entry : values) {
    for (const Array& array : entry.second) total += array.bytes.size();
  }
  return total;
}

Json Thinned(const std::vector<Sample>& samples, double origin_seconds) {
  Json list = Json::array();
  const size_t count = std::min(samples.size(), kMostSamples);
  for (uint64_t i = 0; i < count; ++i) {
    const Sample& sample = samples[i * samples.size() / count];
    list.push_back({origin_seconds + sample.start_seconds, sample.seconds});
  }
  return list;
}

Json Time(Session& session, const Trial& trial) {
  const MeasureOptions& options = trial.options.bench.measure;
  const double first_start = trial.watch.seconds();
  const double first_seconds = TimeRuns(session, {.runs = 1}, "preparing", trial.report)[0].seconds;
  const Json first_stats = Json::parse(session.StatsJson());
  if (options.warmup > 0) TimeRuns(session, {.runs = options.warmup}, "warming up", trial.report);

  const Json celsius = HottestCelsius();
  const double start = trial.watch.seconds();
  const double cpu_start = CpuSeconds();
  const std::vector<Sample> samples = TimeRuns(session, options, "timing", trial.report);
  const double cpu_seconds = CpuSeconds() - cpu_start;
  const Json peak_bytes = PeakResidentBytes();

  const Statistics times = Summarize(samples);
  const auto is_late = [&](const Sample& sample) { return sample.seconds * options.frames_per_second > 1; };
  return {{"prepare_seconds", first_stats.at("planning_seconds")},
          {"first_run_start_seconds", first_start},
          {"first_run_seconds", first_seconds},
          {"runs", samples.size()},
          {"median_seconds", times.median},
          {"p90_seconds", times.p90},
          {"p99_seconds", times.p99},
          {"min_seconds", times.min},
          {"max_seconds", times.max},
          {"spread", times.spread},
          {"cpu_seconds", cpu_seconds / static_cast<double>(samples.size())},
          {"late_runs", std::ranges::count_if(samples, is_late)},
          {"drift", times.drift ? Json(*times.drift) : Json()},
          {"suggests_throttling", times.suggests_throttling},
          {"celsius_before", celsius},
          {"celsius_after", HottestCelsius()},
          {"peak_resident_bytes", peak_bytes},
          {"first_run_stats", first_stats},
          {"stats", Json::parse(session.StatsJson())},
          {"samples", Thinned(samples, start)}};
}

// All the outputs of one run from the given state, bound ones included.
std::vector<Value> RunAfresh(Session& session, const Trial& trial) {
  const Links links = trial.options.session.state;
  session.ResetState();
  BindInputs(session, trial.model, trial.inputs, trial.options.shapes, links);
  session.Run();
  std::vector<Value> outputs;
  for (const Port* port : trial.model.outputs()) {
    const StateLink* link = LinkFrom(links, port->name);
    outputs.push_back(link != nullptr ? session.CopyState(link->input) : session.output(outputs.size()).Keep());
  }
  return outputs;
}

bool DrawsRandomNumbers(const Model& model) {
  const Json operators = Json::parse(model.SummaryJson()).at("operators");
  return std::ranges::any_of(kRandomOperators, [&](const char* name) { return operators.contains(name); });
}

// Tells of the output that is furthest from that of a new session on one CPU thread.
Json Check(const std::vector<Value>& outputs, const Trial& trial, double tolerance) {
  trial.report("checking", 0);
  std::vector<Value> expected;
  try {
    Session cpu(trial.model, {.threads = 1,
                              .state = trial.options.session.state,
                              .memory_limit_bytes = trial.options.session.memory_limit_bytes});
    expected = RunAfresh(cpu, trial);
  } catch (const Error& error) {
    return {{"error", nullptr}, {"detail", Format("the CPU failed: {}", error.what())}};
  }
  Verdict worst = {true, "there are no outputs"};
  bool is_vacuous = !outputs.empty();
  for (size_t i = 0; i < outputs.size(); ++i) {
    const std::string name = trial.model.outputs()[i]->name;
    CaseValues on_cpu;
    on_cpu.Add(name, expected[i]);
    const Verdict verdict = CheckOutput(outputs[i], name, on_cpu, tolerance);
    if (i == 0 || verdict.error > worst.error)
      worst = {.detail = Format("{}: {}", name, verdict.detail), .error = verdict.error};
    is_vacuous &= verdict.is_vacuous;
  }
  if (worst.error > tolerance && DrawsRandomNumbers(trial.model)) {
    return {{"error", nullptr},
            {"detail", Format("it draws random numbers, which differ unless they have a seed; {}", worst.detail)}};
  }
  return {{"error", std::isfinite(worst.error) && !is_vacuous ? Json(worst.error) : Json()}, {"detail", worst.detail}};
}

}  // namespace

Json RunTrial(const std::string& path, Options options, Loader load) {
  Progress progress("starting");
  const Json resident_bytes = ResidentBytes();
  const Stopwatch watch;
  const Model model = load(path, options, progress);
  std::vector<std::string> unused;
  if (options.models.size() > 1) unused = DropOtherInputs(model, options.shapes, options.inputs);
  CheckShapes(model, options.shapes);
  std::optional<Session> session = OpenSession(model, options);
  Json row = {{"load_seconds", watch.seconds()}, {"shapes", options.shapes}, {"unused", unused}};

  const Links links = options.session.state;
  Values inputs = ReadInputs(model, options.inputs, options.shapes, links);
  const Generated generated = GenerateInputs(model, options.shapes, links, OpenSizes::kRefuse, inputs);
  row["inputs"] = DescribeInputs(inputs);
  row["generated_inputs"] = generated.inputs;
  BindInputs(*session, model, inputs, options.shapes, links);
  const auto report = [&](std::string_view stage, double done) { progress.Update(Format("{} {}", stage, path), done); };
  const Trial trial = {model, inputs, options, watch, report};

  WithGenerated(generated, [&] {
    row.update(Time(*session, trial));
    if (options.bench.measure.profile) row.update(Profile(*session, options.bench.measure, report));
    if (DrawsRandomNumbers(model)) session = OpenSession(model, options);  // Only first runs draw the same ones.
    const std::vector<Value> outputs = RunAfresh(*session, trial);
    session.reset();
    row["check"] = Check(outputs, trial, ToleranceFor(options.max_error, Dump(row.at("stats"))));
  });
  const Json stats = row.at("stats");
  row["memory_bytes"] = {{"program", resident_bytes},
                         {"weights", Json::parse(model.SummaryJson()).at("weight_bytes")},
                         {"packed_weights", stats.at("packed_weight_bytes")},
                         {"arena", stats.at("arena_bytes")},
                         {"pool", stats.at("pool_bytes")},
                         {"scratch", stats.at("scratch_bytes")},
                         {"inputs", CountBytes(inputs)}};
  return row;
}

}  // namespace strida::cli
