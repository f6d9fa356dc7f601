#pragma once

#include <vector>

#include "lazy/node.h"

namespace strida::lazy {

// Writes pending nodes as a Graph. What exists already becomes leaves: values that the graph does not define, and that
// the caller turns into inputs or constants. The expressions must outlive it, and only one may be at work.
class GraphWriter {
 public:
  struct Leaf {
    ValueId id;
    DType type;
    const Expr* done = nullptr;  // Null for a number.
    Scalar number;
    // False for a number that a result consists of alone: as a constant, that would be kept for as long as its plan.
    bool may_fold = true;

    Result<strida::Tensor> NumberAsTensor() const;
  };
  struct Written {
    Node* node;
    ValueId id;
    int readers = 0;  // Among the expressions that were added, and the operands of their nodes.
  };

  ValueId Add(const Expr& expr);
  ValueId Add(Node& pending);
  // Makes a pending node a value that the caller defines. Call it before Add.
  ValueId AddInput(Node& pending);
  ValueId NewValue();

  Graph& graph() { return graph_; }
  const std::vector<Leaf>& leaves() const { return leaves_; }
  // Operands come before their readers.
  const std::vector<Written>& nodes() const { return nodes_; }
  bool Has(const Node& node) const { return node.mark < nodes_.size() && nodes_[node.mark].node == &node; }

 private:
  void Write(Node& node);
  ValueId Read(const Expr& expr, bool may_fold);
  ValueId ReadDone(const Expr& expr);
  ValueId AddNumber(DType type, Scalar number, bool may_fold);

  Graph graph_;
  std::vector<Leaf> leaves_;
  std::vector<Written> nodes_;
};

}  // namespace strida::lazy
