#include "convert/compress/calibration.h"

#include <algorithm>
#include <cmath>

#include "convert/literals.h"
#include "convert/value_uses.h"
#include "graph/variables.h"
#include "schema/op_generated.h"

namespace strida {
namespace {

// Runs the graph for other outputs than its own.
Status Observe(Graph graph, const std::vector<ValueId>& ids, const SampleRunner& run, const OutputVisitor& visit) {
  graph.outputs.clear();
  for (const ValueId id : ids) {
    graph.outputs.push_back(Appender(graph).Add(Op::Identity, {id}));
    graph.values.back().name = Format("@observed {}", graph.outputs.size());
  }
  RemoveDeadCode(graph);
  STRIDA_ASSIGN(const CheckedGraph checked, CheckedGraph::Check(std::move(graph)));
  return run(checked, visit);
}

// Those that the integer kernels run, by node.
std::map<size_t, Layer> FindProducts(const Graph& graph) {
  const std::vector<bool> constants = FindConstants(graph);
  std::map<size_t, Layer> layers;
  for (size_t index = 0; index < graph.nodes.size(); ++index) {
    const std::optional<Layer> layer = AsLayer(graph, constants, graph.nodes[index]);
    if (!layer || layer->kind == Layer::kTable || layer->kind == Layer::kOther ||
        layer->weights.type != DType::kFloat32)
      continue;
    if (graph.nodes[index].inputs[0] != kNoValue) layers.emplace(index, *layer);
  }
  return layers;
}

std::map<size_t, ValueId> FindShortcuts(const Graph& graph, const std::map<size_t, Layer>& layers) {
  std::map<ValueId, size_t> convolutions;
  for (const auto& entry : layers) {
    if (graph.nodes[entry.first].op == Op::Conv) convolutions[graph.nodes[entry.first].outputs[0]] = entry.first;
  }
  std::map<size_t, ValueId> shortcuts;
  for (const Node& node : graph.nodes) {
    const auto is_convolved = [&](ValueId id) { return convolutions.contains(id); };
    if (node.op != Op::Add || node.inputs.size() != 2 || !std::ranges::all_of(node.inputs, is_convolved)) continue;
    const ValueId earlier = std::ranges::min(node.inputs, {}, [&](ValueId id) { return convolutions[id]; });
    shortcuts[convolutions[earlier]] = earlier;
  }
  return shortcuts;
}

Status FindGrids(const Graph& graph, const std::map<size_t, Layer>& layers, const SampleRunner& run,
                 Calibration& found) {
  std::vector<ValueId> ids;
  std::vector<const Node*> readers;
  const auto watch = [&](ValueId id, size_t node) {
    if (!found.grids.emplace(id, ActivationGrid()).second) return;
    ids.push_back(id);
    readers.push_back(&graph.nodes[node]);
  };
  for (const auto& entry : layers) watch(graph.nodes[entry.first].inputs[0], entry.first);
  for (const auto& [node, id] : found.shortcuts) watch(id, node);
  std::vector<Histogram> histograms(ids.size());
  STRIDA_TRY(Observe(graph, ids, run, [&](std::span<const Tensor> inputs) -> Status {
    for (size_t i = 0; i < ids.size(); ++i) {
      if (!inputs[i].buffer || inputs[i].type != DType::kFloat32)
        return InvalidModel("the input of {} is no float32 tensor", *readers[i]);
      if (histograms[i].Add(inputs[i].elements<const float>())) continue;
      return InvalidArgument("it brings NaN or an infinity to {}, which no scale fits; correct or remove the sample",
                             *readers[i]);
    }
    return {};
  }));
  for (size_t i = 0; i < ids.size(); ++i) {
    if (!histograms[i].has_range()) {
      return InvalidArgument("the samples bring only zeros, or nothing, to {}; add some like the real inputs",
                             *readers[i]);
    }
    found.grids[ids[i]] = histograms[i].BestGrid();
  }
  return {};
}

// Gives each layer a quantised twin, which reads the same input.
Status FindErrors(Graph graph, const std::map<size_t, Layer>& layers, const SampleRunner& run, WeightEncoder& encoder,
                  Calibration& found) {
  std::vector<ValueId> ids;
  for (const auto& [index, layer] : layers) {
    Node node = graph.nodes[index];
    const Appender append(graph, node.name);
    CompressReport::Layer report = {.name = node.name, .op = node.op};
    STRIDA_ASSIGN(node.inputs[0], RoundToGrid(node.inputs[0], found.grids.at(node.inputs[0]), append));
    STRIDA_ASSIGN(node.inputs[1], encoder.Encode(layer, append, report));
    const ValueId twin = append.Add(node.op, node.inputs, node.attributes);
    for (const ValueId id : {append.Add(Op::Sub, {twin, node.outputs[0]}), node.outputs[0]}) {
      ids.push_back(append.Add(Op::ReduceSumSquare, {id}));
    }
  }
  std::vector<double> sums(ids.size());
  STRIDA_TRY(Observe(std::move(graph), ids, run, [&](std::span<const Tensor> squares) {
    for (size_t i = 0; i < sums.size(); ++i) sums[i] += squares[i].elements<const float>()[0];
    return Status();
  }));
  const double* pair = sums.data();
  for (const auto& entry : layers) {
    const double error = std::sqrt(pair[0] / pair[1]);
    found.errors[entry.first] = std::isfinite(error) ? error : pair[0] == 0 ? 0 : 1;
    pair += 2;
  }
  return {};
}

// Of one output, over all samples.
class Difference {
 public:
  void Add(const Tensor& expected, const Tensor& got) {
    if (!expected.buffer || !got.buffer || expected.type != DType::kFloat32 || got.shape != expected.shape) {
      comparable_ = false;
      return;
    }
    const std::span<const float> a = expected.elements<const float>();
    const std::span<const float> b = got.elements<const float>();
    for (size_t i = 0; i < a.size(); ++i) {
      if (!std::isfinite(a[i])) continue;
      not_finite_ += std::isfinite(b[i]) ? 0 : 1;
      const double magnitude = std::abs(a[i]);
      const double error = std::isfinite(b[i]) ? std::abs(static_cast<double>(a[i]) - b[i]) : 0;
      squares_ += magnitude * magnitude;
      error_squares_ += error * error;
      largest_ = std::max(largest_, magnitude);
      largest_error_ = std::max(largest_error_, error);
    }
  }

