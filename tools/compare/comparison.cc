#include "compare/comparison.h"

#include <algorithm>
#include <utility>

#include "base/json.h"
#include "compare/first_difference.h"
#include "session/fallbacks.h"
#include "session/generated_inputs.h"
#include "session/load.h"
#include "session/sessions.h"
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

bool DrawsRandomNumbers(const Operator& op) {
  return op.type.starts_with("Random") || op.type.starts_with("RANDOM") ||
         Names{"Bernoulli", "Multinomial", "MULTINOMIAL"}.contains(op.type);
}

// TensorFlow and LiteRT cannot hand out a variable or a list.
bool MayYieldHandles(const Operator& op) {
  const bool is_list =
      op.type.starts_with("TensorArray") ? op.type.ends_with("V3") : op.type.find("TensorList") != std::string::npos;
  return is_list || op.type.ends_with("While") ||
         Names{"VarHandleOp", "VAR_HANDLE", "WHILE", "Enter", "Exit", "Switch"}.contains(op.type);
}

bool MultipliesBytes(const Operator& op) { return op.type.ends_with("Integer") || op.type.starts_with("QLinear"); }

// Only the source has signatures.
Options OptionsFor(const std::string& path, const std::string& source, Options options) {
  if (path != source) options.signature.clear();
  return options;
}

class Comparison {
 public:
  Comparison(const std::string& path, const std::string& source, Peer& peer, const Values& inputs,
             const Options& options, double tolerance)
      : path_(path), source_(source), options_(options), peer_(peer), inputs_(inputs), tolerance_(tolerance) {}

  // Of a session that has run.
  VerdictsByName Check(const Model& model, const Session& session) const {
    return Judge(model, session, AskPeer(model, session));
  }

  void PrintFirstDifference(const Names& outputs, const Options& options) const {
    const std::vector<Operator> operators = ListOperators(path_, OptionsFor(path_, source_, options_).signature);
    Search search = {.operators = operators, .outputs = outputs};
    bool warned = false;
    for (const Operator& op : ListOperators(source_, options_.signature)) {
      if (!MayYieldHandles(op)) search.comparable.insert(op.outputs.begin(), op.outputs.end());
      if (!DrawsRandomNumbers(op) || std::exchange(warned, true)) continue;
      PrintHeading("{} '{}' draws random numbers, so all that follows it may differ. Cut it off with --from.", op.type,
                   op.name);
    }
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
  VerdictsByName Judge(const Model& model, const Session& session, const CaseValues& expected) const {
    VerdictsByName verdicts;
    for (const Port* port : model.outputs()) {
      verdicts[port->name] = CheckOutput(session.output(port->name), port->name, expected, tolerance_);
    }
    return verdicts;
  }

  Model CutAt(const Names& outputs) const {
    ImportOptions cut = ImportOptionsOf(OptionsFor(path_, source_, options_));
    cut.outputs.assign(outputs.begin(), outputs.end());
    return Import(path_, cut);
  }

  CaseValues AskPeer(const Model& model, const Session& session) const {
    Wanted wanted;
    for (const Port* port : model.outputs()) {
      const Value value = session.output(port->name);
      wanted[port->name] = value.size() > 0 ? value.tensor().dtype() : STRIDA_UNKNOWN_DTYPE;
    }
    return peer_.Run(source_, inputs_, wanted);
  }

  // Those of an operator's inputs that the source computes.
  Names ComputedInputs(const Operator& op) const {
    Names names;
    for (const Operator& other : ListOperators(source_, options_.signature)) {
      for (const std::string& name : other.outputs) {
        if (std::ranges::count(op.inputs, name) > 0) names.insert(name);
      }
    }
    return names;
  }

  // Whether the operator agrees when it reads the peer's values of its inputs. `ours` tells which are tensors.
  bool AgreesOnSameInputs(const Operator& op, const Session& ours, const CaseValues& theirs,
                          const Options& options) const {
    ImportOptions cut = ImportOptionsOf(OptionsFor(path_, source_, options_));
    Values inputs = inputs_;
    for (const std::string& name : ComputedInputs(op)) {
      const auto found = theirs.present.find(name);
      if (found == theirs.present.end() || ours.output(name).is_sequence()) return false;
      cut.inputs.push_back({name, found->second.at(0).dtype});
      inputs[name] = found->second;
    }
    for (const std::string& name : op.outputs) {
      if (theirs.present.contains(name)) cut.outputs.push_back(name);
    }
    if (cut.inputs.empty() || cut.outputs.empty()) return false;
    const Model alone = Import(path_, cut);
    return AllAgree(Judge(alone, RunOnce(alone, inputs, options), theirs));
  }

  // With its inputs among the outputs, conversion cannot fold the operator into another.
  std::string Diagnose(const Operator& op, Names tensors, const Options& options) const {
    const Model usual_part = CutAt(tensors);
    Session usual = RunOnce(usual_part, inputs_, options);
    tensors.merge(ComputedInputs(op));
    Options plain_options = options;
    plain_options.session.optimize = false;
    const Model plain_part = CutAt(tensors);
    const Session plain = RunOnce(plain_part, inputs_, plain_options);
    const CaseValues theirs = AskPeer(plain_part, plain);

    if (AllAgree(Judge(usual_part, usual, theirs))) {
      return Format(
          "It agrees once its inputs are outputs too, which changes the result of {}. That can skip the "
          "rounding of a float16 tensor that nothing else reads.",
          peer_.Name());
    }
    if (AllAgree(Judge(plain_part, plain, theirs))) {
      const std::vector<std::string> fused = FusedWith(op.name, usual);
      return Format("It agrees when it runs by itself, so the difference needs optimisation.{}",
                    fused.empty() ? "" : Format(" It is fused with: {}", Abridge(fused, 10)));
    }
    if (AgreesOnSameInputs(op, plain, theirs, plain_options)) {
      return "It agrees when both sides give it the same inputs, so it only magnifies the rounding of earlier "
             "operators.";
    }
    const bool may_saturate = MultipliesBytes(op) && peer_.Name().starts_with("ONNX Runtime");
    return Format(
        "It also differs when it runs by itself.{}",
        may_saturate
            ? " On x86 without VNNI, ONNX Runtime saturates sums of uint8 by int8 products; quantise with reduce_range."
            : "");
  }

  const std::string& path_;
  const std::string& source_;
  const Options& options_;
  Peer& peer_;
  const Values& inputs_;
  double tolerance_;
};

}  // namespace

