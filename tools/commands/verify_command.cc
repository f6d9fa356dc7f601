#include <utility>

#include "commands/commands.h"
#include "session/agreement.h"
#include "session/cases.h"
#include "session/fallbacks.h"
#include "session/load.h"
#include "session/sessions.h"

namespace strida::cli {
namespace {

using Verdicts = std::vector<std::pair<std::string, Verdict>>;

Verdicts CheckCase(const std::string& folder, const Model& model, Session& session, const Options& options) {
  const Progress progress(Format("verifying {}", folder));
  const Links links = options.session.state;
  const Case test = ReadCase(folder, model, links);
  About(folder, [&] {
    BindInputs(session, model, test.inputs.present, options.shapes, links);
    for (const std::string& name : test.inputs.absent) session.SetAbsentInput(name);
    session.Run();
  });
  const double tolerance = ToleranceFor(options.max_error, session.StatsJson());
  Verdicts verdicts;
  for (const Port* port : model.outputs()) {
    const std::string name = port->name;
    const StateLink* link = LinkFrom(links, name);
    if (link == nullptr) {
      verdicts.emplace_back(name, CheckOutput(session.output(name), name, test.expected, tolerance));
    } else if (test.expected.present.contains(name) || test.expected.absent.contains(name)) {
      verdicts.emplace_back(name, CheckOutput(session.CopyState(link->input), name, test.expected, tolerance));
    }
  }
  for (const auto& entry : test.expected.present) {
    if (FindPort(model.outputs(), entry.first) == nullptr) {
      verdicts.emplace_back(entry.first, Verdict{false, "it is expected, but the model has no such output"});
    }
  }
  return verdicts;
}

}  // namespace

void VerifyCommand(const Options& options) {
  std::optional<Progress> progress("starting");
  const Model model = LoadModel(options.models[0], options, *progress);
  RefuseToOverwriteCases(options.case_folder, options.session.cache_path, "--cache");
  Session session = OpenSession(model, options);
  progress.reset();

  int checked = 0;
  int failed = 0;
  Fallbacks fallbacks;
  for (const std::string& folder : FindCases(options.case_folder)) {
    std::vector<Row> rows;
    for (const auto& [name, verdict] : CheckCase(folder, model, session, options)) {
      rows.push_back({verdict.agrees ? "ok" : "FAIL", name, verdict.detail});
      ++checked;
      failed += verdict.agrees ? 0 : 1;
    }
    fallbacks.Note(session.StatsJson());
    PrintLine(folder);
    PrintTable("lll", std::move(rows));
  }
  fallbacks.Warn(options.models[0], options.session.precision);
  if (failed > 0) Fail("{} of {} did not agree", failed, Counted(checked, "output"));
  Print("Passed: {} of {} agreed", checked, Counted(checked, "output"));
}

}  // namespace strida::cli
