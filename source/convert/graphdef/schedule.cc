// Makes steps of the nodes that are needed, with a While for each frame and an If for each set of Merges.

#include <algorithm>
#include <map>
#include <numeric>
#include <unordered_map>
#include <unordered_set>

#include "convert/graphdef/dataflow.h"
#include "graph/checked_graph.h"

namespace strida::tf {

class Dataflow::Planner {
 public:
  explicit Planner(const Dataflow& flow) : flow_(flow), nodes_(flow.nodes_), leaders_(nodes_.size()) {
    std::iota(leaders_.begin(), leaders_.end(), 0);
    for (const FlowNode& node : nodes_)
      visits_left_ += kMostVisits * (1 + std::ssize(node.inputs) + std::ssize(node.controls));
  }

  Result<Schedule> Run(const std::vector<Endpoint>& outputs, std::vector<int> roots) {
    for (const Endpoint output : outputs) roots.push_back(output.node);
    FindUnits(roots);
    Schedule schedule{.outputs = outputs};
    std::vector<int> outside;
    STRIDA_TRY(Fill(schedule, 0, roots, outside));
    if (outside.empty()) return schedule;
    return InvalidArgument("node '{}' is needed outside of its loop or branch; cut the model elsewhere",
                           nodes_[outside[0]].name);
  }

 private:
  void Count(int node) { visits_left_ -= 1 + std::ssize(nodes_[node].inputs) + std::ssize(nodes_[node].controls); }

  std::vector<int> Needs(int node) {
    Count(node);
    std::vector<int> needs = nodes_[node].controls;
    for (const Endpoint input : nodes_[node].inputs) needs.push_back(input.node);
    return needs;
  }

  bool IsExit(int node) const {
    return nodes_[node].kind == FlowNode::kExit && flow_.regions_[flow_.places_[node]].is_loop;
  }

  bool IsWithin(int region, int outer) const {
    while (region != outer && region != 0) region = flow_.regions_[region].parent;
    return region == outer;
  }

  int Leader(int node) {
    while (leaders_[node] != node) node = leaders_[node] = leaders_[leaders_[node]];
    return node;
  }

  // One condition may decide several choices, one after another. So Merges form an If only if they share work.
  void JoinSharers(int merge, std::map<std::pair<int, int>, int>& owners) {
    std::unordered_set<int> seen;
    for (size_t i = 0; i < flow_.sides_[merge].size() && visits_left_ >= 0; ++i) {
      const int side = flow_.sides_[merge][i];
      std::vector<int> waiting = nodes_[merge].controls;
      visits_left_ -= std::ssize(waiting);
      for (waiting.push_back(nodes_[merge].inputs[i].node); !waiting.empty();) {
        const int node = waiting.back();
        waiting.pop_back();
        if (!IsWithin(flow_.homes_[node], side) || !seen.insert(node).second) continue;
        if (nodes_[node].kind != FlowNode::kCheap && nodes_[node].kind != FlowNode::kIdentity) {
          const auto [owner, is_new] = owners.emplace(std::pair(side, node), merge);
          leaders_[Leader(merge)] = Leader(owner->second);
          if (!is_new) continue;
        }
        std::ranges::copy(Needs(node), std::back_inserter(waiting));
      }
    }
  }

  // A unit becomes one step. It is the Exits of a loop, the Merges of an If, or any other node by itself.
  void FindUnits(std::vector<int> waiting) {
    std::vector<bool> live(nodes_.size());
    while (!waiting.empty()) {
      const int node = waiting.back();
      waiting.pop_back();
      if (!live[node]) std::ranges::copy(Needs(node), std::back_inserter(waiting));
      live[node] = true;
    }
    std::map<std::pair<int, int>, int> owners;
    std::unordered_map<int, int> first_exits;
    for (const int node : flow_.order_) {
      if (!live[node]) continue;
      if (flow_.IsLoopMerge(node)) variables_[flow_.places_[node]].push_back(node);
      if (IsExit(node)) leaders_[node] = first_exits.emplace(flow_.places_[node], node).first->second;
      if (flow_.JoinsBranches(node)) JoinSharers(node, owners);
    }
    for (const int node : flow_.order_) {
      if (live[node] && (IsExit(node) || flow_.JoinsBranches(node))) members_[Leader(node)].push_back(node);
    }
  }

  Result<Step> MakeIf(const std::vector<int>& merges, std::vector<int>& needs) {
    const std::vector<int>& sides = flow_.sides_[merges[0]];
    const Region& branch = flow_.regions_[sides[0]];
    // The sides of each Merge have the values from 0 on, and the true branch of an If comes first.
    const auto position = [&](int side) {
      return branch.is_case ? flow_.regions_[side].value : 1 - flow_.regions_[side].value;
    };
    Step step{.kind = branch.is_case ? Step::kCase : Step::kIf,
              .node = merges[0],
              .inputs = {branch.condition},
              .parts = std::vector<Schedule>(sides.size())};
    for (const int merge : merges) {
      Count(merge);
      const std::vector<int>& own = flow_.sides_[merge];
      if (own.size() != sides.size()) return InvalidModel("Merge '{}' lacks a branch", nodes_[merge].name);
      for (size_t i = 0; i < own.size(); ++i) step.parts[position(own[i])].outputs.push_back(nodes_[merge].inputs[i]);
    }
    std::vector<int> regions(sides.size());
    for (const int side : sides) regions[position(side)] = side;
    needs.push_back(branch.condition.node);
    for (size_t i = 0; i < regions.size(); ++i) {
      std::vector<int> roots;
      for (const Endpoint output : step.parts[i].outputs) roots.push_back(output.node);
      STRIDA_TRY(Fill(step.parts[i], regions[i], roots, needs));
    }
    for (const int merge : merges) {
      step.outputs.push_back({merge, 0});
      std::ranges::copy(nodes_[merge].controls, std::back_inserter(needs));
    }
    return step;
  }

