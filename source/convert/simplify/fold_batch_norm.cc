// BatchNormalization is y = (x - mean) * factor + shift for each channel, with factor = scale / sqrt(variance +
// epsilon). After a linear layer, the factor goes into the weights and the rest into the bias. A frozen one is often
// exported as a Mul and an Add, which fold in the same way.

#include <algorithm>
#include <cmath>

#include "convert/simplify/weight_editor.h"
#include "schema/op_generated.h"

namespace strida {
namespace {

// Weights seen as [groups, rows, channels, run]. The output channel is group * channels + channel.
struct WeightAxes {
  int64_t groups = 1;
  int64_t rows = 1;
  int64_t channels = 0;
  int64_t run = 1;
};

std::optional<WeightAxes> FindWeightAxes(const Node& layer, const Dims& shape) {
  if (shape.size() < 2 || ElementCount(shape) == 0) return std::nullopt;
  const int64_t window = ElementCount(std::span(shape).subspan(2));
  const WeightAxes channels_first{.channels = shape[0], .run = shape[1] * window};
  if (layer.op == Op::Conv) return channels_first;
  if (layer.op == Op::Gemm) {
    const std::optional<int64_t> transposed = AttributeOr<int64_t>(layer, "transB", 0);
    if (!transposed) return std::nullopt;
    return *transposed != 0 ? channels_first : WeightAxes{.rows = shape[0], .channels = shape[1], .run = window};
  }
  const int64_t groups = AttributeOr<int64_t>(layer, "group", 1).value_or(0);
  if (groups < 1 || shape[0] % groups != 0) return std::nullopt;
  return WeightAxes{.groups = groups, .rows = shape[0] / groups, .channels = shape[1], .run = window};
}

Result<Tensor> ScaleWeights(const Tensor& weights, const WeightAxes& axes, std::span<const double> factors) {
  if (std::ranges::count(factors, 1.0) == std::ssize(factors)) return weights;
  STRIDA_ASSIGN(const Tensor scaled, Tensor::Allocate(weights.type, weights.shape));
  const float* from = weights.elements<float>().data();
  float* to = scaled.elements<float>().data();
  for (int64_t row = 0; row < axes.groups * axes.rows; ++row) {
    for (const double factor : factors.subspan(row / axes.rows * axes.channels, axes.channels)) {
      for (int64_t i = 0; i < axes.run; ++i) *to++ = static_cast<float>(*from++ * factor);
    }
  }
  weights.buffer->Evict(0, weights.size_bytes());
  return scaled;
}

class Folder {
 public:
  Folder(Graph& graph, Allowance& allowance) : graph_(graph), editor_(graph, allowance) {}

  Status Run() {
    std::vector<Node*> producers(graph_.values.size());
    for (Node& node : graph_.nodes) {
      if (node.outputs.size() != 1 || node.outputs[0] == kNoValue) continue;
      const ValueId output = node.outputs[0];
      if (IsLinearLayer(node)) producers[output] = &node;
      for (size_t input = 0; input < FoldableInputs(node) && !node.outputs.empty(); ++input) {
        const ValueId id = node.inputs[input];
        if (id == kNoValue || producers[id] == nullptr || !editor_.IsReadOnce(id)) continue;
        STRIDA_ASSIGN(const bool folded, Fold(node, input, *producers[id]));
        if (folded) producers[output] = producers[id];
      }
    }
    return {};
  }

 private:
  // What turns the layer's products into the normalised output, for each channel.
  struct Affine {
    std::vector<double> factors;
    std::vector<float> bias;
  };

  // A Gemm's channels are on its last axis, and a BatchNormalization's on axis 1, so they agree only for a matrix.
  bool IsLinearLayer(const Node& node) const {
    const auto& shape = graph_.values[node.outputs[0]].declared.shape;
    return node.op == Op::Conv || node.op == Op::ConvTranspose || (node.op == Op::Gemm && shape && shape->size() == 2);
  }

  // How many of the node's first inputs could be the result of a layer that takes it in.
  static size_t FoldableInputs(const Node& node) {
    if (node.op == Op::Mul || node.op == Op::Add) return node.inputs.size() == 2 ? 2 : 0;
    const bool infers = node.op == Op::BatchNormalization && AttributeOr<int64_t>(node, "training_mode", 0) == 0;
    return infers && node.inputs.size() == 5 ? 1 : 0;
  }

