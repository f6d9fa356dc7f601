#include <set>

#include "commands.h"
#include "data/file.h"
#include "data/npy.h"
#include "data/npz.h"
#include "load.h"
#include "summary.h"

namespace strida::cli {
namespace {

std::vector<NamedTensor> ListOutputs(const Model& model, const Session& session) {
  static constexpr int64_t kEmptyStack[] = {0};
  std::vector<NamedTensor> tensors;
  std::set<std::string_view> seen;  // A model may list an output twice.
  for (const Port* port : model.outputs()) {
    if (!seen.insert(port->name).second) continue;
    const Value value = session.output(port->name);
    for (size_t i = 0; i < value.size(); ++i) {
      tensors.push_back({value.is_sequence() ? ElementName(port->name, i) : port->name, value.tensor(i)});
    }
    if (value.size() == 0) tensors.push_back({port->name, TensorView(STRIDA_FLOAT32, kEmptyStack, nullptr)});
  }
  return tensors;
}

void SaveOutputs(const Model& model, const Session& session, const std::string& path) {
  if (!path.ends_with(".npy")) return WriteNpz(path, ListOutputs(model, session));
  if (model.outputs().size() != 1 || session.output(0).is_sequence()) {
    Fail("a .npy file holds one tensor, but the outputs are {}; name a .npz file", ListPorts(model.outputs()));
  }
  WriteNpy(path, session.output(0).tensor());
}

}  // namespace

void RunCommand(const Options& options) {
  std::optional<Progress> progress("starting");
  const Model model = LoadModel(options.models[0], options.shapes, *progress);
  RefuseToOverwrite(options.models[0], options.output);
  RefuseToOverwriteInputs(model, options.inputs, options.output);
  Session session(model, options.session);

  progress->Update("reading the inputs");
  const Values inputs = ReadInputs(model, options.inputs, options.shapes);
  if (const std::string missing = MissingInputs(model, inputs); !missing.empty()) {
    Fail("{}; use --input NAME=FILE or --inputs IN.npz", missing);
  }
  BindInputs(session, model, inputs, options.shapes);
  progress->Update("running");
  session.Run();
  if (!options.output.empty()) {
    progress->Update(Format("writing {}", options.output));
    About(options.output, [&] { SaveOutputs(model, session, options.output); });
  }
  progress.reset();
  for (const Port* port : model.outputs()) PrintSummary(port->name, session.output(port->name));
}

}  // namespace strida::cli
