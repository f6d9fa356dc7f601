#include "lazy/graph_writer.h"

#include <algorithm>

#include "schema/op_generated.h"

namespace strida::lazy {
namespace {

// A view that is read twice is one leaf, if it is among the last few. Searching all would make a long cat quadratic.
constexpr size_t kLeavesSearched = 16;

// A few integers, with their memory.
class IntegerBuffer final : public Buffer {
 public:
  explicit IntegerBuffer(Dims integers) : integers_(std::move(integers)) {
    host_ = reinterpret_cast<std::byte*>(integers_.data());
    size_ = integers_.size() * sizeof(int64_t);
  }

 private:
  Dims integers_;
};

}  // namespace

Result<strida::Tensor> GraphWriter::Leaf::NumberAsTensor() const {
  Result<strida::Tensor> tensor = strida::Tensor::Allocate(type, {});
  if (tensor.ok()) Store(type, tensor->data(), number);
  return tensor;
}

ValueId GraphWriter::NewValue() {
  graph_.values.emplace_back();
  return static_cast<ValueId>(graph_.values.size()) - 1;
}

ValueId GraphWriter::AddInput(Node& pending) {
  pending.mark = nodes_.size();
  return nodes_.emplace_back(Written{&pending, NewValue()}).id;
}

ValueId GraphWriter::Add(const Expr& expr) {
  if (expr.node->kind == Node::kPending) Add(*expr.node);
  return Read(expr, false);
}

// Without recursion, since a trace can be of any length.
ValueId GraphWriter::Add(Node& pending) {
  std::vector<std::pair<Node*, size_t>> path;
  if (!Has(pending)) path.emplace_back(&pending, 0);
  while (!path.empty()) {
    Node& node = *path.back().first;
    const size_t next = path.back().second++;
    if (next == node.operands.size()) {
      Write(node);
      path.pop_back();
    } else if (Node& operand = *node.operands[next].node; operand.kind == Node::kPending && !Has(operand)) {
      path.emplace_back(&operand, 0);
    }
  }
  return nodes_[pending.mark].id;
}

void GraphWriter::Write(Node& node) {
  const bool has_data = std::any_of(node.operands.begin(), node.operands.end(),
                                    [](const Expr& operand) { return operand.node->kind != Node::kNumber; });
  strida::Node written{.op = node.op, .attributes = node.details.attributes};
  written.inputs.reserve(node.operands.size() + 1);
  for (const Expr& operand : node.operands) written.inputs.push_back(Read(operand, has_data));
  if (const std::optional<Dims>& integers = node.details.integers) {
    written.inputs.push_back(NewValue());
    graph_.values.back().constant = {DType::kInt64, {integers->size()}, std::make_shared<IntegerBuffer>(*integers)};
  }
  written.outputs.assign(node.details.output + 1, kNoValue);
  written.outputs.back() = AddInput(node);
  graph_.nodes.push_back(std::move(written));
}

ValueId GraphWriter::Read(const Expr& expr, bool may_fold) {
  const Node& node = *expr.node;
  if (node.kind == Node::kDone) return ReadDone(expr);
  ValueId whole = kNoValue;
  if (node.kind == Node::kNumber) {
    whole = AddNumber(node.type, node.number, may_fold && expr.rank() == 0);
  } else {
    whole = nodes_[node.mark].id;
    ++nodes_[node.mark].readers;
  }
  if (expr.shape() == node.shape && expr.layout.offset == 0 && expr.layout.IsDense()) return whole;
  const ValueId offset = AddNumber(DType::kInt64, {expr.layout.offset}, true);
  const ValueId view = NewValue();
  graph_.nodes.push_back({.op = Op::StridedRead,
                          .inputs = {whole, offset},
                          .outputs = {view},
                          .attributes = {Ints("sizes", expr.shape()), Ints("strides", expr.layout.strides)}});
  return view;
}

ValueId GraphWriter::ReadDone(const Expr& expr) {
  for (const Leaf& leaf : std::span(leaves_).last(std::min(leaves_.size(), kLeavesSearched))) {
    if (leaf.done != nullptr && leaf.done->node == expr.node && leaf.done->layout == expr.layout) return leaf.id;
  }
  return leaves_.emplace_back(Leaf{.id = NewValue(), .type = expr.type(), .done = &expr, .may_fold = false}).id;
}

ValueId GraphWriter::AddNumber(DType type, Scalar number, bool may_fold) {
  return leaves_.emplace_back(Leaf{.id = NewValue(), .type = type, .number = number, .may_fold = may_fold}).id;
}

}  // namespace strida::lazy
