// Lists what a library must keep to run some models. cmake/cut_down.cmake reads the list.
#include <algorithm>
#include <set>

#include "base/json.h"
#include "commands/commands.h"
#include "data/model_files.h"
#include "data/output_file.h"
#include "session/generated_inputs.h"
#include "session/load.h"
#include "session/sessions.h"

namespace strida::cli {
namespace {

// A step does not tell what is fused into it. These only move, add, multiply and clamp; any other may need more.
constexpr std::string_view kPlainOperators[] = {"Add",
                                                "AveragePool",
                                                "Clip",
                                                "Concat",
                                                "Conv",
                                                "ConvTranspose",
                                                "DepthToSpace",
                                                "Div",
                                                "Flatten",
                                                "Gemm",
                                                "GlobalAveragePool",
                                                "GlobalMaxPool",
                                                "HardSigmoid",
                                                "HardSwish",
                                                "Identity",
                                                "LeakyRelu",
                                                "MatMul",
                                                "MaxPool",
                                                "Mul",
                                                "PRelu",
                                                "Pad",
                                                "ReduceMean",
                                                "Relu",
                                                "Reshape",
                                                "Resize",
                                                "Slice",
                                                "Softmax",
                                                "SpaceToDepth",
                                                "Split",
                                                "Squeeze",
                                                "Sub",
                                                "Transpose",
                                                "Unsqueeze"};
// These compute on other types than their step's output may show.
constexpr std::string_view kTypedOperators[] = {"And", "Cast", "CastLike", "Not", "Or", "ReduceProd", "Where", "Xor"};

constexpr const char* kAllKernels[] = {
    "attention", "coded",   "integer", "convolution", "depthwise3", "depthwise_other", "gather",
    "host",      "math",    "matmul",  "norm",        "pool",       "reduce",          "resample",
    "scatter",   "softmax", "sort",    "typed",       "winograd"};

struct Needs {
  std::set<std::string> operators;
  std::set<std::string> kernels;

  void AddOperators(const Model& model) {
    const Json summary = Json::parse(model.SummaryJson());
    for (const auto& entry : summary.at("operators").items()) {
      operators.insert(entry.key());
      if (std::ranges::count(kPlainOperators, entry.key()) == 0) kernels.insert({"math", "host"});
      // Without it, a table would be decoded whole.
      if (entry.key() == "DequantizeLinear" || entry.key() == "Cast") kernels.insert("coded");
      if (std::ranges::count(kTypedOperators, entry.key()) > 0) kernels.insert("typed");
    }
    for (const Port* port : model.inputs()) {
      if (port->dtype != STRIDA_FLOAT32) kernels.insert("typed");
    }
  }

  void AddStep(const Json& step) {
    const std::string primitive = Text(step, "primitive");
    if (primitive == "host" || Text(step, "backend") != "cpu") return;
    kernels.insert(primitive);
    if (!Text(step, "output").starts_with("float32")) kernels.insert("typed");
    const std::string kernel = Text(step, "kernel").substr(0, Text(step, "kernel").find(','));
    for (const char* kind : {"coded", "integer"}) {
      if (kernel.find(kind) != std::string::npos) kernels.insert(kind);
    }
    if (kernel.find("winograd") != std::string::npos) kernels.insert("winograd");
    if (kernel.find("depthwise") != std::string::npos)
      kernels.insert(kernel.ends_with('3') ? "depthwise3" : "depthwise_other");
    // At other shapes, these may stay in pieces.
    if (primitive == "attention") kernels.insert({"matmul", "softmax"});
    if (primitive == "norm") kernels.insert("reduce");
  }
};

// Only a run shows which kernels the operators become.
void Add(const std::string& path, Options options, Needs& needs) {
  Progress progress("starting");
  const Model model = ImportModel(path, {}, progress);
  if (options.models.size() > 1) DropOtherInputs(model, options.shapes, options.inputs);
  RefuseToOverwriteInputs(model, options.inputs, {}, options.output);
  needs.AddOperators(model);
  if (Json::parse(model.SummaryJson()).at("operators").contains("Custom")) {
    PrintError(
        Format("{} has a custom operator, so it cannot be run here, and every kernel is kept; list the models of its "
               "compositions too",
               path));
    return needs.kernels.insert(std::begin(kAllKernels), std::end(kAllKernels));
  }
  CheckShapes(model, options.shapes);
  Values inputs = ReadInputs(model, options.inputs, options.shapes, {});
  const Generated generated = GenerateInputs(model, options.shapes, {}, OpenSizes::kAssume, inputs);
  progress.Update(Format("running {}", path));
  const Json plans = Json::parse(WithGenerated(generated, [&] { return RunOnce(model, inputs, options).PlansJson(); }));
  for (const Json& plan : plans.at("plans")) {
    for (const Json& step : plan.at("steps")) needs.AddStep(step);
  }
}

}  // namespace

void NeedsCommand(const Options& options) {
  Needs needs;
  for (const std::string& path : options.models) {
    RefuseToOverwriteModel(path, options.output);
    About(path, [&] { Add(path, options, needs); });
  }
  std::string text = "# For cmake -DSTRIDA_KEEP=FILE. Lists may be joined.";
  for (const std::string& name : needs.operators) text += "\noperator " + name;
  for (const std::string& name : needs.kernels) text += "\nkernel " + name;
  if (options.output.empty()) return PrintLines(text);
  About(options.output, [&] { WriteFile(options.output, {text, "\n"}); });
}

}  // namespace strida::cli
