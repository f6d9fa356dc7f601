#include "comparison.h"

#include <algorithm>
#include <utility>

#include "fallbacks.h"
#include "first_difference.h"
#include "json.h"
#include "load.h"
#include "strida/convert.hpp"

namespace strida::cli {
namespace {

const char* Mark(const Verdict& verdict) { return verdict.agrees ? "ok" : "FAIL"; }

template <typename Verdicts>
Names NamesOf(const Verdicts& verdicts) {
  Names names;
  for (const auto& entry : verdicts) names.insert(entry.first);
  return names;
}

// The other operators whose work is done in the same steps.
std::vector<std::string> FusedWith(const std::string& name, Session& session) {
  Names others;
  const Json report = Json::parse(session.PlansJson());
  for (const Json& plan : report.at("plans")) {
    for (const Json& step : plan.at("steps")) {
      const Names operators = step.at("operators");
      if (operators.contains(name)) others.insert(operators.begin(), operators.end());
    }
  }
  others.erase(name);
  return {others.begin(), others.end()};
}

class Comparison {
 public:
  Comparison(const std::string& path, const std::string& source, Peer& peer, const Values& inputs)
      : path_(path), source_(source), peer_(peer), inputs_(inputs) {}

  // Of a session that has run.
  VerdictsByName Check(const Model& model, const Session& session) const {
    Wanted wanted;
    for (const Port* port : model.outputs()) {
      const Value value = session.output(port->name);
      wanted[port->name] = value.size() > 0 ? value.tensor().dtype() : STRIDA_UNKNOWN_DTYPE;
    }
    const CaseValues expected = peer_.Run(source_, inputs_, wanted);
    VerdictsByName verdicts;
    for (const auto& entry : wanted)
      verdicts[entry.first] = CheckOutput(session.output(entry.first), entry.first, expected);
    return verdicts;
  }

  void PrintFirstDifference(const Names& outputs, const Options& options) const {
    const std::vector<Operator> operators = ListOperators(path_);
    Search search = {.operators = operators, .outputs = outputs};
    for (const Operator& op : ListOperators(source_)) search.comparable.insert(op.outputs.begin(), op.outputs.end());
    std::optional<Progress> progress("looking for the first operator that differs");
    search.compare = [&](const Names& tensors) {
      const Model part = CutAt(tensors);
      return Check(part, RunOnce(part, inputs_, options));
    };
    const std::optional<Difference> found = FindFirstDifference(search);
    if (!found) {
      progress.reset();
      return PrintHeading("No operator differs: the outputs that do are constants, or change from run to run.");
    }
    const Operator& op = operators[found->index];
    const std::string advice = Diagnose(op, NamesOf(found->after), options);
    progress.reset();
    PrintHeading("The first operator that differs is {} '{}', number {} of {}:", op.type, op.name, found->index + 1,
                 operators.size());
    std::vector<Row> rows;
    for (const auto& [name, verdict] : found->before) {
      if (std::ranges::count(op.inputs, name) > 0) rows.push_back({Mark(verdict), "input", name, verdict.detail});
    }
    for (const auto& [name, verdict] : found->after) {
      if (std::ranges::count(op.outputs, name) > 0) rows.push_back({Mark(verdict), "output", name, verdict.detail});
    }
    PrintTable("llll", std::move(rows));
    PrintLine(advice);
  }

 private:
  Model CutAt(const Names& outputs) const { return Import(path_, {.outputs = {outputs.begin(), outputs.end()}}); }

  // Whether the operator is wrong by itself. With its inputs among the outputs, conversion cannot fold it into another.
  std::string Diagnose(const Operator& op, Names tensors, const Options& options) const {
    Session usual = RunOnce(CutAt(tensors), inputs_, options);
    const std::vector<std::string> fused = FusedWith(op.name, usual);
    for (const Operator& other : ListOperators(source_)) {
      for (const std::string& name : other.outputs) {
        if (std::ranges::count(op.inputs, name) > 0) tensors.insert(name);
      }
    }
    Options plain = options;
    plain.session.optimize = false;
    const Model part = CutAt(tensors);
    if (!AllAgree(Check(part, RunOnce(part, inputs_, plain)))) return "It also differs when it runs by itself.";
    return Format("It agrees when it runs by itself, so the difference needs optimisation.{}",
                  fused.empty() ? "" : Format(" It is fused with: {}", Abridge(fused, 10)));
  }

  const std::string& path_;
  const std::string& source_;
  Peer& peer_;
  const Values& inputs_;
};

}  // namespace

void CompareWithPeer(const std::string& path, const std::string& source, Peer& peer, const Options& options) {
  std::optional<Progress> progress("starting");
  const Model model = LoadModel(path, options.shapes, *progress);
  if (model.outputs().empty()) Fail("{}: it has no outputs, so there is nothing to compare", path);
  Values inputs = ReadInputs(model, options.inputs, options.shapes, {});
  const Generated generated = GenerateInputs(model, options.shapes, {}, OpenSizes::kAssume, inputs, Integers::kVaried);
  const Comparison comparison(path, source, peer, inputs);
  progress->Update(Format("comparing with {}", peer.Name()));
  Fallbacks fallbacks;
  const VerdictsByName verdicts = WithGenerated(generated, [&] {
    Session session = RunOnce(model, inputs, options);
    fallbacks.Note(session.StatsJson());
    return comparison.Check(model, session);
  });
  progress.reset();

  fallbacks.Warn(path);
  Print("{} on {}, against {} on {}", path, options.session.backend, source, peer.Name());
  if (!generated.inputs.empty()) Print("Generated inputs: {}", Abridge(generated.inputs, 3));
  if (!generated.assumed.empty()) Print("Assumed {}", Abridge(generated.assumed, 6));
  std::vector<Row> rows;
  int failed = 0;
  for (const Port* port : model.outputs()) {
    const Verdict& verdict = verdicts.at(port->name);
    rows.push_back({Mark(verdict), port->name, verdict.detail});
    failed += verdict.agrees ? 0 : 1;
  }
  PrintTable("lll", std::move(rows));
  const std::string outputs = Counted(std::ssize(verdicts), "output");
  if (failed == 0) return Print("Passed: {} of {} agreed", verdicts.size(), outputs);
  const std::string failure = Format("{} of {} did not agree", failed, outputs);
  About(Format("{}, and the search for the cause failed", failure),
        [&] { comparison.PrintFirstDifference(NamesOf(verdicts), options); });
  Fail("{}", failure);
}

}  // namespace strida::cli
