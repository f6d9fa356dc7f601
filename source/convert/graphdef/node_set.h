#pragma once

#include <map>
#include <span>
#include <unordered_map>

#include "convert/graphdef/dataflow.h"
#include "convert/graphdef/messages.h"

namespace strida::tf {

// The nodes of a graph or a function, and what their names refer to. Each given tensor, an argument or an input of the
// model, becomes a node of its own after the others.
class NodeSet {
 public:
  // A function's nodes write "node:output:index", and a graph's "node:index".
  static Result<NodeSet> OfFunction(const GraphDef& graph, const FunctionDef& function);
  static Result<NodeSet> OfGraph(const GraphDef& graph, std::span<const std::string> given);

  const Dataflow& flow() const { return *flow_; }
  // Null for a given tensor.
  const NodeDef* definition(int node) const { return node < std::ssize(*nodes_) ? &(*nodes_)[node] : nullptr; }
  Endpoint given(size_t i) const { return {static_cast<int>(nodes_->size() + i), 0}; }

  Result<int> FindNode(std::string_view name) const;
  Result<Endpoint> Find(std::string_view name) const;
  std::string NameOf(Endpoint endpoint) const;
  // As far as its attributes and its rule tell.
  int CountOutputs(int node) const;
  // False if the names by which it is read cannot be put in order.
  bool KnowsOutputs(int node) const;

 private:
  Status Index();
  // The number of all outputs, if none has that name.
  int OutputPosition(std::string_view op, std::optional<std::string_view> name) const;
  Status Connect(std::span<const std::string_view> given_names);

  const GraphDef* graph_ = nullptr;
  const std::vector<NodeDef>* nodes_ = nullptr;
  bool is_function_ = false;
  std::unordered_map<std::string_view, int> numbers_;
  std::unordered_map<std::string_view, Endpoint> arguments_;
  std::map<Endpoint, Endpoint> replaced_;
  std::optional<Dataflow> flow_;
};

}  // namespace strida::tf