  std::optional<CompressReport::Output> Report(const std::string& name) const {
    if (!comparable_ || largest_ == 0) return std::nullopt;
    return CompressReport::Output{name, std::sqrt(error_squares_ / squares_), largest_error_ / largest_, not_finite_};
  }

 private:
  bool comparable_ = true;
  int64_t not_finite_ = 0;
  double squares_ = 0;
  double error_squares_ = 0;
  double largest_ = 0;
  double largest_error_ = 0;
};

}  // namespace

Result<ValueId> RoundToGrid(ValueId x, const ActivationGrid& grid, const Appender& graph) {
  STRIDA_ASSIGN(Tensor origin, Tensor::Copy(DType::kUint8, {}, &grid.zero));
  const ValueId scale = graph.Constant(FloatScalar(grid.scale));
  const ValueId zero = graph.Constant(std::move(origin));
  return graph.Add(Op::DequantizeLinear, {graph.Add(Op::QuantizeLinear, {x, scale, zero}), scale, zero});
}

Result<Calibration> Calibrate(const Graph& graph, const CompressOptions& options, WeightEncoder& encoder) {
  const std::map<size_t, Layer> layers = FindProducts(graph);
  if (layers.empty()) {
    return InvalidArgument(
        "the model has no convolution, and no matmul by one matrix of float32 weights, outside its loops and branches, "
        "so there is nothing to calibrate; if it is not quantised already, compress only its weights");
  }
  Calibration found = {.shortcuts = FindShortcuts(graph, layers)};
  STRIDA_TRY(FindGrids(graph, layers, options.run, found));
  STRIDA_TRY(FindErrors(graph, layers, options.run, encoder, found));
  std::vector<std::pair<double, size_t>> worst;
  for (const auto& [index, error] : found.errors) worst.emplace_back(-error, index);
  std::ranges::sort(worst);
  for (int64_t i = options.keep_float; i < std::ssize(worst); ++i) found.quantized.insert(worst[i].second);
  return found;
}

Result<std::vector<CompressReport::Output>> CompareOutputs(const CheckedGraph& original, const CheckedGraph& compressed,
                                                           const SampleRunner& run) {
  const std::span<const ValueId> ids = ListedOutputs(*original);
  std::vector<std::vector<Tensor>> expected;
  STRIDA_TRY(run(original, [&](std::span<const Tensor> outputs) {
    expected.emplace_back(outputs.begin(), outputs.end());
    return Status();
  }));
  std::vector<Difference> differences(ids.size());
  size_t sample = 0;
  STRIDA_TRY(run(compressed, [&](std::span<const Tensor> outputs) {
    for (size_t i = 0; i < ids.size(); ++i) differences[i].Add(expected[sample][i], outputs[i]);
    ++sample;
    return Status();
  }));
  std::vector<CompressReport::Output> outputs;
  for (size_t i = 0; i < ids.size(); ++i) {
    if (auto output = differences[i].Report(original->values[ids[i]].name)) outputs.push_back(*std::move(output));
  }
  return outputs;
}

}  // namespace strida
