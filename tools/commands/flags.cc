#include "commands/flags.h"

#include "bench/command.h"
#include "commands/arguments.h"

namespace strida::cli {
namespace {

CLI::Validator OneOf(const std::vector<std::string>& names) { return CLI::IsMember(names).description(""); }

template <typename Names>
CLI::Option* AddBackend(CLI::App& command, Names& names) {
  return command.add_option("--backend", names, "cpu (the default), opencl, vulkan or reference")
      ->type_name("NAME")
      ->check(OneOf({"cpu", "opencl", "vulkan", "reference"}));
}

template <typename Counts>
CLI::Option* AddThreadCount(CLI::App& command, Counts& counts) {
  return command.add_option("--threads", counts, "The default, 0, is one for each core, leaving out little cores")
      ->type_name("N")
      ->check(Within(0, 1024));
}

template <typename Names>
CLI::Option* AddPrecision(CLI::App& command, Names& names) {
  return command.add_option("--precision", names, "fp32 (the default), or fp16 to multiply so where the device can")
      ->type_name("NAME")
      ->check(OneOf({"fp32", "fp16"}));
}

template <typename Names>
CLI::Option* AddCores(CLI::App& command, Names& names) {
  return command.add_option("--cores", names, "big or little keeps all threads to such cores; default does not")
      ->type_name("KIND")
      ->check(OneOf({"default", "big", "little"}));
}

void AddRunFlags(CLI::App& command, Options& options) {
  AddMemoryLimit(command, options.session);
  command.add_option("--device", options.session.device, "A GPU's index, or a part of its name, from `strida devices`")
      ->type_name("N|NAME")
      ->check(RefuseEmpty);
  command.add_flag("--strict", options.session.strict, "Fail if work would fall back to another backend");
  command.add_option("--timeout", options.timeout_seconds, "Fail if a run lasts longer")
      ->type_name("SECONDS")
      ->check(Within(1e-6, 1e9));
}

void AddCacheAndState(CLI::App& command, SessionOptions& session) {
  command.add_option("--cache", session.cache_path, "Keep a GPU's compiled programs in this file")
      ->type_name("FILE")
      ->check(RefuseEmpty);
  const auto link = [&](const std::vector<std::string>& texts) { session.state = ParseLinks(texts); };
  command
      .add_option_function<std::vector<std::string>>("--state", link, "Feed an output back as an input of the next run")
      ->type_name("INPUT=OUTPUT")
      ->allow_extra_args(false);
}

void AddSweepFlags(CLI::App& command, BenchOptions& bench) {
  const char* const group = "Sweep (every combination is timed)";
  for (CLI::Option* flag : {AddBackend(command, bench.backends), AddThreadCount(command, bench.threads),
                            AddPrecision(command, bench.precisions), AddCores(command, bench.cores)}) {
    flag->description(flag->get_description() + ". A list has commas")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->group(group);
  }
  const auto store = [&](const std::vector<std::string>& texts) { bench.shapes = ParseShapeSets(texts); };
  command
      .add_option_function<std::vector<std::string>>("--shape", store,
                                                     "The shape of an input. Repeat a name to try several")
      ->type_name("NAME=1x3x224x224")
      ->allow_extra_args(false)
      ->group(group);
}

void AddTimingFlags(CLI::App& command, BenchOptions& bench) {
  MeasureOptions& measure = bench.measure;
  const auto add = [&](const char* flag, const char* form, auto& value, auto least, auto most, const char* help) {
    return command.add_option(flag, value, help)->type_name(form)->check(Within(least, most))->group("Timing");
  };
  CLI::Option* seconds =
      add("--seconds", "S", measure.seconds, 0.001, 86400., "How long to time each configuration. Default: 1");
  add("--runs", "N", measure.runs, 1, 100'000'000, "Time this many runs")->excludes(seconds);
  add("--warmup", "N", measure.warmup, 0, 100'000'000, "Untimed runs after the first. Default: 3");
  add("--fps", "F", measure.frames_per_second, 0.001, 1e6, "Start runs at this rate, as a camera would");
  add("--cooldown", "S", bench.cooldown_seconds, 0., 86400., "Rest between configurations");
  add("--deadline", "S", bench.deadline_seconds, 0.001, 1e6, "Give up on a configuration that lasts longer");
  command.add_flag("--profile", measure.profile, "Also time each operator, against the measured peak")->group("Timing");
}

void AddResultFlags(CLI::App& command, Options& options) {
  BenchOptions& bench = options.bench;
  const auto add_file = [&](const char* flag, std::string& path, const char* help) {
    return command.add_option(flag, path, help)->type_name("FILE")->check(RefuseEmpty);
  };
  const size_t earlier = command.get_options().size();
  command.add_flag("--json", options.json, "Print JSON");
  add_file("-o,--output", options.output, "Save the JSON");
  const std::vector<CLI::Option*> files = {
      add_file("--csv", bench.csv_path, "Save a row for each configuration"),
      add_file("--trace", bench.trace_path, "Save a trace for Perfetto. It implies --profile"),
      add_file("--html", bench.html_path, "Save a report with charts. It implies --profile")};
  AddMaxError(command, options);
  CLI::Option* merge = command.add_flag("--merge", bench.merge,
                                        "Take saved results for MODEL, and name each device's fastest configuration");
  CLI::Option* compare =
      command.add_flag("--compare", bench.compare, "Take old and new results for MODEL, and fail if the new are worse")
          ->excludes(merge);
  for (CLI::Option* file : files) compare->excludes(file);
  command.add_option("--threshold", bench.threshold_percent, "How much slower a median may become. Default: 10")
      ->type_name("PERCENT")
      ->check(Within(0., 1e9))
      ->needs(compare);
  const std::vector<CLI::Option*> all = command.get_options();
  for (CLI::Option* flag : std::span(all).subspan(earlier)) flag->group("Results");
}

// Declaring each exclusion would fill the help with them.
void RefuseFlagsOfASweep(const CLI::App& command) {
  for (const CLI::Option* flag : command.get_options()) {
    if (flag->count() == 0 || flag->get_positional() || flag->get_group() == "Results") continue;
    throw UsageError(Format("--merge and --compare run no model, so {} does not apply", flag->get_name()));
  }
}

}  // namespace

std::string RefuseEmpty(const std::string& text) { return text.empty() ? "it is empty" : ""; }

void AddShapes(CLI::App& command, Options& options, const char* help) {
  const auto store = [&](const std::vector<std::string>& texts) { options.shapes = ParseShapes(texts); };
  command.add_option_function<std::vector<std::string>>("--shape", store, help)
      ->type_name("NAME=1x3x224x224")
      ->allow_extra_args(false);
}

void AddMemoryLimit(CLI::App& command, SessionOptions& session) {
  const auto store = [&](const std::string& text) {
    session.memory_limit_bytes =
        static_cast<size_t>(std::min<uint64_t>(ParseByteSize("--memory-limit", text), SIZE_MAX));
  };
  command.add_option_function<std::string>("--memory-limit", store, "Fail if a model needs more, such as 512M or 2G")
      ->type_name("SIZE");
}

void AddMaxError(CLI::App& command, Options& options) {
  const auto store = [&](double share) { options.max_error = share; };
  command
      .add_option_function<double>("--max-error", store,
                                   "Of an output's largest magnitude. Default: 0.001, or 0.02 if fp16 ran")
      ->type_name("E")
      ->check(Within(0., 1e9));
}

CLI::Option* AddThreads(CLI::App& command, SessionOptions& session) { return AddThreadCount(command, session.threads); }

void AddBackendFlags(CLI::App& command, Options& options) {
  AddShapes(command, options, "The shape of an input, where the model leaves it open");
  AddBackend(command, options.session.backend);
  AddThreads(command, options.session);
  AddCores(command, options.session.cores);
  AddPrecision(command, options.session.precision);
  AddRunFlags(command, options);
}

void AddEngineFlags(CLI::App& command, Options& options) {
  AddBackendFlags(command, options);
  AddCacheAndState(command, options.session);
}

std::vector<CLI::Option*> AddInputFlags(CLI::App& command, InputOptions& inputs) {
  PictureOptions& picture = inputs.picture;
  const auto add = [&](const char* flag, const char* form, const char* help,
                       const std::function<void(const std::string&)>& store) {
    return command.add_option_function<std::string>(flag, store, help)->type_name(form)->group("Inputs");
  };
  return {
      command.add_option("--inputs", inputs.archives, "An archive of arrays, named as the inputs are")
          ->type_name("IN.npz")
          ->expected(1)
          ->allow_extra_args(false)
          ->check(RefuseEmpty)
          ->group("Inputs"),
      command.add_option("--input", inputs.files, "A .npy, .npz, PNG or JPEG file; with one input, NAME= is optional")
          ->type_name("NAME=FILE")
          ->allow_extra_args(false)
          ->group("Inputs"),
      add("--resize", "HxW", "The size for pictures, where the model leaves it open",
          [&](const std::string& text) { picture.resize = ParsePictureSize(text); }),
      add("--mean", "M|R,G,B", "A picture becomes (pixel - mean) * scale, with pixels from 0 to 255. Default: 0",
          [&](const std::string& text) { picture.mean = ParseNumbers("--mean", text); }),
      add("--scale", "S|R,G,B", "Default: 1/255 for a float input, and 1 for an integer one",
          [&](const std::string& text) { picture.scale = ParseNumbers("--scale", text); }),
  };
}

void AddBenchFlags(CLI::App& command, Options& options, Loader load) {
  command.add_option("MODEL", options.models, "One or more models")->type_name("")->check(RefuseEmpty)->required();
  command.add_option("--name", options.bench.device_name, "What the results call this machine")
      ->type_name("TEXT")
      ->check(RefuseEmpty);
  AddRunFlags(command, options);
  AddCacheAndState(command, options.session);
  AddSweepFlags(command, options.bench);
  AddTimingFlags(command, options.bench);
  AddInputFlags(command, options.inputs);
  AddResultFlags(command, options);
  command.callback([&command, &options, load] {
    BenchOptions& bench = options.bench;
    if (bench.merge || bench.compare) RefuseFlagsOfASweep(command);
    bench.measure.profile |= !bench.trace_path.empty() || !bench.html_path.empty();
    BenchCommand(options, load);
  });
}

}  // namespace strida::cli
