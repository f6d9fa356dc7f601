#include "convert/compress/layers.h"

#include "convert/value_uses.h"
#include "schema/op_generated.h"

namespace strida {
namespace {

// Lowering decodes the weights of groups with fewer filters, so compressing them would save no memory.
constexpr int64_t kMinGroupFilters = 16;

int64_t IntegerOf(const Node& node, std::string_view name, int64_t fallback) {
  const auto* list = std::get_if<std::vector<int64_t>>(node.Find(name));
  return list != nullptr && list->size() == 1 ? list->front() : fallback;
}

}  // namespace

std::optional<Layer> AsLayer(const Graph& graph, const std::vector<bool>& constants, const Node& node) {
  if (node.inputs.size() < 2 || node.outputs.size() != 1 || node.outputs[0] == kNoValue) return std::nullopt;
  const bool is_matmul = node.op == Op::MatMul || node.op == Op::Gemm;
  const int input =
      node.op == Op::Gather || (is_matmul && ConstantOf(graph, constants, node.inputs[1]) == nullptr) ? 0 : 1;
  const Tensor* weights = ConstantOf(graph, constants, node.inputs[input]);
  if (weights == nullptr || weights->count() == 0 ||
      (weights->type != DType::kFloat32 && weights->type != DType::kFloat16)) {
    return std::nullopt;
  }
  if ((node.op == Op::Conv || node.op == Op::ConvTranspose) && weights->shape.size() >= 3) {
    const int64_t groups = IntegerOf(node, "group", 1);
    const bool narrow = IntegerOf(node, "infer_group", 0) != 0
                            ? weights->shape[1] == 1
                            : groups > 1 && weights->shape[0] / groups < kMinGroupFilters;
    return Layer{node.op == Op::Conv ? Layer::kFilters : Layer::kTransposedFilters, input, *weights, narrow};
  }
  if (weights->shape.size() < 2 || !(is_matmul || node.op == Op::Gather)) return std::nullopt;
  if (weights->shape.size() > 2 || (is_matmul ? input == 0 : IntegerOf(node, "axis", 0) != 0)) {
    return Layer{Layer::kOther, input, *weights};
  }
  if (!is_matmul) return Layer{Layer::kTable, input, *weights};
  return Layer{IntegerOf(node, "transB", 0) != 0 ? Layer::kRows : Layer::kColumns, input, *weights};
}

ValueId Appender::Constant(Tensor tensor) const {
  graph_.values.push_back({.constant = std::move(tensor)});
  return static_cast<ValueId>(graph_.values.size() - 1);
}

ValueId Appender::Add(Op op, std::vector<ValueId> inputs, std::vector<Attribute> attributes) const {
  const auto output = static_cast<ValueId>(graph_.values.size());
  graph_.values.emplace_back();
  graph_.nodes.push_back(
      {.op = op, .name = name_, .inputs = std::move(inputs), .outputs = {output}, .attributes = std::move(attributes)});
  return output;
}

}  // namespace strida
