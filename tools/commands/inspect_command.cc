#include <utility>

#include "commands/commands.h"
#include "commands/plans_view.h"
#include "compare/operator_list.h"
#include "session/generated_inputs.h"
#include "session/load.h"
#include "session/sessions.h"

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
    if (port->is_optional != 0) list.back()["is_optional"] = true;
  }
  return list;
}

// Plans exist only once the model has run.
Json RunForPlans(const Model& model, const Options& options) {
  Session session = OpenSession(model, options);
  const Links links = options.session.state;
  Values inputs = ReadInputs(model, options.inputs, options.shapes, links);
  const Generated generated = GenerateInputs(model, options.shapes, links, OpenSizes::kAssume, inputs);
  BindInputs(session, model, inputs, options.shapes, links);
  WithGenerated(generated, [&] {
    session.Run();
    if (!links.empty()) session.Run();  // The first one copied the state in, which a stream does only once.
  });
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

void PrintRun(const Json& report, bool has_state) {
  const std::vector<std::string> generated = report.at("generated_inputs");
  const std::vector<std::string> assumed = report.at("assumed_sizes");
  PrintHeading("{}, on {}", has_state ? "Ran twice, continuing the state" : "Ran once",
               generated.empty() ? "the given inputs" : "generated inputs: " + Abridge(generated, 3));
  if (!assumed.empty()) Print("Assumed {}; --shape chooses other sizes", Join(assumed));
  const Json& stats = report.at("stats");
  if (!stats.at("device").is_null()) Print("The device is {}", stats.at("device").get<std::string>());
  PrintPlans(report.at("plans"));
  PrintHeading("{}: {}, {} copied", has_state ? "In the second run" : "In all", Counted(stats.at("dispatches"), "step"),
               FormatBytes(stats.at("bytes_copied")));
}

void PrintTensors(const std::string& path, const std::string& signature, bool json) {
  if (json) return PrintJson(Json::parse(FileOperatorsJson(path, signature)));
  for (const Operator& op : ListOperators(path, signature))
    Print("{} = {}({})", Join(op.outputs), op.type, Join(op.inputs));
}

}  // namespace

void InspectCommand(const Options& options) {
  const std::string& path = options.models[0];
  if (options.tensors) return PrintTensors(path, options.signature, options.json);
  std::optional<Progress> progress("starting");
  const Model model = LoadModel(path, options, *progress);
  Json report = {{"model", path}, {"inputs", PortsToJson(model.inputs())}, {"outputs", PortsToJson(model.outputs())}};
  report.update(Json::parse(model.SummaryJson()));
  const auto print = [&] {
    progress.reset();
    if (options.json) return PrintJson(report);
    PrintLine(path);
    PrintPorts("Inputs", model.inputs());
    PrintPorts("Outputs", model.outputs());
    PrintOperatorCounts(report.at("operators"));
    PrintHeading("Weights: {}", FormatBytes(report.at("weight_bytes")));
    if (report.contains("plans")) PrintRun(report, !options.session.state.empty());
  };
  try {
    if (options.regions) {
      progress->Update(Format("running {}", path));
      report.update(RunForPlans(model, options));
    } else if (!options.session.state.empty()) {
      OpenSession(model, options);  // It checks the links.
    }
  } catch (const std::runtime_error&) {
    print();  // The inputs that it lists are what the user needs to try again.
    throw;
  }
  print();
}

}  // namespace strida::cli
