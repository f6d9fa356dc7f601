#include "convert/convert.h"

#include <algorithm>
#include <unordered_map>

#include "convert/cut_graph.h"
#include "convert/graphdef/reader.h"
#include "convert/onnx/cut_model.h"
#include "convert/onnx/importer.h"
#include "convert/simplify/simplify.h"
#include "convert/source_file.h"
#include "convert/tf/importer.h"
#include "convert/tflite/reader.h"
#include "graph/model_file.h"

namespace strida {
namespace {

Status FixShape(GraphValue& input, const Dims& shape) {
  if (Status status = CheckShape(shape); !status.ok()) return status.In(Format("the shape for input '{}'", input.name));
  if (!input.declared.Admits(shape)) {
    return InvalidArgument("input '{}' is {}, so its shape cannot be {}", input.name, input.declared, shape);
  }
  if (input.constant && input.constant->shape != shape) {
    return InvalidArgument("input '{}' has a default of shape {}, so its shape cannot be {}", input.name,
                           input.constant->shape, shape);
  }
  std::vector<DeclaredDim>& dims = input.declared.shape.emplace();
  for (const int64_t size : shape) dims.push_back({.size = size});
  return {};
}

Status FixShapes(Graph& graph, const std::map<std::string, Dims>& shapes) {
  std::vector<std::string_view> names;
  std::unordered_map<std::string_view, ValueId> inputs;
  for (const ValueId id : graph.inputs) inputs.emplace(names.emplace_back(graph.values[id].name), id);
  for (const auto& [name, shape] : shapes) {
    const auto found = inputs.find(name);
    if (found == inputs.end()) {
      return InvalidArgument("a shape is given for '{}', but the model has no such input; its inputs are: {}", name,
                             Join(names));
    }
    STRIDA_TRY(FixShape(graph.values[found->second], shape));
  }
  return {};
}

Result<Graph> ImportGraph(const SourceFile& file, const ConvertOptions& options, Allowance& allowance) {
  if (file.format == FileFormat::kOnnx) return onnx::Import(file.bytes, file.path, options, allowance);
  STRIDA_ASSIGN(const tf::Source source,
                file.format == FileFormat::kTflite     ? tflite::Read(file.bytes, options, allowance)
                : file.format == FileFormat::kGraphDef ? tf::ReadGraphDef(file.bytes, options, allowance)
                                                       : tf::ReadSavedModel(file.bytes, file.path, options, allowance));
  return tf::Import(source, options, allowance);
}

// The passes may rely on what the checker proves. The result is the graph's only owner, so they can free weights.
Result<Graph> ImportAndCheck(const SourceFile& file, const ConvertOptions& options, Allowance& allowance) {
  STRIDA_ASSIGN(Graph graph, ImportGraph(file, options, allowance));
  STRIDA_ASSIGN(const CheckedGraph checked, CheckedGraph::Check(std::move(graph)));
  return *checked;
}

Result<CheckedGraph> Open(const std::shared_ptr<Buffer>& file, const ConvertOptions& options) {
  STRIDA_ASSIGN(const CheckedGraph checked, ReadModel(file));
  if (options.shapes.empty() && options.cut.empty()) return checked;
  Graph graph = *checked;
  if (!options.cut.empty()) {
    MakeNamesUnique(graph);
    STRIDA_TRY(CutGraph(graph, options.cut));
  }
  STRIDA_TRY(FixShapes(graph, options.shapes));
  return CheckedGraph::Check(std::move(graph));
}

Result<CheckedGraph> Convert(const SourceFile& file, const ConvertOptions& options) {
  const auto report = [&](std::string_view stage, double fraction) {
    if (options.progress) options.progress(stage, fraction);
  };
  Allowance allowance(file.bytes->size());
  report("importing", 0);
  STRIDA_ASSIGN(Graph graph, ImportAndCheck(file, options, allowance));
  STRIDA_TRY(FixShapes(graph, options.shapes));
  report("importing", 1);
  if (options.simplify) {
    report("simplifying", 0);
    STRIDA_TRY(Simplify(graph, options.evaluate, allowance));
    report("simplifying", 1);
  }
  file.bytes->Evict(0, file.bytes->size());
  return CheckedGraph::Check(std::move(graph));
}

Result<Wiring> FindWiring(const SourceFile& file, std::string_view signature) {
  if (file.format == FileFormat::kTflite) return tflite::WiringOf(file.bytes, signature);
  if (file.format == FileFormat::kGraphDef) return tf::WiringOfGraphDef(file.bytes);
  if (file.format == FileFormat::kSavedModel) return tf::WiringOfSavedModel(file.bytes, signature);
  if (file.format == FileFormat::kOnnx) {
    STRIDA_ASSIGN(const onnx::ModelProto model, onnx::ParseModel({file.bytes->host(), file.bytes->size()}));
    return onnx::WiringOf(model);
  }
  STRIDA_ASSIGN(const CheckedGraph checked, ReadModel(file.bytes));
  Graph graph = *checked;
  MakeNamesUnique(graph);
  return WiringOf(graph);
}

}  // namespace

Result<CheckedGraph> Import(const std::string& path, const ConvertOptions& options) {
  STRIDA_ASSIGN(const SourceFile file, OpenSource(path, options.signature));
  if (options.note_source) options.note_source(file.path);
  Result<CheckedGraph> graph = file.format == FileFormat::kStrida ? Open(file.bytes, options) : Convert(file, options);
  if (!graph.ok()) return graph.status().In(Format("'{}'", path));
  return graph;
}

Result<Wiring> ReadWiring(const std::string& path, std::string_view signature) {
  STRIDA_ASSIGN(const SourceFile file, OpenSource(path, signature));
  Result<Wiring> wiring = FindWiring(file, signature);
  if (!wiring.ok()) return wiring.status().In(Format("'{}'", path));
  wiring->format = ToString(file.format);
  return wiring;
}

}  // namespace strida
