#include "convert/compress/layers.h"

#include "convert/literals.h"
#include "convert/value_uses.h"
#include "graph/narrow_groups.h"
#include "schema/op_generated.h"

namespace strida {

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
    const std::optional<int64_t> groups = AttributeOr<int64_t>(node, "group", 1);
    const std::optional<int64_t> infers = AttributeOr<int64_t>(node, "infer_group", 0);
    if (!groups || !infers) return std::nullopt;
    const bool narrow = *infers != 0 ? weights->shape[1] == 1 : HasNarrowGroups(weights->shape[0], *groups);
    return Layer{node.op == Op::Conv ? Layer::kFilters : Layer::kTransposedFilters, input, *weights, narrow};
  }
  if (weights->shape.size() < 2 || !(is_matmul || node.op == Op::Gather)) return std::nullopt;
  if (weights->shape.size() > 2 || (is_matmul ? input == 0 : AttributeOr<int64_t>(node, "axis", 0) != 0)) {
    return Layer{Layer::kOther, input, *weights};
  }
  if (!is_matmul) return Layer{Layer::kTable, input, *weights};
  const std::optional<int64_t> transposed = AttributeOr<int64_t>(node, "transB", 0);
  if (!transposed) return std::nullopt;
  return Layer{*transposed != 0 ? Layer::kRows : Layer::kColumns, input, *weights};
}

}  // namespace strida
