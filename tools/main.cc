// The command line. CLI11 is slow to compile, so only this file includes it.
#include <CLI/CLI.hpp>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <new>

#include "arguments.h"
#include "commands.h"
#include "terminal.h"

namespace strida::cli {
namespace {

constexpr int kFailure = 1;
constexpr int kWrongUsage = 2;

// An unset shell variable would otherwise pass for a flag that was left out.
std::string RefuseEmpty(const std::string& text) { return text.empty() ? "it is empty" : ""; }

template <typename T>
CLI::Validator Within(T least, T most) {
  const auto check = [=](const std::string& text) {
    T value{};
    const bool fits = CLI::detail::lexical_cast(text, value) && value >= least && value <= most;
    return fits ? "" : Format("it takes a number from {} to {}, not '{}'", least, most, text);
  };
  return {check, ""};
}

CLI::App& AddCommand(CLI::App& app, const char* name, const char* purpose, const char* example) {
  return *app.add_subcommand(name, purpose)->footer(Format("Example:\n  strida {} {}", name, example));
}

void AddModel(CLI::App& command, Options& options, const char* name = "MODEL") {
  const auto store = [&](const std::string& path) { options.models = {path}; };
  command.add_option_function<std::string>(name, store, "A .strida or ONNX file")->required()->type_name("");
}

void AddShapes(CLI::App& command, Options& options, const char* help) {
  const auto store = [&](const std::vector<std::string>& texts) { options.shapes = ParseShapes(texts); };
  command.add_option_function<std::vector<std::string>>("--shape", store, help)
      ->type_name("NAME=1x3x224x224")
      ->allow_extra_args(false);
}

CLI::Option* AddThreads(CLI::App& command, SessionOptions& session) {
  return command
      .add_option("--threads", session.threads, "The default, 0, is one for each core, leaving out little cores")
      ->type_name("N")
      ->check(Within(0, 1024));
}

void AddBackendFlags(CLI::App& command, Options& options) {
  AddShapes(command, options, "The shape of an input, where the model leaves it open");
  SessionOptions& session = options.session;
  command.add_option("--backend", session.backend, "cpu (the default), opencl, vulkan or reference")
      ->type_name("NAME")
      ->check(CLI::IsMember({"cpu", "opencl", "vulkan", "reference"}).description(""));
  command.add_option("--device", session.device, "A GPU's index, or a part of its name, from `strida devices`")
      ->type_name("N|NAME")
      ->check(RefuseEmpty);
  command.add_flag("--strict", session.strict, "Fail if work would fall back to another backend");
  AddThreads(command, session);
  command.add_option("--precision", session.precision, "fp32 (the default)")
      ->type_name("NAME")
      ->check(CLI::IsMember({"fp32", "fp16"}).description(""));
  command.add_option("--timeout", options.timeout_seconds, "Fail if a run lasts longer")
      ->type_name("SECONDS")
      ->check(Within(1e-6, 1e9));
}

void AddEngineFlags(CLI::App& command, Options& options) {
  AddBackendFlags(command, options);
  SessionOptions& session = options.session;
  command.add_option("--cache", session.cache_path, "Keep a GPU's compiled programs in this file")
      ->type_name("FILE")
      ->check(RefuseEmpty);
  const auto link = [&](const std::vector<std::string>& texts) { session.state = ParseLinks(texts); };
  command
      .add_option_function<std::vector<std::string>>("--state", link, "Feed an output back as an input of the next run")
      ->type_name("INPUT=OUTPUT")
      ->allow_extra_args(false);
}

CLI::Option* AddPython(CLI::App& command, Options& options) {
  return command.add_option("--python", options.python, "A Python that has ONNX Runtime, if none is found")
      ->type_name("PATH")
      ->check(RefuseEmpty);
}

// Returns the flags that give data, with --inputs first.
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

void AddConvert(CLI::App& app, Options& options) {
  CLI::App& command = AddCommand(app, "convert", "Convert a model to a .strida file", "model.onnx -o model.strida");
  AddModel(command, options, "SOURCE");
  command.add_option("-o,--output", options.output, "The file to write")
      ->type_name("OUT.strida")
      ->check(RefuseEmpty)
      ->required();
  AddShapes(command, options, "Fix the shape of an input");
  const auto cut = [&](const std::vector<std::string>& texts) { options.from = ParseNewInputs(texts); };
  command.add_option_function<std::vector<std::string>>("--from", cut, "Cut the model, with this tensor as an input")
      ->type_name("TENSOR[=TYPE]")
      ->allow_extra_args(false);
  command.add_option("--to", options.to, "Cut the model, with this tensor as an output")
      ->type_name("TENSOR")
      ->allow_extra_args(false);
  command.add_option("--custom", options.custom, "Keep an operator that the application will define")
      ->type_name("DOMAIN.TYPE")
      ->allow_extra_args(false)
      ->check(RefuseEmpty);
  CLI::Option* verify = command.add_flag("--verify", options.verify,
                                         "Compare the new file with ONNX Runtime, on given or generated inputs");
  verify->excludes("--custom");
  AddPython(command, options)->needs(verify);
  AddThreads(command, options.session)->needs(verify);
  for (CLI::Option* flag : AddInputFlags(command, options.inputs)) flag->needs(verify);
  for (const char* flag : {"--weights", "--calibrate"}) {
    const auto refuse = [flag](const std::string&) { Fail("{} is not supported in this version", flag); };
    command.add_option_function<std::string>(flag, refuse)->group("");
  }
  command.callback([&] { ConvertCommand(options); });
}

void AddRun(CLI::App& app, Options& options) {
  CLI::App& command = AddCommand(app, "run", "Run a model, and show its outputs",
                                 "model.strida --input image=cat.jpg --mean 127.5 --scale 1/127.5 -o out.npz");
  AddModel(command, options);
  command.add_option("-o,--output", options.output, "Save the outputs; a single one may go to a .npy file")
      ->type_name("OUT.npz")
      ->check(RefuseEmpty);
  AddEngineFlags(command, options);
  AddInputFlags(command, options.inputs)
      .front()
      ->expected(1, -1)
      ->take_all()
      ->description("An archive of arrays, named as the inputs are. Repeat it for consecutive steps");
  command.add_option("--steps", options.steps, "Run this many steps on the same inputs")
      ->type_name("N")
      ->check(Within(1, 100'000'000));
  command.add_option("--resume", options.inputs.resume, "Start from the state that an earlier -o saved")
      ->type_name("OUT.npz")
      ->check(RefuseEmpty)
      ->needs("--state")
      ->group("Inputs");
  command.callback([&] { RunCommand(options); });
}

void AddVerify(CLI::App& app, Options& options) {
  CLI::App& command = AddCommand(app, "verify", "Check a model's outputs against expected ones", "model.strida case/");
  AddModel(command, options);
  command.add_option("CASE_DIR", options.case_folder, "Holds inputs.npz and expected.npz, or test_data_set_N folders")
      ->type_name("")
      ->required();
  AddEngineFlags(command, options);
  command.callback([&] { VerifyCommand(options); });
}

void AddCompare(CLI::App& app, Options& options) {
  CLI::App& command =
      AddCommand(app, "compare", "Find the first operator that differs from ONNX Runtime or another backend",
                 "model.strida --backend vulkan --against cpu");
  AddModel(command, options);
  command.add_option("--against", options.against, "onnxruntime (the default), or a backend, which runs unoptimised")
      ->type_name("NAME")
      ->check(CLI::IsMember({"onnxruntime", "cpu", "opencl", "vulkan", "reference"}).description(""));
  command.add_option("--source", options.source, "What that side runs in place of MODEL, such as its ONNX file")
      ->type_name("FILE")
      ->check(RefuseEmpty);
  AddPython(command, options);
  AddBackendFlags(command, options);
  AddInputFlags(command, options.inputs);
  command.callback([&] { CompareCommand(options); });
}

void AddBench(CLI::App& app, Options& options) {
  CLI::App& command = AddCommand(app, "bench", "Time models, on given or generated inputs",
                                 "model.strida --shape image=1x3x224x224 --threads 2 --profile");
  MeasureOptions& measure = options.measure;
  command.add_option("MODEL", options.models, "One or more .strida or ONNX files")->type_name("")->required();
  command.add_flag("--profile", measure.profile, "Also time each step, against the measured peak");
  command.add_flag("--json", options.json, "Print JSON");
  CLI::Option* seconds = command.add_option("--seconds", measure.seconds, "How long to time each model. Default: 1");
  seconds->type_name("S")->check(Within(0.001, 86400.0));
  command.add_option("--runs", measure.runs, "Time this many runs")
      ->type_name("N")
      ->check(Within(1, 100'000'000))
      ->excludes(seconds);
  command.add_option("--warmup", measure.warmup, "Untimed runs after the first. Default: 3")
      ->type_name("N")
      ->check(Within(0, 100'000'000));
  AddEngineFlags(command, options);
  AddInputFlags(command, options.inputs);
  command.callback([&] { BenchCommand(options); });
}

void AddInspect(CLI::App& app, Options& options) {
  CLI::App& command =
      AddCommand(app, "inspect", "Show a model's inputs, outputs, operators and weights", "model.strida --regions");
  AddModel(command, options);
  CLI::Option* regions =
      command.add_flag("--regions", options.regions,
                       "Run it, twice with --state, and show what each operator became and which copies remain");
  command
      .add_flag("--tensors", options.tensors, "Only list the file's operators, supported or not, with their tensors")
      ->excludes(regions);
  command.add_flag("--json", options.json, "Print JSON");
  AddEngineFlags(command, options);
  for (CLI::Option* flag : AddInputFlags(command, options.inputs)) flag->needs(regions);
  command.callback([&] { InspectCommand(options); });
}

void AddDevices(CLI::App& app, Options& options) {
  CLI::App& command = AddCommand(app, "devices", "List the CPU, and the devices of OpenCL and Vulkan", "--json");
  command.add_flag("--json", options.json, "Print JSON");
  command.callback([&] { DevicesCommand(options); });
}

int Report(int status, std::string_view message) {
  PrintError(message);
  return status;
}

int WrongUsage(const CLI::App& app, std::string message) {
  if (!app.get_subcommands().empty()) {
    return Report(kWrongUsage, Format("{}\nSee `strida {} --help`.", message, app.get_subcommands()[0]->get_name()));
  }
  if (!app.remaining().empty()) message = Format("'{}' is not a command", app.remaining()[0]);
  return Report(kWrongUsage, Format("{}\n\n{}", message, app.help()));
}

int Main(int argc, char** argv) {
  Options options;
  CLI::App app("Strida converts neural networks and runs them.", "strida");
  app.get_formatter()->column_width(32);
  app.set_version_flag("--version", "strida " + Version(), "Print the version and exit");
  app.require_subcommand(1);
  for (const auto add : {AddConvert, AddRun, AddVerify, AddCompare, AddBench, AddInspect, AddDevices})
    add(app, options);
  app.footer("`strida SUBCOMMAND --help` says more. The exit status is 0, 1 for a failure, or 2 for wrong usage.");
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    app.exit(request);
  } catch (const CLI::ParseError& error) {
    return WrongUsage(app, error.what());
  } catch (const UsageError& error) {
    return WrongUsage(app, error.what());
  }
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) Fail("cannot write the results: {}", std::strerror(errno));
  return 0;
}

}  // namespace
}  // namespace strida::cli

int main(int argc, char** argv) {
  namespace cli = strida::cli;
  try {
    return cli::Main(argc, argv);
  } catch (const std::bad_alloc&) {
    return cli::Report(cli::kFailure, "out of memory; check the sizes of the inputs");
  } catch (const std::exception& error) {
    return cli::Report(cli::kFailure, error.what());
  }
}
