#include <utility>

#include "commands.h"
#include "load.h"
#include "plans_view.h"

namespace strida::cli {
namespace {

// An open size is its name, or null.
Json ShapeToJson(const Port& port) {
  if (port.rank < 0) return nullptr;
  Json shape = Json::array();
  for (int axis = 0; axis < port.rank; ++axis) {
    const char* name = port.axis_names[axis];
    shape.push_back(port.shape[axis] >= 0 ? Json(port.shape[axis]) : *name != '\0' ? Json(name) : Json());
  }
  return shape;
}

Json PortsToJson(Ports ports) {
  Json list = Json::array();
  for (const Port* port : ports) {
    list.push_back({{"name", port->name},
                    {"kind", port->kind == STRIDA_SEQUENCE ? "sequence" : "tensor"},
                    {"dtype", strida_dtype_name(port->dtype)},
                    {"shape", ShapeToJson(*port)}});
    if (port->has_default != 0) list.back()["has_default"] = true;
  }
  return list;
}

// Plans exist only once the model has run.
Json RunOnce(const Model& model, const Options& options) {
  Session session(model, options.session);
  Values inputs = ReadInputs(model, options.inputs, options.shapes);
  const Generated generated = GenerateInputs(model, options.shapes, OpenSizes::kAssume, inputs);
  BindInputs(session, model, inputs, options.shapes);
  WithGenerated(generated, [&] { session.Run(); });
  return {{"generated_inputs", generated.inputs},
          {"assumed_sizes", generated.assumed},
          {"stats", Json::parse(session.StatsJson())},
          {"plans", Json::parse(session.PlansJson()).at("plans")}};
}

void PrintPorts(std::string_view title, Ports ports) {
  std::vector<Row> rows;
  for (const Port* port : ports) {
    rows.push_back({port->name, port->description, port->has_default != 0 ? "(has a default)" : ""});
  }
  PrintHeading("{}", title);
  PrintTable("lll", std::move(rows));
}

void PrintOperatorCounts(const Json& counts) {
  std::multimap<int64_t, std::string, std::greater<>> commonest_first;
  for (const auto& entry : counts.items()) commonest_first.emplace(entry.value(), entry.key());
  std::vector<Row> rows;
  int64_t total = 0;
  for (const auto& [count, type] : commonest_first) {
    rows.push_back({std::to_string(count), type});
    total += count;
  }
  PrintHeading("Operators: {}", total);
  PrintTable("rl", std::move(rows));
}

void PrintRun(const Json& report) {
  const std::vector<std::string> generated = report.at("generated_inputs");
  const std::vector<std::string> assumed = report.at("assumed_sizes");
  PrintHeading("Ran once, on {}",
               generated.empty() ? "the given inputs" : "generated inputs: " + Abridge(generated, 3));
  if (!assumed.empty()) Print("Assumed {}; --shape chooses other sizes", Join(assumed));
  PrintPlans(report.at("plans"));
  const Json& stats = report.at("stats");
  PrintHeading("In all: {}, {} copied", Counted(stats.at("dispatches"), "step"), FormatBytes(stats.at("bytes_copied")));
}

}  // namespace

void InspectCommand(const Options& options) {
  const std::string& path = options.models[0];
  std::optional<Progress> progress("starting");
  const Model model = LoadModel(path, options.shapes, *progress);
  Json report = {{"model", path}, {"inputs", PortsToJson(model.inputs())}, {"outputs", PortsToJson(model.outputs())}};
  report.update(Json::parse(model.SummaryJson()));
  if (options.regions) {
    progress->Update(Format("running {}", path));
    report.update(RunOnce(model, options));
  }
  progress.reset();

  if (options.json) return PrintJson(report);
  PrintLine(path);
  PrintPorts("Inputs", model.inputs());
  PrintPorts("Outputs", model.outputs());
  PrintOperatorCounts(report.at("operators"));
  PrintHeading("Weights: {}", FormatBytes(report.at("weight_bytes")));
  if (options.regions) PrintRun(report);
}

}  // namespace strida::cli
