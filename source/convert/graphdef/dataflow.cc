#include "convert/graphdef/dataflow.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "graph/checked_graph.h"

namespace strida::tf {

FlowNode::Kind FlowNode::KindOf(std::string_view op) {
  if (op.starts_with("Ref")) op.remove_prefix(3);
  constexpr std::pair<std::string_view, Kind> kKinds[] = {{"Const", kCheap},       {"NoOp", kCheap},
                                                          {"Identity", kIdentity}, {"Enter", kEnter},
                                                          {"Exit", kExit},         {"Merge", kMerge},
                                                          {"Switch", kSwitch},     {"_SwitchN", kCaseSwitch},
                                                          {"LoopCond", kLoopCond}, {"NextIteration", kNextIteration}};
  for (const auto& [name, kind] : kKinds) {
    if (name == op) return kind;
  }
  return kPlain;
}

Result<Dataflow> Dataflow::Analyze(std::vector<FlowNode> nodes) {
  for (const FlowNode& node : nodes) {
    const size_t needed = node.kind == FlowNode::kSwitch || node.kind == FlowNode::kCaseSwitch ? 2 : 1;
    if (node.kind >= FlowNode::kIdentity &&
        (node.kind == FlowNode::kMerge ? node.inputs.empty() : node.inputs.size() != needed)) {
      return InvalidModel("node '{}' has {} inputs but needs {}", node.name, node.inputs.size(), needed);
    }
  }
  Dataflow flow;
  flow.nodes_ = std::move(nodes);
  STRIDA_TRY(flow.Sort());
  STRIDA_TRY(flow.Locate());
  return flow;
}

bool Dataflow::IsLoopMerge(int node) const {
  const std::vector<Endpoint>& inputs = nodes_[node].inputs;
  const auto comes_from = [&](FlowNode::Kind kind) {
    return std::ranges::any_of(inputs, [&](Endpoint input) { return nodes_[input.node].kind == kind; });
  };
  return nodes_[node].kind == FlowNode::kMerge && inputs.size() == 2 && comes_from(FlowNode::kEnter) &&
         comes_from(FlowNode::kNextIteration);
}

bool Dataflow::IsLoopSwitch(int node) const {
  return nodes_[node].kind == FlowNode::kSwitch && nodes_[nodes_[node].inputs[1].node].kind == FlowNode::kLoopCond;
}

Status Dataflow::Sort() {
  std::vector<int> waits(nodes_.size());
  std::vector<std::vector<int>> readers(nodes_.size());
  for (int node = 0; node < std::ssize(nodes_); ++node) {
    const auto wait_for = [&](int other) {
      if (nodes_[other].kind == FlowNode::kNextIteration && IsLoopMerge(node)) return;
      ++waits[node];
      readers[other].push_back(node);
    };
    for (const Endpoint input : nodes_[node].inputs) wait_for(input.node);
    std::ranges::for_each(nodes_[node].controls, wait_for);
    if (waits[node] == 0) order_.push_back(node);
  }
  for (size_t next = 0; next < order_.size(); ++next) {
    for (const int reader : readers[order_[next]]) {
      if (--waits[reader] == 0) order_.push_back(reader);
    }
  }
  if (order_.size() == nodes_.size()) return {};
  const auto stuck = std::ranges::find_if(waits, [](int count) { return count > 0; });
  return InvalidModel("the graph has a cycle that is no loop, at or before node '{}'",
                      nodes_[stuck - waits.begin()].name);
}

// Counting stops at the limit, since a damaged graph could make a region its own ancestor.
int Dataflow::Depth(int region) const {
  int depth = 0;
  for (; region != 0 && depth <= kMaxGraphDepth; region = regions_[region].parent) ++depth;
  return depth;
}

bool Dataflow::AreBranches(const std::vector<int>& regions) const {
  const Region& first = regions_[regions[0]];
  std::vector<bool> seen(regions.size());
  for (const int number : regions) {
    const Region& region = regions_[number];
    const bool is_sibling =
        number != 0 && !region.is_loop && region.parent == first.parent && region.condition == first.condition;
    if (!is_sibling || region.value >= std::ssize(seen) || seen[region.value]) return false;
    seen[region.value] = true;
  }
  return first.is_case || regions.size() == 2;
}

// A node runs in the deepest region that any of its inputs comes from.
Status Dataflow::Locate() {
  regions_ = {{}};
  places_.resize(nodes_.size());
  homes_.resize(nodes_.size());
  sides_.resize(nodes_.size());
  std::map<std::string_view, int> loops;
  std::map<std::tuple<int, Endpoint, int>, int> branches;
  std::vector<Endpoint> origins(nodes_.size());  // Of what an Identity passes on.
  const auto origin = [&](Endpoint output) {
    return nodes_[output.node].kind == FlowNode::kIdentity ? origins[output.node] : output;
  };
  const auto find = [&](auto& known, const auto& key, const Region& region) {
    const auto [entry, is_new] = known.emplace(key, static_cast<int>(regions_.size()));
    if (is_new) regions_.push_back(region);
    return entry->second;
  };
  const auto after = [&](int node) {
    return nodes_[node].kind == FlowNode::kEnter ? loops[nodes_[node].frame] : homes_[node];
  };
  const auto region_of = [&](Endpoint output) {
    const bool is_case = nodes_[output.node].kind == FlowNode::kCaseSwitch;
    if (!is_case && (nodes_[output.node].kind != FlowNode::kSwitch || IsLoopSwitch(output.node)))
      return after(output.node);
    const Region branch{.parent = places_[output.node],
                        .condition = origin(nodes_[output.node].inputs[1]),
                        .value = output.index,
                        .is_case = is_case};
    return find(branches, std::tuple(branch.parent, branch.condition, branch.value), branch);
  };
  const auto deepen = [&](int& region, int other) { region = Depth(other) > Depth(region) ? other : region; };

  for (const int node : order_) {
    const FlowNode& flow = nodes_[node];
    int& place = places_[node];
    for (const Endpoint input : flow.inputs) deepen(place, region_of(input));
    for (const int control : flow.controls) deepen(place, after(control));
    homes_[node] = flow.kind == FlowNode::kExit ? regions_[place].parent : place;
    if (flow.kind == FlowNode::kIdentity) origins[node] = origin(flow.inputs[0]);
    if (flow.kind == FlowNode::kEnter) {
      const int loop = find(loops, flow.frame, {.parent = place, .is_loop = true});
      deepen(regions_[loop].parent, place);
    }
    if (flow.kind != FlowNode::kMerge || IsLoopMerge(node)) continue;
    for (const Endpoint input : flow.inputs) sides_[node].push_back(region_of(input));
    if (AreBranches(sides_[node])) homes_[node] = regions_[sides_[node][0]].parent;
  }
  for (int region = 0; region < std::ssize(regions_); ++region) {
    if (Depth(region) > kMaxGraphDepth) return Unsupported("graphs are nested more than {} deep", kMaxGraphDepth);
  }
  return {};
}

}  // namespace strida::tf
