#pragma once

#include <unordered_map>
#include <vector>

#include "geometry/context.h"

namespace strida {

// When each value of a graph exists, in node numbers.
struct Lifetimes {
  static constexpr int kInput = -1;
  static constexpr int kConstant = -2;

  explicit Lifetimes(const Graph& graph);

  std::vector<int> defined;    // A node, kInput or kConstant.
  std::vector<int> last_read;  // -1 if never, and the number of nodes for an output.
};

// Checks how many inputs and outputs each node has, in nested graphs too.
Status CheckSignatures(const Graph& graph);

// Whether the node runs on the host, between plans.
bool RunsOnHost(const Node& node, const CustomOperators& custom);

// Lowers a run of a graph's nodes, whose signatures have been checked, into a Program.
class Lowering {
 public:
  Lowering(const Graph& graph, const Lifetimes& lifetimes, Program& program, Environment& environment);

  // Lowers nodes from `first` on, and returns the one at which it stopped: control flow, a node that runs on the host
  // or needs data which the earlier ones compute, or the end.
  Result<int> LowerFrom(int first);
  // Lowers one node, and so runs it if it is for the host.
  Status LowerNode(int index);
  // Lowers all of a graph of tensors, as part of the context's node, and gives its outputs.
  static Result<std::vector<Value>> Inline(const Graph& graph, std::span<const Value> inputs, Context& context);

  // What a graph value became. Constants and earlier values are brought in on first use.
  Item& Get(ValueId id);
  void Set(ValueId id, Value value) { items_[id] = value; }

 private:
  bool CanLower(const Node& node) const;
  Result<std::vector<Item>> TakeInputs(int index);

  const Graph& graph_;
  const Lifetimes& lifetimes_;
  Program& program_;
  Environment& environment_;
  Contents contents_;
  std::pmr::monotonic_buffer_resource memory_;
  std::pmr::unordered_map<ValueId, Item> items_{&memory_};
};

}  // namespace strida
