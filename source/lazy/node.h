// Recorded work. Nodes are values: nothing that can read one ever sees it change. Aliasing is in storage.h.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "graph/graph.h"
#include "lazy/strides.h"
#include "program/scalar.h"
#include "runtime/memory.h"

namespace strida::lazy {

class Device;
struct Node;

// Elements of a node, by their addresses in its row-major result.
struct Expr {
  std::shared_ptr<Node> node;
  Layout layout;

  DType type() const;
  Device& device() const;
  const Dims& shape() const { return layout.sizes; }
  int rank() const { return layout.rank(); }
  // Whether it is all of the node's elements in their order, under any shape.
  bool IsWhole() const;
};

// What an operator takes beside its operands.
struct Details {
  std::vector<Attribute> attributes;  // Of integers.
  std::optional<Dims> integers;       // A last input, such as the axes of a reduction.
  int output = 0;                     // Which of the operator's outputs the node is.
};

struct Node : std::enable_shared_from_this<Node> {
  enum Kind { kNumber, kPending, kDone };

  Node(Kind node_kind, Device& home, DType element_type, Dims sizes)
      : kind(node_kind), device(home), type(element_type), shape(std::move(sizes)) {}
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  ~Node();

  bool is_traced() const { return trace && *trace; }
  // Turns a pending node into one that is done, which lets go of its operands.
  void Complete(Ref<Block> result);

  Kind kind;
  Device& device;
  DType type;
  Dims shape;
  // Whether work that depends on it cannot wait: it is memory that other code may change, or it may fail on its data.
  bool urgent = false;

  Scalar number;  // kNumber.

  Ref<Block> block;  // kDone. Null if it is empty.
  int64_t base = 0;  // Where in the block its address 0 is, in elements.

  Op op{};  // kPending, as are the rest.
  std::vector<Expr> operands;
  Details details;
  bool elementwise = false;
  int weight = 0;                     // At least the number of pending nodes that it needs, itself included.
  bool computed_before = false;       // Within another's plan, and not kept.
  std::shared_ptr<const bool> trace;  // Whether the trace on whose inputs it depends is still open.
  bool is_trace_input = false;
  size_t mark = 0;        // For a GraphWriter.
  Node* older = nullptr;  // In the device's list.
  Node* newer = nullptr;
};

inline DType Expr::type() const { return node->type; }
inline Device& Expr::device() const { return node->device; }

inline Attribute Int(std::string name, int64_t value) { return {std::move(name), std::vector<int64_t>{value}}; }
inline Attribute Ints(std::string name, const Dims& values) {
  return {std::move(name), std::vector<int64_t>(values.begin(), values.end())};
}

// Of rank 0.
Expr Number(Device& device, DType type, Scalar value);
inline Expr Like(const Expr& x, double value) { return Number(x.device(), x.type(), Scalar::Of(x.type(), value)); }
// Row-major elements that start `base` elements into a block.
Expr Done(Device& device, DType type, const Dims& shape, Ref<Block> block, int64_t base = 0);

// A node of an operator, which the caller has checked. There is at least one operand.
Expr Record(Op op, std::vector<Expr> operands, DType type, const Dims& shape, Details details = {});
// An elementwise operator. Each operand has rank 0 or that of the result. The default type is that of the last.
Expr Apply(Op op, std::vector<Expr> operands, DType type = DType::kUnknown, Details details = {});
Expr Cast(Expr x, DType type);
// A new node of just these elements.
Expr Copy(Expr x);
// The same, unless they already are a node's.
Expr Whole(Expr x);
Expr Permute(Expr x, const Axes& order);
Expr Broadcast(Expr x, const Dims& shape);
Expr Reshape(Expr x, const Dims& shape);

}  // namespace strida::lazy
