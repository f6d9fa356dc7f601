// Transposes are views and cost nothing by themselves. But they would keep a bias, a norm or an activation from being
// folded or fused into the convolution before it.

#include <algorithm>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "convert/appender.h"
#include "convert/axis_order.h"
#include "convert/simplify/passes.h"
#include "schema/op_generated.h"

namespace strida {
namespace {

using Integers = std::vector<int64_t>;

bool YieldsImage(Op op) {
  using enum Op;
  return IsAmong(
      op, {Conv, ConvTranspose, MaxPool, AveragePool, Resize, BatchNormalization, LRN, DepthToSpace, SpaceToDepth});
}

// The ranges are whole groups of op.fbs, whose order never changes.
bool IsElementwise(Op op) {
  using enum Op;
  return (op >= Neg && op <= Mish) || IsAmong(op, {Cast, Swish, QuantizeLinear, DequantizeLinear});
}

class Sinker {
 public:
  explicit Sinker(Graph& graph) : graph_(graph), constants_(FindConstants(graph)) {}

  bool Run() {
    bool changed = false;
    for (Node& node : std::exchange(graph_.nodes, {})) {
      const bool sank = Cancel(node) || Sink(node);
      changed = changed || sank;
      if (sank) continue;
      if (YieldsImage(node.op) && !node.outputs.empty()) images_.insert(node.outputs[0]);
      NoteTranspose(node);
      graph_.nodes.push_back(std::move(node));
    }
    return changed;
  }

 private:
  // The same elements as a value has, with the channels first.
  struct Twin {
    ValueId id;
    int64_t rank;
  };

  const Twin* TwinOf(ValueId id) const {
    const auto found = twins_.find(id);
    return found != twins_.end() ? &found->second : nullptr;
  }

  const Tensor* Constant(ValueId id) const { return ConstantOf(graph_, constants_, id); }

  std::optional<Integers> ConstantInput(const Node& node, size_t input) const {
    const Tensor* tensor = input < node.inputs.size() ? Constant(node.inputs[input]) : nullptr;
    return tensor != nullptr ? ToIntegers(*tensor) : std::nullopt;
  }

  static const Integers* OrderOf(const Node& node) {
    const bool is_plain = node.op == Op::Transpose && node.inputs.size() == 1 && node.outputs.size() == 1;
    return is_plain ? std::get_if<Integers>(node.Find("perm")) : nullptr;
  }

  void NoteTranspose(const Node& node) {
    const Integers* order = OrderOf(node);
    if (order == nullptr || order->size() < 4 || order->size() > kMaxRank || !images_.contains(node.inputs[0]) ||
        node.outputs[0] == kNoValue)
      return;
    if (*order == ToChannelsLast(std::ssize(*order))) twins_[node.outputs[0]] = {node.inputs[0], std::ssize(*order)};
  }

  bool Cancel(const Node& node) {
    const Integers* order = OrderOf(node);
    const Twin* twin = order != nullptr ? TwinOf(node.inputs[0]) : nullptr;
    if (twin == nullptr || *order != ToChannelsFirst(twin->rank)) return false;
    graph_.nodes.push_back({.op = Op::Identity, .name = node.name, .inputs = {twin->id}, .outputs = node.outputs});
    return true;
  }

  // False if one is out of range.
  static bool MoveAxes(Integers& axes, int64_t rank) {
    for (int64_t& axis : axes) {
      if (axis < -rank || axis >= rank) return false;
      axis = ToChannelsLast(rank)[axis < 0 ? axis + rank : axis];
    }
    return true;
  }

  bool MoveAxesInput(Node& node, size_t input, int64_t rank, Integers& axes) {
    axes = ConstantInput(node, input).value_or(Integers());
    if (axes.empty() || !MoveAxes(axes, rank)) return false;
    node.inputs[input] = Appender(graph_).Constant(IntegerList(axes));
    return true;
  }

  static bool MoveAxisAttribute(Node& node, int64_t rank) {
    const auto axis = std::ranges::find(node.attributes, "axis", &Attribute::name);
    Integers* axes = axis != node.attributes.end() ? std::get_if<Integers>(&axis->value) : nullptr;
    return axes != nullptr && MoveAxes(*axes, rank);
  }

