// Keeps the weights of a quantised model in the form that kernels read.

#include <algorithm>
#include <utility>

#include "convert/appender.h"
#include "convert/simplify/passes.h"
#include "schema/op_generated.h"

namespace strida {
namespace {

// As unsigned codes, in pairs along an axis if one is given.
Result<Tensor> ToBytes(const Tensor& codes, std::optional<int> axis) {
  Dims shape = codes.shape;
  if (axis) shape[*axis] /= 2;
  STRIDA_ASSIGN(Tensor bytes, Tensor::Allocate(DType::kUint8, shape));
  const int64_t inner = axis ? ElementCount(std::span(shape).subspan(*axis + 1)) : 1;
  const auto code = [&, from = codes.elements<const uint8_t>()](int64_t i) {
    return (from[i] ^ (codes.type == DType::kInt4 ? 8 : 0)) & 15;
  };
  const std::span<uint8_t> to = bytes.elements<uint8_t>();
  for (int64_t i = 0; i < std::ssize(to); ++i) {
    const int64_t first = i / inner * inner + i;
    to[i] = axis ? code(first) | code(first + inner) << 4 : code(i);
  }
  return bytes;
}

// The axis of the node's blocks, if that has an even size.
std::optional<int> PairedAxis(const Node& node, const Dims& shape) {
  const std::optional<int64_t> given = AttributeOr<int64_t>(node, "axis", 1);
  if (!given || node.Find("block_size") == nullptr) return std::nullopt;
  const int64_t axis = *given < 0 ? *given + shape.size() : *given;
  return axis >= 0 && axis < shape.size() && shape[axis] % 2 == 0 ? std::optional<int>(axis) : std::nullopt;
}

}  // namespace

Status PackNibbles(Graph& graph, Allowance& allowance) {
  const std::vector<bool> constants = FindConstants(graph);
  const Appender append(graph);
  for (Node& node : graph.nodes) {
    if (node.op != Op::DequantizeLinear || node.inputs.size() < 2 || node.inputs.size() > 3) continue;
    const ValueId zero_id = node.inputs.size() == 3 ? node.inputs[2] : kNoValue;
    const Tensor* codes = ConstantOf(graph, constants, node.inputs[0]);
    const Tensor* zeros = ConstantOf(graph, constants, zero_id);
    if (codes == nullptr || (codes->type != DType::kInt4 && codes->type != DType::kUint4)) continue;
    const std::optional<int> axis = PairedAxis(node, codes->shape);
    if (!axis || (zero_id != kNoValue && (zeros == nullptr || zeros->type != codes->type))) continue;
    if (!allowance.TakeWork(codes->count() + (zeros != nullptr ? zeros->count() : 0))) break;
    constexpr uint8_t kZero = 0;
    STRIDA_ASSIGN(const Tensor no_zeros, Tensor::Copy(codes->type, {}, &kZero));
    STRIDA_ASSIGN(Tensor pairs, ToBytes(*codes, axis));
    STRIDA_ASSIGN(Tensor origins, ToBytes(zeros != nullptr ? *zeros : no_zeros, std::nullopt));
    node.inputs = {append.Constant(std::move(pairs)), node.inputs[1], append.Constant(std::move(origins))};
    node.attributes.push_back(IntAttribute("nibbles", 1));
  }
  return {};
}

void SinkDecoders(Graph& graph) {
  std::vector<bool> fixed = FindConstants(graph);
  std::vector<Node> nodes = std::exchange(graph.nodes, {});
  std::vector<int> waiting(graph.values.size(), -1);  // By value: its node, until that is placed.
  const auto place_for = [&](std::vector<ValueId> needed) {
    std::vector<int> found;
    while (!needed.empty()) {
      const ValueId id = needed.back();
      needed.pop_back();
      if (id == kNoValue || waiting[id] < 0) continue;
      const Node& node = nodes[found.emplace_back(std::exchange(waiting[id], -1))];
      needed.insert(needed.end(), node.inputs.begin(), node.inputs.end());
    }
    std::ranges::sort(found);
    for (const int index : found) graph.nodes.push_back(std::move(nodes[index]));
  };
  for (int index = 0; index < std::ssize(nodes); ++index) {
    Node& node = nodes[index];
    const auto is_fixed = [&](ValueId id) { return id == kNoValue || fixed[id]; };
    if (node.outputs.size() == 1 && node.outputs[0] != kNoValue && IsPlainFunction(node) &&
        std::ranges::all_of(node.inputs, is_fixed)) {
      fixed[node.outputs[0]] = true;
      const auto waits = [&](ValueId id) { return id != kNoValue && waiting[id] >= 0; };
      if (node.op == Op::DequantizeLinear || node.op == Op::Unpack || std::ranges::any_of(node.inputs, waits)) {
        waiting[node.outputs[0]] = index;
        continue;
      }
    }
    place_for(node.inputs);
    graph.nodes.push_back(std::move(node));
  }
  place_for(graph.outputs);
}

}  // namespace strida