void CompareWithPeer(const std::string& path, const std::string& source, Peer& peer, const Options& options) {
  std::optional<Progress> progress("starting");
  const Model model = LoadModel(path, OptionsFor(path, source, options), *progress);
  if (model.outputs().empty()) Fail("{}: it has no outputs, so there is nothing to compare", path);
  Values inputs = ReadInputs(model, options.inputs, options.shapes, {});
  const Generated generated = GenerateInputs(model, options.shapes, {}, OpenSizes::kAssume, inputs, Integers::kVaried);
  double tolerance = 0;
  progress->Update(Format("comparing with {}", peer.Name()));
  Fallbacks fallbacks;
  const VerdictsByName verdicts = WithGenerated(generated, [&] {
    Session session = RunOnce(model, inputs, options);
    fallbacks.Note(session.StatsJson());
    tolerance = ToleranceFor(options.max_error, session.StatsJson());
    return Comparison(path, source, peer, inputs, options, tolerance).Check(model, session);
  });
  progress.reset();

  fallbacks.Warn(path, options.session.precision);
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
  if (std::ranges::all_of(verdicts, [](const auto& entry) { return entry.second.is_vacuous; })) {
    Fail("no value is finite, so nothing was compared; give real inputs with --inputs");
  }
  if (failed == 0) return Print("Passed: {} of {} agreed", verdicts.size(), outputs);
  const std::string failure = Format("{} of {} did not agree", failed, outputs);
  if (peer.HasChannelsLast() && Json::parse(model.SummaryJson()).at("operators").contains("DequantizeLinear")) {
    PrintHeading("The model is quantised, and {} rounds otherwise, so a difference of a few steps is no fault.",
                 peer.Name());
  }
  const Comparison search(peer.HasChannelsLast() && options.from.empty() ? source : path, source, peer, inputs, options,
                          tolerance);
  About(Format("{}, and the search for the cause failed", failure),
        [&] { search.PrintFirstDifference(NamesOf(verdicts), options); });
  Fail("{}", failure);
}

}  // namespace strida::cli
