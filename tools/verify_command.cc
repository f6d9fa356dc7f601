#include <utility>

#include "agreement.h"
#include "cases.h"
#include "commands.h"
#include "load.h"

namespace strida::cli {
namespace {

using Verdicts = std::vector<std::pair<std::string, Verdict>>;

Verdicts CheckCase(const std::string& folder, const Model& model, Session& session, const Shapes& shapes) {
  const Progress progress(Format("verifying {}", folder));
  const Case test = ReadCase(folder, model);
  About(folder, [&] {
    BindInputs(session, model, test.inputs, shapes);
    session.Run();
  });
  Verdicts verdicts;
  for (const Port* port : model.outputs()) {
    const auto expected = test.expected.find(port->name);
    verdicts.emplace_back(port->name, expected == test.expected.end()
                                          ? Verdict{false, "the case has no expected value for this output"}
                                          : Compare(session.output(port->name), expected->second));
  }
  for (const auto& entry : test.expected) {
    if (FindPort(model.outputs(), entry.first) == nullptr) {
      verdicts.emplace_back(entry.first, Verdict{false, "it is expected, but the model has no such output"});
    }
  }
  return verdicts;
}

}  // namespace

void VerifyCommand(const Options& options) {
  std::optional<Progress> progress("starting");
  const Model model = LoadModel(options.models[0], options.shapes, *progress);
  Session session(model, options.session);
  progress.reset();

  int checked = 0;
  int failed = 0;
  for (const std::string& folder : FindCases(options.case_folder)) {
    std::vector<Row> rows;
    for (const auto& [name, verdict] : CheckCase(folder, model, session, options.shapes)) {
      rows.push_back({verdict.agrees ? "ok" : "FAIL", name, verdict.detail});
      ++checked;
      failed += verdict.agrees ? 0 : 1;
    }
    PrintLine(folder);
    PrintTable("lll", std::move(rows));
  }
  if (failed > 0) Fail("{} of {} did not agree", failed, Counted(checked, "output"));
  Print("Passed: {} of {} agreed", checked, Counted(checked, "output"));
}

}  // namespace strida::cli
