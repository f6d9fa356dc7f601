// The subcommands of `strida`, and their flags.
#include <charconv>

#include "commands/arguments.h"
#include "commands/commands.h"
#include "commands/flags.h"
#include "commands/program.h"
#include "session/load.h"

namespace strida::cli {
namespace {

CLI::App& AddCommand(CLI::App& app, const char* name, const char* purpose, const char* example) {
  return *app.add_subcommand(name, purpose)->footer(Format("Example:\n  strida {} {}", name, example));
}

void AddModel(CLI::App& command, Options& options, const char* name = "MODEL") {
  const auto store = [&](const std::string& path) { options.models = {path}; };
  command
      .add_option_function<std::string>(name, store,
                                        "A .strida, ONNX, TFLite or GraphDef file, or a SavedModel's folder")
      ->required()
      ->type_name("");
  command.add_option("--signature", options.signature, "Which of a SavedModel or TFLite file, if it has several")
      ->type_name("KEY")
      ->check(RefuseEmpty);
}

CLI::Option* AddPython(CLI::App& command, Options& options) {
  return command.add_option("--python", options.python, "A Python that has the source's framework, if none is found")
      ->type_name("PATH")
      ->check(RefuseEmpty);
}

void AddCompression(CLI::App& command, Options& options) {
  const char* const group = "Compression";
  CLI::Option* weights = command.add_option("--weights", options.weights, "Store weights as fp16, int8 or int4")
                             ->type_name("TYPE")
                             ->check(CLI::IsMember({"fp16", "int8", "int4"}).description(""))
                             ->group(group);
  const auto block = [&](const std::string& text) {
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), options.block_size);
    if (text == "channel") {
      options.block_size = -1;
    } else if (error != std::errc() || end != text.data() + text.size() || options.block_size < 8 ||
               options.block_size % 8 != 0) {
      throw UsageError(Format("--block-size is '{}'; give a multiple of 8, such as 32, or channel", text));
    }
  };
  command
      .add_option_function<std::string>("--block-size", block,
                                        "The weights that share a scale. Default: 32 for int4, else channel")
      ->type_name("N|channel")
      ->needs(weights)
      ->group(group);
  CLI::Option* calibrate = command
                               .add_option("--calibrate", options.calibration_folder,
                                           "Quantise activations too, from a folder of sample inputs")
                               ->type_name("DIR")
                               ->check(RefuseEmpty)
                               ->group(group);
  command.add_option("--keep-float", options.keep_float, "Leave the N calibrated layers that lose most in float32")
      ->type_name("N")
      ->check(Within(0, 1'000'000))
      ->needs(calibrate)
      ->group(group);
  command.add_flag("--json", options.json, "Print the errors of all layers as JSON")
      ->excludes("--verify")
      ->group(group);
}

void AddConvert(CLI::App& app, Options& options) {
  CLI::App& command = AddCommand(app, "convert", "Convert a model to a .strida file", "model.onnx -o model.strida");
  AddModel(command, options, "SOURCE");
  command.add_option("-o,--output", options.output, "The file to write")
      ->type_name("OUT.strida")
      ->check(RefuseEmpty)
      ->required();
  AddShapes(command, options, "Fix the shape of an input");
  AddMemoryLimit(command, options.session);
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
  CLI::Option* verify = command.add_flag(
      "--verify", options.verify, "Compare the new file with the source's framework, on given or generated inputs");
  verify->excludes("--custom");
  AddPython(command, options)->needs(verify);
  AddThreads(command, options.session)->needs(verify);
  const std::vector<CLI::Option*> inputs = AddInputFlags(command, options.inputs);
  AddCompression(command, options);
  command.callback([&, inputs] {
    const bool compresses = !options.weights.empty() || !options.calibration_folder.empty();
    for (const CLI::Option* flag : inputs) {
      const bool names_a_file = flag->get_name().starts_with("--input");
      if (flag->count() == 0 || options.verify || (options.calibration_folder.empty() ? compresses : !names_a_file))
        continue;
      if (compresses) {
        throw UsageError(
            Format("--calibrate takes its samples from the folder, so {} requires --verify; to try other inputs, "
                   "use `strida verify` on the result",
                   flag->get_name()));
      }
      throw UsageError(Format("{} requires --verify or --weights", flag->get_name()));
    }
    if (options.json && !compresses) throw UsageError("--json requires --weights or --calibrate");
    ConvertCommand(options);
  });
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
  AddMaxError(command, options);
  command.callback([&] { VerifyCommand(options); });
}

void AddCompare(CLI::App& app, Options& options) {
  CLI::App& command =
      AddCommand(app, "compare", "Find the first operator that differs from the source's framework or a backend",
                 "model.strida --backend vulkan --against cpu");
  AddModel(command, options);
  command
      .add_option("--against", options.against, "A backend, which runs unoptimised. By default the source's framework")
      ->type_name("NAME")
      ->check(CLI::IsMember({"onnxruntime", "cpu", "opencl", "vulkan", "reference"}).description(""));
  command.add_option("--source", options.source, "What that side runs in place of MODEL, such as its ONNX file")
      ->type_name("FILE")
      ->check(RefuseEmpty);
  AddPython(command, options);
  AddBackendFlags(command, options);
  AddInputFlags(command, options.inputs);
  AddMaxError(command, options);
  command.callback([&] { CompareCommand(options); });
}

void AddBench(CLI::App& app, Options& options) {
  AddBenchFlags(
      AddCommand(app, "bench", "Time models, on given or generated inputs",
                 "model.strida --shape image=1x3x224x224 --backend cpu,vulkan --threads 1,2 --html report.html"),
      options, [](const std::string& path, const Options& given, Progress& progress) {
        return ImportModel(path, ImportOptionsOf(given), progress);
      });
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

void AddNeeds(CLI::App& app, Options& options) {
  CLI::App& command = AddCommand(app, "needs", "List the operators and kernels that a cut-down library must keep",
                                 "detector.strida classifier.strida -o keep.txt");
  command.add_option("MODEL", options.models, "One or more models, in any format that convert reads")
      ->type_name("")
      ->required();
  command.add_option("-o,--output", options.output, "The file to write, in place of printing")
      ->type_name("FILE")
      ->check(RefuseEmpty);
  AddShapes(command, options, "The shape of an input, where a model leaves it open");
  AddInputFlags(command, options.inputs);
  command.callback([&] { NeedsCommand(options); });
}

void AddDevices(CLI::App& app, Options& options) {
  CLI::App& command = AddCommand(app, "devices", "List the CPU, and the devices of OpenCL and Vulkan", "--json");
  command.add_flag("--json", options.json, "Print JSON");
  command.callback([&] { DevicesCommand(options); });
}

void AddCommands(CLI::App& app, Options& options) {
  app.description("Strida converts neural networks and runs them.");
  app.require_subcommand(1);
  for (const auto add : {AddConvert, AddRun, AddVerify, AddCompare, AddBench, AddInspect, AddNeeds, AddDevices})
    add(app, options);
  app.footer("`strida SUBCOMMAND --help` says more. The exit status is 0, 1 for a failure, or 2 for wrong usage.");
}

}  // namespace
}  // namespace strida::cli

int main(int argc, char** argv) { return strida::cli::RunCommandLine("strida", strida::cli::AddCommands, argc, argv); }