  // Each variable is Enter -> Merge -> Switch, whose outputs lead to Exit and, through NextIteration, back.
  Result<Step> MakeWhile(const std::vector<int>& exits, std::vector<int>& needs) {
    const int region = flow_.places_[exits[0]];
    const std::vector<int>& merges = variables_[region];
    Step step{.kind = Step::kWhile,
              .node = exits[0],
              .outputs = std::vector(merges.size(), Endpoint{-1, 0}),
              .parts = std::vector<Schedule>(2)};
    Schedule& condition = step.parts[0];
    Schedule& body = step.parts[1];
    std::unordered_map<int, size_t> positions;
    for (const int merge : merges) positions.emplace(merge, positions.size());
    for (const int exit : exits) {
      const int gate = nodes_[exit].inputs[0].node;
      const auto variable = flow_.IsLoopSwitch(gate) ? positions.find(nodes_[gate].inputs[0].node) : positions.end();
      if (variable == positions.end() || step.outputs[variable->second].node >= 0) {
        return InvalidModel("Exit '{}' is not the one exit of a variable of its loop", nodes_[exit].name);
      }
      step.outputs[variable->second] = {exit, 0};
      condition.outputs = {nodes_[gate].inputs[1]};
    }
    std::vector<int> roots;
    for (const int merge : merges) {
      Count(merge);
      const int back = nodes_[nodes_[merge].inputs[0].node].kind == FlowNode::kNextIteration ? 0 : 1;
      needs.push_back(step.inputs.emplace_back(nodes_[merge].inputs[1 - back]).node);
      roots.push_back(body.outputs.emplace_back(nodes_[merge].inputs[back]).node);
      body.inputs.push_back({merge, 0});
    }
    condition.inputs = body.inputs;
    STRIDA_TRY(Fill(condition, region, {condition.outputs[0].node}, needs));
    STRIDA_TRY(Fill(body, region, roots, needs));
    return step;
  }

  Result<Step> MakeStep(int unit, std::vector<int>& needs) {
    const bool nests = IsExit(unit) || flow_.JoinsBranches(unit);
    // In a damaged graph, loops may lie within each other, and a condition need not lead to its branches.
    if (visits_left_ < 0 || (nests && (depth_ == kMaxGraphDepth || !members_.contains(unit)))) {
      return InvalidModel("its loops and branches are tangled at node '{}'; export it again", nodes_[unit].name);
    }
    if (nests) {
      ++depth_;
      Result<Step> step = IsExit(unit) ? MakeWhile(members_[unit], needs) : MakeIf(members_[unit], needs);
      --depth_;
      return step;
    }
    needs = Needs(unit);
    if (flow_.IsLoopSwitch(unit)) needs.pop_back();  // The body does not compute the condition.
    const FlowNode::Kind kind = nodes_[unit].kind;
    return Step{.kind = kind == FlowNode::kEnter || kind >= FlowNode::kSwitch ? Step::kAlias : Step::kNode,
                .node = unit};
  }

  // Depth first, on a stack of its own. What belongs to another region is added to `outside`.
  Status Fill(Schedule& schedule, int region, const std::vector<int>& roots, std::vector<int>& outside) {
    struct Visit {
      int unit;
      Step step;
      std::vector<int> needs;
    };
    std::unordered_map<int, bool> is_placed;
    for (const Endpoint input : schedule.inputs) is_placed[input.node] = true;
    std::vector<Visit> stack = {{.needs = {roots.rbegin(), roots.rend()}}};
    while (stack.size() > 1 || !stack.back().needs.empty()) {
      if (stack.back().needs.empty()) {
        is_placed[stack.back().unit] = true;
        schedule.steps.push_back(std::move(stack.back().step));
        stack.pop_back();
        continue;
      }
      const int unit = Leader(stack.back().needs.back());
      stack.back().needs.pop_back();
      const auto [state, is_new] = is_placed.emplace(unit, flow_.homes_[unit] != region);
      if (!is_new && !state->second)
        return InvalidModel("the loop or branch of node '{}' depends on itself", nodes_[unit].name);
      if (!is_new) continue;
      if (state->second) {
        outside.push_back(unit);
        continue;
      }
      Visit visit{.unit = unit};
      STRIDA_ASSIGN(visit.step, MakeStep(unit, visit.needs));
      std::ranges::reverse(visit.needs);
      stack.push_back(std::move(visit));
    }
    return {};
  }

  // Of the average node and edge. A condition and a body may share some, and so may many branches.
  static constexpr int64_t kMostVisits = 128;

  const Dataflow& flow_;
  const std::vector<FlowNode>& nodes_;
  std::vector<int> leaders_;                             // A forest, whose roots name the units.
  std::unordered_map<int, std::vector<int>> members_;    // Of the units of loops and choices.
  std::unordered_map<int, std::vector<int>> variables_;  // The Merges of each loop's region.
  int64_t visits_left_ = 0;
  int depth_ = 0;
};

Result<Schedule> Dataflow::Plan(const std::vector<Endpoint>& outputs, std::vector<int> targets) const {
  return Planner(*this).Run(outputs, std::move(targets));
}

}  // namespace strida::tf
