#pragma once

#include <initializer_list>
#include <string>
#include <vector>

#include "convert/graph_builder.h"
#include "schema/op_generated.h"

// For importers that expand one operator into many.
namespace strida {

// Adds nodes to a graph, all under the name of the node that they stand for.
class Emitter {
 public:
  Emitter(GraphBuilder& builder, std::string name) : builder_(builder), name_(std::move(name)) {}

  GraphBuilder& builder() const { return builder_; }
  const std::string& name() const { return name_; }

  ValueId operator()(Op op, std::vector<ValueId> inputs, std::vector<Attribute> attributes = {}) const;
  // The same for an operator with several outputs.
  std::vector<ValueId> Several(Op op, size_t count, std::vector<ValueId> inputs,
                               std::vector<Attribute> attributes = {}) const;
  // Makes `output`, which may be left out, the same as `value`.
  void Define(ValueId output, ValueId value) const;

  ValueId Integer(int64_t value) const;
  ValueId Integers(const std::vector<int64_t>& values) const;
  // A scalar with the element type of `like`.
  ValueId Number(float value, ValueId like) const;

  // The bias may be left out.
  ValueId Plus(ValueId x, ValueId bias) const { return bias == kNoValue ? x : (*this)(Op::Add, {x, bias}); }
  ValueId Cast(ValueId x, DType type) const;
  ValueId Reshape(ValueId x, ValueId shape) const;  // A size of 0 is just that.
  ValueId Transpose(ValueId x, std::vector<int64_t> order) const;
  ValueId Concat(std::vector<ValueId> parts, int64_t axis = 0) const;
  ValueId Squeeze(ValueId x, int64_t axis) const { return (*this)(Op::Squeeze, {x, Integers({axis})}); }
  ValueId Unsqueeze(ValueId x, int64_t axis) const { return (*this)(Op::Unsqueeze, {x, Integers({axis})}); }
  // Indices [start, end) of an axis, by Python's rules.
  ValueId Slice(ValueId x, int64_t axis, int64_t start, int64_t end = INT64_MAX) const;

  // These give scalars.
  ValueId Length(ValueId x, int64_t axis) const;
  ValueId Rank(ValueId x) const;
  // Joins scalars into a list.
  ValueId List(std::initializer_list<ValueId> scalars) const;
  // One index of the first axis, which is dropped.
  ValueId Select(ValueId x, int64_t index) const;
  // Cuts the last axis into parts, which are equal unless `lengths` is given.
  std::vector<ValueId> Split(ValueId x, int count, ValueId lengths = kNoValue) const;
  // From [batch, classes] logits, [batch, count] classes as int64. The attributes are RandomUniform's.
  ValueId DrawClasses(ValueId logits, ValueId count, std::vector<Attribute> attributes) const;

  // These give `value`, in a run that fails unless `numbers` are as required. `what` names those in the message.
  ValueId RequireEqual(ValueId value, std::string what, ValueId numbers, ValueId expected) const;
  ValueId RequireBetween(ValueId value, const std::string& what, ValueId numbers, ValueId least, ValueId most) const;

 private:
  GraphBuilder& builder_;
  std::string name_;
};

// Builds a Loop that makes a given number of passes.
class CountedLoop {
 public:
  CountedLoop(const Emitter& outer, ValueId count);

  const Emitter& body() const { return body_; }
  ValueId pass() const { return pass_; }

  // These take a value from around the loop, and return one of the body.
  ValueId Capture(ValueId outer_id) { return builder_.Capture(outer_id); }
  ValueId Carry(ValueId initial, DeclaredType declared = {});
  // One slice in each pass.
  ValueId Scan(ValueId tensor, int64_t axis = 0, bool backward = false);

  // Gives the next of the carried values, in the order of Carry. `result` is its value after the loop.
  void Yield(ValueId next, ValueId result);
  void Stack(const GraphBuilder::Stack& stack) { stacks_.push_back(stack); }
  void Finish() &&;

 private:
  GraphBuilder& outer_;
  GraphBuilder builder_;
  Emitter body_;
  Node loop_;
  ValueId pass_;
  std::vector<GraphBuilder::Stack> stacks_;
};

}  // namespace strida
