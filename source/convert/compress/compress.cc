#include "convert/compress/compress.h"

#include <algorithm>
#include <utility>

#include "convert/compress/calibration.h"
#include "convert/value_uses.h"
#include "schema/op_generated.h"

namespace strida {
namespace {

// The outputs, and the values whose elements are only moved into them.
std::set<ValueId> FindOutputParts(const std::vector<Node>& nodes, const Graph& graph) {
  constexpr Op kMoves[] = {Op::Identity,  Op::Reshape, Op::Flatten, Op::Squeeze, Op::Unsqueeze,
                           Op::Transpose, Op::Slice,   Op::Split,   Op::Concat};
  std::set<ValueId> parts(graph.outputs.begin(), graph.outputs.end());
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
    const bool is_part = std::ranges::any_of(node->outputs, [&](ValueId id) { return parts.contains(id); });
    if (is_part && std::ranges::count(kMoves, node->op) > 0) parts.insert(node->inputs.begin(), node->inputs.end());
    parts.erase(kNoValue);
  }
  return parts;
}

class Compressor {
 public:
  Compressor(const CompressOptions& options, WeightEncoder& encoder, CompressReport& report)
      : options_(options), encoder_(encoder), report_(report) {}

  // Only the main graph has a calibration.
  Status Rewrite(Graph& graph, const Calibration& calibration = {}) {
    const std::vector<bool> constants = FindConstants(graph);
    std::vector<Node> nodes = std::exchange(graph.nodes, {});
    const std::set<ValueId> shared = FindSharedImages(nodes, graph, calibration);
    std::map<ValueId, ValueId> on_grid;
    for (size_t index = 0; index < nodes.size(); ++index) {
      Node& node = nodes[index];
      if (options_.progress)
        options_.progress("compressing", static_cast<double>(index) / static_cast<double>(nodes.size()));
      for (Graph& nested : node.graphs) STRIDA_TRY(Rewrite(nested));
      const Appender append(graph, node.name);
      const bool is_quantized = calibration.quantized.contains(index);
      const bool is_kept = calibration.errors.contains(index) && !is_quantized;

      if (const std::optional<Layer> layer = AsLayer(graph, constants, node)) {
        CompressReport::Layer& entry = report_.layers.emplace_back();
        entry = {.name = NameOf(node, graph), .op = node.op, .quantized_input = is_quantized};
        if (calibration.errors.contains(index)) entry.output_error = calibration.errors.at(index);
        STRIDA_ASSIGN(const ValueId weights, is_kept ? kNoValue : encoder_.Encode(*layer, append, entry));
        if (weights != kNoValue) node.inputs[layer->input] = weights;
      }
      for (size_t i = 0; i < node.inputs.size() && !is_kept; ++i) {
        ValueId& id = node.inputs[i];
        if (!(is_quantized && i == 0) && !(shared.contains(id) && node.graphs.empty())) continue;
        if (!on_grid.contains(id)) {
          STRIDA_ASSIGN(on_grid[id], RoundToGrid(id, calibration.grids.at(id), append));
        }
        id = on_grid[id];
      }
      graph.nodes.push_back(std::move(node));
    }
    RemoveDeadCode(graph);
    return {};
  }

 private:
  static std::string NameOf(const Node& node, const Graph& graph) {
    return !node.name.empty() ? node.name : graph.values[node.outputs[0]].name;
  }

  // All the readers of an image that a convolution takes as bytes read those, so that it never exists in float32. The
  // input of a matmul, such as a transformer's residual stream, stays exact for the others.
  static std::set<ValueId> FindSharedImages(const std::vector<Node>& nodes, const Graph& graph,
                                            const Calibration& calibration) {
    std::set<ValueId> shared;
    for (const size_t index : calibration.quantized) {
      if (nodes[index].op == Op::Conv) shared.insert(nodes[index].inputs[0]);
      if (calibration.shortcuts.contains(index)) shared.insert(calibration.shortcuts.at(index));
    }
    for (const ValueId id : graph.inputs) shared.erase(id);
    for (const ValueId id : FindOutputParts(nodes, graph)) shared.erase(id);
    return shared;
  }

  const CompressOptions& options_;
  WeightEncoder& encoder_;
  CompressReport& report_;
};

Status CheckOptions(const CompressOptions& options) {
  if (options.keep_float < 0)
    return InvalidArgument("cannot keep {} layers in float; give a count", options.keep_float);
  if (!options.calibrate) {
    return options.keep_float == 0 ? Status() : InvalidArgument("only calibration tells which layers to keep in float");
  }
  if (!options.run) return InvalidArgument("calibration needs at least one sample of the inputs, and there is none");
  if (options.weights == WeightType::kInt8 && options.block <= 0) return {};
  return InvalidArgument(
      "calibrated layers have int8 weights with a scale for each channel; leave out the type and the block size");
}

}  // namespace

std::string_view ToString(WeightType type) {
  constexpr std::string_view kNames[] = {"fp32", "fp16", "int8", "int4"};
  return kNames[static_cast<int>(type)];
}

Result<CheckedGraph> Compress(const CheckedGraph& original, const CompressOptions& options, CompressReport& report) {
  STRIDA_TRY(CheckOptions(options));
  STRIDA_ASSIGN(WeightEncoder encoder, WeightEncoder::Make(*original, options));
  Calibration calibration;
  if (options.calibrate) {
    if (options.progress) options.progress("calibrating", 0);
    STRIDA_ASSIGN(calibration, Calibrate(*original, options, encoder));
  }
  Graph graph = *original;
  STRIDA_TRY(Compressor(options, encoder, report).Rewrite(graph, calibration));
  STRIDA_ASSIGN(CheckedGraph compressed, CheckedGraph::Check(std::move(graph)));
  if (options.run) {
    if (options.progress) options.progress("comparing", 0);
    STRIDA_ASSIGN(report.outputs, CompareOutputs(original, compressed, options.run));
  }
  return compressed;
}

}  // namespace strida