  Result<bool> Fold(Node& norm, size_t input, Node& layer) {
    const Tensor* weights = layer.inputs.size() <= 3 ? editor_.Floats(layer, 1) : nullptr;
    const std::optional<WeightAxes> axes = weights != nullptr ? FindWeightAxes(layer, weights->shape) : std::nullopt;
    // Scaling shared weights would copy them for each layer.
    if (!axes || (norm.op == Op::Mul && !editor_.IsReadOnce(layer.inputs[1]))) return false;
    if (!editor_.Affords(layer, weights->shape)) return false;
    const int64_t channels = axes->groups * axes->channels;
    const std::optional<Affine> affine =
        norm.op == Op::BatchNormalization ? Combine(norm, layer, channels)
                                          : CombineArithmetic(norm, 1 - input, layer, channels, weights->shape.size());
    if (!affine) return false;

    STRIDA_ASSIGN(Tensor scaled, ScaleWeights(*weights, *axes, affine->factors));
    STRIDA_ASSIGN(Tensor bias, Tensor::Copy(DType::kFloat32, {channels}, affine->bias.data()));
    editor_.Replace(layer, std::move(scaled), std::move(bias));
    std::erase_if(layer.attributes, [](const Attribute& attribute) { return attribute.name == "beta"; });
    layer.outputs = std::exchange(norm.outputs, {});
    return true;
  }

  std::optional<Affine> Combine(const Node& norm, const Node& layer, int64_t channels) const {
    enum { kScale, kShift, kMean, kVariance };
    std::span<const float> parameters[4];
    for (int i = 0; i < 4; ++i) {
      const Tensor* parameter = editor_.Floats(norm, 1 + i);
      if (parameter == nullptr || parameter->shape != Dims{channels}) return std::nullopt;
      parameters[i] = parameter->elements<const float>();
    }
    const std::optional<float> epsilon = AttributeOr(norm, "epsilon", 1e-5F);
    const std::optional<std::vector<double>> bias = LayerBias(layer, channels);
    if (!epsilon || !bias) return std::nullopt;
    Affine affine;
    for (int64_t c = 0; c < channels; ++c) {
      const double factor = parameters[kScale][c] / std::sqrt(double{parameters[kVariance][c]} + *epsilon);
      if (!std::isfinite(factor)) return std::nullopt;
      affine.factors.push_back(factor);
      affine.bias.push_back(static_cast<float>(((*bias)[c] - parameters[kMean][c]) * factor + parameters[kShift][c]));
    }
    return affine;
  }

  // For a Mul or an Add, if that operand is a constant with one number for each channel of an output of `rank`.
  std::optional<Affine> CombineArithmetic(const Node& node, size_t operand, const Node& layer, int64_t channels,
                                          int rank) const {
    const Tensor* numbers = editor_.Floats(node, operand);
    const int axis = numbers != nullptr ? numbers->shape.size() - (rank - 1) : -1;
    if (axis < 0 || axis > 1 || numbers->shape[axis] != channels || numbers->count() != channels) return std::nullopt;
    const std::optional<std::vector<double>> bias = LayerBias(layer, channels);
    if (!bias) return std::nullopt;
    Affine affine;
    for (int64_t c = 0; c < channels; ++c) {
      const double number = numbers->elements<float>()[c];
      if (!std::isfinite(number)) return std::nullopt;
      affine.factors.push_back(node.op == Op::Mul ? number : 1);
      affine.bias.push_back(static_cast<float>(node.op == Op::Mul ? (*bias)[c] * number : (*bias)[c] + number));
    }
    return affine;
  }

  // Null unless it is a constant that depends on the channel alone.
  std::optional<std::vector<double>> LayerBias(const Node& layer, int64_t channels) const {
    std::vector<double> values(channels);
    if (!WeightEditor::Has(layer, 2)) return values;
    const Tensor* bias = editor_.Floats(layer, 2);
    const std::optional<float> beta = AttributeOr(layer, "beta", 1.0F);
    if (bias == nullptr || !beta) return std::nullopt;
    const bool broadcasts = layer.op == Op::Gemm && (bias->shape == Dims{1, channels} || bias->count() == 1);
    if (bias->shape != Dims{channels} && !broadcasts) return std::nullopt;
    for (int64_t c = 0; c < channels; ++c) values[c] = double{*beta} * bias->elements<float>()[c % bias->count()];
    return values;
  }

  Graph& graph_;
  WeightEditor editor_;
};

}  // namespace

Status FoldBatchNorms(Graph& graph, Allowance& allowance) {
  STRIDA_TRY(Folder(graph, allowance).Run());
  RemoveDeadCode(graph);
  return {};
}

}  // namespace strida