  // The others must be images of the same rank, or constants that broadcast to one.
  bool MoveOperands(Node& node, int64_t rank) {
    const bool takes_lists = node.op == Op::QuantizeLinear || node.op == Op::DequantizeLinear;
    const auto fits = [&](ValueId id) {
      if (const Twin* twin = TwinOf(id)) return twin->rank == rank && (!takes_lists || id == node.inputs[0]);
      const Tensor* constant = Constant(id);
      if (constant == nullptr) return id == kNoValue;
      // A scale of a higher rank is for blocks along an axis, even if there is only one.
      return takes_lists ? constant->count() == 1 && constant->shape.size() <= 1 : constant->shape.size() <= rank;
    };
    if (!std::ranges::all_of(node.inputs, fits)) return false;
    for (ValueId& id : node.inputs) {
      if (const Twin* twin = TwinOf(id)) {
        id = twin->id;
      } else if (id != kNoValue && (Constant(id)->count() != 1 || node.op == Op::Concat)) {
        Tensor widened = *Constant(id);
        while (widened.shape.size() < rank && node.op != Op::Concat) widened.shape.Insert(0, 1);
        const Appender append(graph_, node.name);
        id = append.Add(Op::Transpose, {append.Constant(std::move(widened))}, {{"perm", ToChannelsFirst(rank)}});
      }
    }
    return true;
  }

  bool MovePads(Node& node, int64_t rank) {
    const std::optional<Integers> pads = ConstantInput(node, 1);
    if (!pads || std::ssize(*pads) != 2 * rank || node.inputs.size() > 3) return false;
    Integers moved;
    for (const int64_t side : {int64_t{0}, rank}) {
      for (const int64_t axis : ToChannelsFirst(rank)) moved.push_back((*pads)[side + axis]);
    }
    node.inputs[1] = Appender(graph_).Constant(IntegerList(moved));
    return true;
  }

  // Makes a node read twins. Its results are then twins too, unless `is_final` says that they are as they were.
  bool Move(Node& node, int64_t rank, bool& is_final) {
    if (IsElementwise(node.op)) return MoveOperands(node, rank);
    if (node.op == Op::Concat) return MoveAxisAttribute(node, rank) && MoveOperands(node, rank);
    if (TwinOf(node.inputs[0]) == nullptr) return false;
    node.inputs[0] = TwinOf(node.inputs[0])->id;
    Integers axes;
    if (node.op == Op::Split) return MoveAxisAttribute(node, rank);
    if (node.op == Op::Pad) return MovePads(node, rank);
    if (node.op == Op::Slice) return MoveAxesInput(node, 3, rank, axes);
    if (node.op < Op::ReduceSum || node.op > Op::ReduceLogSumExp || !MoveAxesInput(node, 1, rank, axes)) return false;
    const std::optional<int64_t> keeps = AttributeOr<int64_t>(node, "keepdims", 1);
    if (!keeps) return false;
    is_final = *keeps == 0;
    // Without the channels, or without all that lies between them and the batch, the two orders are the same.
    return !is_final || std::ranges::count(axes, 1) > 0 ||
           std::ranges::count_if(axes, [](int64_t axis) { return axis > 1; }) == rank - 2;
  }

  bool Sink(const Node& node) {
    const auto first = std::ranges::find_if(node.inputs, [&](ValueId id) { return TwinOf(id) != nullptr; });
    if (first == node.inputs.end() || !node.graphs.empty()) return false;
    const int64_t rank = TwinOf(*first)->rank;
    Node moved = node;
    bool is_final = false;
    if (!Move(moved, rank, is_final)) return false;
    std::vector<Node> transposes;
    for (ValueId& id : moved.outputs) {
      if (is_final || id == kNoValue) continue;
      const ValueId old = std::exchange(id, AppendValue(graph_));
      twins_[old] = {id, rank};
      transposes.push_back({.op = Op::Transpose,
                            .name = node.name,
                            .inputs = {id},
                            .outputs = {old},
                            .attributes = {{"perm", ToChannelsLast(rank)}}});
    }
    graph_.nodes.push_back(std::move(moved));
    std::ranges::move(transposes, std::back_inserter(graph_.nodes));
    return true;
  }

  Graph& graph_;
  std::vector<bool> constants_;
  std::unordered_set<ValueId> images_;
  std::unordered_map<ValueId, Twin> twins_;
};

}  // namespace

bool SinkTransposes(Graph& graph) { return Sinker(graph).Run(); }

}  // namespace strida
