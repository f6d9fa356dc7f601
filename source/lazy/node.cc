#include "lazy/node.h"

#include <algorithm>

#include "lazy/device.h"
#include "schema/op_generated.h"

namespace strida::lazy {
namespace {

constexpr int kMaxWeight = 1 << 20;

Expr AllOf(std::shared_ptr<Node> node) {
  Layout layout = Contiguous(node->shape);
  return {std::move(node), std::move(layout)};
}

}  // namespace

bool Expr::IsWhole() const {
  return node->kind != Node::kNumber && layout.offset == 0 && layout.count() == ElementCount(node->shape) &&
         IsContiguous(layout);
}

// A trace's chain can be too long for destructors to follow by recursion.
Node::~Node() {
  device.Unlist(*this);
  while (!operands.empty()) {
    const std::shared_ptr<Node> last = std::move(operands.back().node);
    operands.pop_back();
    if (last.use_count() > 1 || last->trace == nullptr) continue;
    STRIDA_ATTEMPT {
      for (; !last->operands.empty(); last->operands.pop_back()) operands.push_back(std::move(last->operands.back()));
    }
    STRIDA_RECOVER(const std::bad_alloc&) {}  // Then it frees the rest itself.
  }
}

void Node::Complete(Ref<Block> result) {
  device.Unlist(*this);
  kind = kDone;
  block = std::move(result);
  urgent = false;
  weight = 0;
  operands = std::vector<Expr>();
  trace = nullptr;
}

Expr Number(Device& device, DType type, Scalar value) {
  Expr number = AllOf(std::make_shared<Node>(Node::kNumber, device, type, Dims()));
  number.node->number = value;
  return number;
}

Expr Done(Device& device, DType type, const Dims& shape, Ref<Block> block, int64_t base) {
  Expr done = AllOf(std::make_shared<Node>(Node::kDone, device, type, shape));
  done.node->block = std::move(block);
  done.node->base = base;
  return done;
}

Expr Record(Op op, std::vector<Expr> operands, DType type, const Dims& shape, Details details) {
  Device& device = operands[0].device();
  if (ElementCount(shape) == 0) return Done(device, type, shape, {});
  auto node = std::make_shared<Node>(Node::kPending, device, type, shape);
  node->op = op;
  node->details = std::move(details);
  node->weight = 1;
  for (const Expr& operand : operands) {
    node->urgent = node->urgent || operand.node->urgent;
    node->weight = std::min(node->weight + operand.node->weight, kMaxWeight);
    if (operand.node->is_traced()) node->trace = operand.node->trace;
  }
  node->operands = std::move(operands);
  if (!node->is_traced()) device.List(*node);
  return AllOf(std::move(node));
}

Expr Apply(Op op, std::vector<Expr> operands, DType type, Details details) {
  Dims shape;
  for (const Expr& operand : operands) {
    if (shape.empty()) shape = operand.shape();
    for (int a = 0; a < operand.rank(); ++a) {
      if (shape[a] == 1) shape[a] = operand.shape()[a];
    }
  }
  if (type == DType::kUnknown) type = operands.back().type();
  Expr result = Record(op, std::move(operands), type, shape, std::move(details));
  result.node->elementwise = true;
  return result;
}

Expr Cast(Expr x, DType type) {
  if (x.type() == type) return x;
  if (x.node->kind == Node::kNumber) {
    return {Number(x.device(), type, strida::Cast(x.type(), type, x.node->number)).node, x.layout};
  }
  return Apply(Op::Cast, {std::move(x)}, type, {.attributes = {Int("to", static_cast<int64_t>(type))}});
}

Expr Copy(Expr x) {
  const DType type = x.type();
  const Dims shape = x.shape();
  return Record(Op::Identity, {std::move(x)}, type, shape);
}

Expr Whole(Expr x) {
  const bool shared = x.node->urgent && x.node->kind == Node::kDone;
  return x.IsWhole() && !shared ? std::move(x) : Copy(std::move(x));
}

Expr Permute(Expr x, const Axes& order) {
  x.layout = Permuted(x.layout, order);
  return x;
}

Expr Broadcast(Expr x, const Dims& shape) {
  x.layout = Broadcast(x.layout, shape);
  return x;
}

Expr Reshape(Expr x, const Dims& shape) {
  std::optional<Layout> layout = Reshaped(x.layout, shape);
  if (!layout) return Reshape(Copy(std::move(x)), shape);
  x.layout = *std::move(layout);
  return x;
}

}  // namespace strida::lazy
