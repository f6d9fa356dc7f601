#include "convert/onnx/node_order.h"

#include <unordered_map>
#include <unordered_set>

namespace strida::onnx {
namespace {

using Names = std::vector<std::string_view>;

Names OuterReads(const GraphProto& graph) {
  std::unordered_set<std::string_view> seen;
  for (const ValueInfoProto& input : graph.inputs) seen.insert(input.name);
  for (const TensorProto& tensor : graph.initializers) seen.insert(tensor.name);
  for (const SparseTensorProto& tensor : graph.sparse_initializers) seen.insert(tensor.values.name);
  for (const NodeProto& node : graph.nodes) seen.insert(node.outputs.begin(), node.outputs.end());

  Names names;
  const auto read = [&](std::string_view name) {
    if (seen.insert(name).second) names.push_back(name);
  };
  for (const NodeProto& node : graph.nodes) {
    for (const std::string_view name : Reads(node)) read(name);
  }
  for (const ValueInfoProto& output : graph.outputs) read(output.name);
  return names;
}

}  // namespace

Names Reads(const NodeProto& node) {
  Names names = node.inputs;
  for (const AttributeProto& attribute : node.attributes) {
    for (const GraphProto& graph : attribute.graphs) {
      for (const std::string_view name : OuterReads(graph)) names.push_back(name);
    }
  }
  return names;
}

Result<std::vector<const NodeProto*>> OrderNodes(const GraphProto& graph) {
  std::unordered_map<std::string_view, size_t> producers;
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    for (const std::string_view name : graph.nodes[i].outputs) producers.emplace(name, i);
  }
  producers.erase("");

  // Depth first, on a stack of its own: a chain of nodes may be longer than the call stack is deep.
  enum class State { kNew, kOpen, kPlaced };
  struct Visit {
    size_t node;
    Names waits_for;
  };
  std::vector<State> states(graph.nodes.size(), State::kNew);
  std::vector<Visit> stack;
  std::vector<const NodeProto*> order;
  const auto open = [&](size_t node) {
    if (states[node] != State::kNew) return;
    states[node] = State::kOpen;
    stack.push_back({node, Reads(graph.nodes[node])});
  };
  for (size_t root = 0; root < graph.nodes.size(); ++root) {
    for (open(root); !stack.empty();) {
      Visit& visit = stack.back();
      if (visit.waits_for.empty()) {
        states[visit.node] = State::kPlaced;
        order.push_back(&graph.nodes[visit.node]);
        stack.pop_back();
        continue;
      }
      const auto producer = producers.find(visit.waits_for.back());
      visit.waits_for.pop_back();
      if (producer == producers.end()) continue;
      if (states[producer->second] == State::kOpen) {
        return InvalidModel("the graph has a cycle: value '{}' depends on itself", producer->first);
      }
      open(producer->second);
    }
  }
  return order;
}

}  // namespace strida::onnx
