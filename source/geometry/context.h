#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "geometry/environment.h"
#include "graph/graph.h"
#include "program/contents.h"
#include "program/program.h"

namespace strida {

// Ends the plan before the node that returns it.
Status NotYetKnown();

// What a geometry computer sees of one node. The messages of the errors that it returns need not name the node.
class Context {
 public:
  Context(const Node& node, std::vector<Item> inputs, Program& program, Contents& contents, Environment& environment);

  const Node& node() const { return node_; }
  Op op() const { return node_.op; }
  Program& program() const { return program_; }
  Environment& environment() const { return environment_; }
  ArraySource& arrays() const { return environment_; }

  // The registry row has been checked: required inputs are present, and each is a tensor or an array as it says.
  int input_count() const { return static_cast<int>(inputs_.size()); }
  // Null if the input is left out.
  Value input(int i) const { return i < input_count() ? std::get<Value>(inputs_[i]) : Value(); }
  Item& item(int i) { return inputs_[i]; }

  int output_count() const { return static_cast<int>(node_.outputs.size()); }
  bool wants_output(int i) const { return i < output_count() && node_.outputs[i] != kNoValue; }
  // Ignores an output that is not wanted. It always succeeds, so that a computer can end with it.
  Status SetOutput(Item item, int i = 0);

  // Attributes. One of the wrong kind gives the fallback, and fails the node when its computer returns.
  bool Has(std::string_view name) const { return node_.Find(name) != nullptr; }
  int64_t Int(std::string_view name, int64_t fallback);
  float Float(std::string_view name, float fallback);
  std::string String(std::string_view name, std::string_view fallback);
  Dims Ints(std::string_view name, const Dims& fallback = {});
  const Tensor* TensorAttribute(std::string_view name);

  // The elements of a small tensor, such as a shape, in row-major order. If they are known only once the plan has
  // run, the error is kNotYetKnown: return it, and the node is lowered again at the start of the next plan. `what`
  // names the input in the message about a wrong type.
  Result<std::vector<Extent>> ReadIntegers(Value value, std::string_view what);
  // The same for any numeric type, pinned.
  Result<std::vector<double>> ReadReals(Value value);
  // The integers of a small tensor if they are constants or follow symbols, with no new guard. This is for computers
  // that can also do without them.
  std::optional<std::vector<Extent>> PeekIntegers(Value value);

  // For the lowering driver.
  const Status& attribute_status() const { return attribute_status_; }
  std::vector<Item>& outputs() { return outputs_; }

 private:
  template <typename T>
  const T* Find(std::string_view name, std::string_view kind, bool single);

  const Node& node_;
  std::vector<Item> inputs_;
  std::vector<Item> outputs_;
  Program& program_;
  Contents& contents_;
  Environment& environment_;
  Status attribute_status_;
};

}  // namespace strida
