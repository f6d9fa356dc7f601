#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "convert/constant_part.h"
#include "convert/literals.h"

namespace strida {

// Builds one graph for an importer of any format. A nested graph has a builder of its own, which may read the values
// of the builders around it.
//
// Together they have limits. Beyond those they store nothing more and hand out stand-in values, so an importer need
// only call CheckLimits after each operator of its source.
class GraphBuilder {
 public:
  // A value that a loop's body makes in each pass, and that the loop stacks on a new axis.
  struct Stack {
    ValueId element;        // In the body.
    DeclaredType declared;  // Of the element. It gives the result's type and shape when there are no passes.
    ValueId result;         // In the graph around the loop.
    int64_t axis = 0;
    bool reversed = false;
  };

  explicit GraphBuilder(GraphBuilder* outer = nullptr);

  Status CheckLimits() const;

  bool is_nested() const { return outer_ != nullptr; }

  // A value that is yet to be defined.
  ValueId AddValue(std::string_view name);
  ValueId AddInput(std::string_view name, DeclaredType declared);
  ValueId AddConstant(Tensor tensor);
  ValueId AddIntegers(std::span<const int64_t> values);
  // Defines a value, or gives an input its default.
  void SetConstant(ValueId id, Tensor tensor);
  // Null unless the value can never be anything else.
  const Tensor* FindConstant(ValueId id) const;
  // The same, but it also computes what depends on constants alone, unless that has more than `most` elements.
  std::optional<Tensor> Evaluate(ValueId id, int64_t most, const Evaluator& evaluate, Allowance& allowance);
  // Whether the value is an array, as far as declarations and the nodes so far tell.
  bool IsArray(ValueId id) const { return id != kNoValue && is_array_[id]; }
  void Declare(ValueId id, DeclaredType declared) { graph_.values[id].declared = std::move(declared); }
  void Rename(ValueId id, std::string name) { graph_.values[id].name = std::move(name); }
  ValueId value_count() const { return static_cast<ValueId>(graph_.values.size()); }
  void AddOutput(ValueId id, DeclaredType declared = {});

  void AddNode(Node node);
  // Adds a node with one new output, and returns that.
  ValueId Apply(Op op, const std::string& name, std::vector<ValueId> inputs, std::vector<Attribute> attributes = {});
  // The node and the body lack only what op.fbs calls captured values, and what the stacks need.
  void AddLoop(Node loop, GraphBuilder body, std::span<const Stack> stacks);
  void AddIf(Node node, GraphBuilder then_branch, GraphBuilder else_branch);

  // For formats that refer to values by name. A name hides the same one in the graphs around.
  Status Bind(std::string_view name, ValueId id);
  Result<ValueId> Find(std::string_view name);
  // The value here that stands for one of the graph directly around.
  ValueId Capture(ValueId outer_id);

  Graph Finish() && { return std::move(graph_); }

 private:
  // Of a main graph and all that are nested in it.
  struct Usage {
    int64_t nodes = 0;
    uint64_t size_bytes = 0;
    int depth = 0;
  };

  bool IsFull() const;
  // Marks the results of a Loop or If that are arrays in `nested`, whose last outputs they are.
  void MarkArrays(const Node& node, const GraphBuilder& nested);
  // Takes these values of the outer graph as its last inputs.
  Graph Close(std::span<const ValueId> outer_ids) &&;

  GraphBuilder* outer_;
  int depth_;
  std::shared_ptr<Usage> usage_;
  Graph graph_;
  std::vector<bool> is_input_;
  std::vector<bool> is_array_;
  std::vector<int> constant_nodes_;  // By value: the node that yields it, if that depends on constants alone, or -1.
  std::unordered_map<ValueId, Tensor> evaluated_;
  std::unordered_map<std::string, ValueId> names_;
  std::unordered_map<ValueId, ValueId> inner_ids_;  // By outer id.
  std::vector<ValueId> captured_;                   // The outer ids that are not constants, in order of first use.
};

}  // namespace strida
