// Softmax and LogSoftmax as some exporters spell them out. As one operator they take one pass, can join attention, and
// keep the digits of a log-probability that is close to zero.

#include <optional>

#include "convert/simplify/passes.h"
#include "schema/op_generated.h"

namespace strida {
namespace {

class Finder {
 public:
  explicit Finder(const Graph& graph) : graph_(graph), constants_(FindConstants(graph)), makers_(graph.values.size()) {
    for (const Node& node : graph.nodes) {
      if (!node.outputs.empty() && node.outputs[0] != kNoValue) makers_[node.outputs[0]] = &node;
    }
  }

  // With d = x - max(x), it is exp(d) / sum(exp(d)), or else d - log(sum(exp(d))).
  void Rewrite(Node& last) const {
    const bool log = last.op == Op::Sub;
    if ((!log && last.op != Op::Div) || last.inputs.size() != 2) return;
    const ValueId total = log ? Operand(last.inputs[1], Op::Log, 0) : last.inputs[1];
    const ValueId powers = Operand(total, Op::ReduceSum, 0);
    const ValueId shifted = Operand(powers, Op::Exp, 0);
    const ValueId x = Operand(shifted, Op::Sub, 0);
    const ValueId largest = Operand(shifted, Op::Sub, 1);
    if (x == kNoValue || Operand(largest, Op::ReduceMax, 0) != x || last.inputs[0] != (log ? shifted : powers)) return;
    const std::optional<int64_t> axis = KeptAxis(*makers_[total]);
    if (!axis || axis != KeptAxis(*makers_[largest])) return;
    last.op = log ? Op::LogSoftmax : Op::Softmax;
    last.inputs = {x};
    last.attributes = {IntAttribute("axis", *axis)};
  }

 private:
  // kNoValue unless a node of that kind makes `id`.
  ValueId Operand(ValueId id, Op op, size_t i) const {
    const Node* maker = id != kNoValue ? makers_[id] : nullptr;
    return maker != nullptr && maker->op == op && i < maker->inputs.size() ? maker->inputs[i] : kNoValue;
  }

  // The one axis that a reduction folds and keeps.
  std::optional<int64_t> KeptAxis(const Node& reduction) const {
    if (reduction.inputs.size() != 2 || AttributeOr<int64_t>(reduction, "keepdims", 1) != 1) return std::nullopt;
    const Tensor* axes = ConstantOf(graph_, constants_, reduction.inputs[1]);
    if (axes == nullptr || axes->type != DType::kInt64 || axes->count() != 1) return std::nullopt;
    return axes->elements<int64_t>()[0];
  }

  const Graph& graph_;
  std::vector<bool> constants_;
  std::vector<const Node*> makers_;  // By value.
};

}  // namespace

void FindSoftmaxes(Graph& graph) {
  const Finder finder(graph);
  for (Node& node : graph.nodes) finder.Rewrite(node);
}

}  // namespace strida
