#include <algorithm>
#include <utility>

#include "commands/commands.h"
#include "commands/summary.h"
#include "data/file_kind.h"
#include "data/model_files.h"
#include "data/npy.h"
#include "data/npz.h"
#include "session/fallbacks.h"
#include "session/load.h"
#include "session/sessions.h"

namespace strida::cli {
namespace {

using Results = std::vector<std::pair<std::string, Value>>;

void KeepOutputs(const Model& model, const Session& session, Links links, std::optional<size_t> step,
                 Results& results) {
  for (const Port* port : model.outputs()) {
    // A model may list an output twice.
    if (LinkFrom(links, port->name) != nullptr || FindPort(model.outputs(), port->name) != port) continue;
    results.emplace_back(step ? ElementName(port->name, *step) : port->name, session.output(port->name).Keep());
  }
}

void Save(const Results& results, const std::string& path) {
  if (HasEnding(path, ".npy")) {
    if (results.size() != 1 || results[0].second.is_sequence() || results[0].second.is_absent()) {
      Fail("a .npy file holds one tensor, which the results are not; name a .npz file");
    }
    return WriteNpy(path, results[0].second.tensor());
  }
  static constexpr int64_t kEmptyStack[] = {0};
  std::vector<NamedTensor> tensors;
  for (const auto& [name, value] : results) {
    for (size_t i = 0; i < value.size(); ++i) {
      tensors.push_back({value.is_sequence() ? ElementName(name, i) : name, value.tensor(i)});
    }
    if (value.is_sequence() && value.size() == 0) tensors.push_back({name, {STRIDA_FLOAT32, kEmptyStack, nullptr}});
  }
  WriteNpz(path, tensors);
}

size_t CountSteps(const Options& options) {
  const size_t archives = options.inputs.archives.size();
  if (options.steps > 0 && archives > 1) throw UsageError("each --inputs is a step already, so leave out --steps");
  return std::max({size_t{1}, archives, static_cast<size_t>(options.steps)});
}

// The session reads `inputs` in its runs.
void BindStep(const Model& model, const Options& options, size_t step, Session& session, Values& inputs) {
  const Links links = options.session.state;
  inputs = ReadInputs(model, options.inputs, options.shapes, links, step);
  if (const std::string missing = MissingInputs(model, inputs, links); !missing.empty()) {
    Fail("{}; use --input NAME=FILE or --inputs IN.npz", missing);
  }
  BindInputs(session, model, inputs, options.shapes, links);
}

}  // namespace

void RunCommand(const Options& options) {
  const size_t steps = CountSteps(options);
  const Links links = options.session.state;
  std::optional<Progress> progress("starting");
  const Model model = LoadModel(options.models[0], options, *progress);
  RefuseToOverwriteModel(options.models[0], options.output);
  RefuseToOverwriteInputs(model, options.inputs, links, options.output);
  Session session = OpenSession(model, options);

  Values inputs;
  Results results;
  Fallbacks fallbacks;
  size_t first_shown = 0;
  for (size_t step = 0; step < steps; ++step) {
    const auto run = [&] {
      if (step == 0 || step < options.inputs.archives.size()) BindStep(model, options, step, session, inputs);
      session.Run();
      fallbacks.Note(session.StatsJson());
    };
    if (steps == 1) {
      progress->Update("running");
      run();
    } else {
      progress->Update("running", static_cast<double>(step) / static_cast<double>(steps));
      About(Format("step {}", step), run);
    }
    if (options.output.empty()) results.clear();
    first_shown = results.size();
    KeepOutputs(model, session, links, steps > 1 ? std::optional(step) : std::nullopt, results);
  }
  for (const StateLink& link : links) results.emplace_back(link.input, session.CopyState(link.input));

  if (!options.output.empty()) {
    progress->Update(Format("writing {}", options.output));
    About(options.output, [&] { Save(results, options.output); });
  }
  progress.reset();
  fallbacks.Warn(options.models[0], options.session.precision);
  for (const auto& [name, value] : std::span(results).subspan(first_shown)) PrintSummary(name, value);
}

}  // namespace strida::cli
