// A TensorFlow graph is a set of nodes in no order, and in version 1 its loops are cycles. This finds the structure.
#pragma once

#include <compare>
#include <string_view>
#include <vector>

#include "core/status.h"

namespace strida::tf {

// An output of a node.
struct Endpoint {
  int node = 0;
  int index = 0;

  // NOLINTNEXTLINE(modernize-use-nullptr): it misreads the comparison with 0 that is generated.
  friend auto operator<=>(const Endpoint&, const Endpoint&) = default;
};

struct FlowNode {
  enum Kind { kPlain, kCheap, kIdentity, kEnter, kExit, kMerge, kSwitch, kCaseSwitch, kLoopCond, kNextIteration };
  static Kind KindOf(std::string_view op);

  std::string_view name;
  Kind kind = kPlain;      // One that is cheap, or an identity, may be repeated.
  std::string_view frame;  // Of an Enter.
  std::vector<Endpoint> inputs;
  std::vector<int> controls;  // Further nodes that run first.
};

struct Schedule;

struct Step {
  // An alias passes its first input on: it is what remains of Enter, Switch, LoopCond and NextIteration.
  enum Kind { kNode, kAlias, kWhile, kIf, kCase };
  Kind kind = kNode;
  int node = 0;
  // The rest is for the last three, as in Operation. An output that nothing reads has the node -1.
  std::vector<Endpoint> inputs;
  std::vector<Endpoint> outputs;
  std::vector<Schedule> parts;
};

// Its steps may read what those around it yield.
struct Schedule {
  std::vector<Endpoint> inputs;
  std::vector<Endpoint> outputs;
  std::vector<Step> steps;
};

class Dataflow {
 public:
  static Result<Dataflow> Analyze(std::vector<FlowNode> nodes);

  const std::vector<FlowNode>& nodes() const { return nodes_; }
  // Each comes after those that it reads, but for the edges that close loops.
  const std::vector<int>& order() const { return order_; }
  bool IsInsideControlFlow(int node) const { return homes_[node] != 0; }

  // Of all that these outputs and nodes need.
  Result<Schedule> Plan(const std::vector<Endpoint>& outputs, std::vector<int> targets) const;

 private:
  class Planner;

  // A loop, or the nodes that run only for one value of a condition. Region 0 is the whole graph.
  struct Region {
    int parent = 0;
    bool is_loop = false;
    Endpoint condition;
    int value = 0;         // Which output of a Switch leads here.
    bool is_case = false;  // Whether the condition is an index, not a bool.
  };

  Status Sort();
  Status Locate();
  int Depth(int region) const;
  // Whether these are the branches of one choice, each once.
  bool AreBranches(const std::vector<int>& regions) const;
  bool IsLoopMerge(int node) const;
  bool IsLoopSwitch(int node) const;
  bool JoinsBranches(int node) const { return nodes_[node].kind == FlowNode::kMerge && homes_[node] != places_[node]; }

  std::vector<FlowNode> nodes_;
  std::vector<int> order_;
  std::vector<Region> regions_;
  // By node: the region in which it runs, and the one whose schedule it belongs to. They differ for an Exit and for the
  // Merge of branches, which stand for the whole loop or choice.
  std::vector<int> places_;
  std::vector<int> homes_;
  std::vector<std::vector<int>> sides_;  // For such a Merge, the regions that its inputs come from.
};

}  // namespace strida::tf
