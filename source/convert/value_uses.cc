#include "convert/value_uses.h"

#include <algorithm>

namespace strida {
namespace {

void KeepValues(Graph& graph, const std::vector<bool>& kept) {
  std::vector<ValueId> new_ids(graph.values.size(), kNoValue);
  std::vector<GraphValue> values;
  for (size_t id = 0; id < kept.size(); ++id) {
    if (!kept[id]) continue;
    new_ids[id] = static_cast<ValueId>(values.size());
    values.push_back(std::move(graph.values[id]));
  }
  graph.values = std::move(values);
  Renumber(graph.inputs, new_ids);
  Renumber(graph.outputs, new_ids);
  for (Node& node : graph.nodes) {
    Renumber(node.inputs, new_ids);
    Renumber(node.outputs, new_ids);
  }
}

}  // namespace

const Tensor* ConstantOf(const Graph& graph, const std::vector<bool>& constants, ValueId id) {
  return id != kNoValue && id < std::ssize(constants) && constants[id] ? &*graph.values[id].constant : nullptr;
}

std::vector<bool> FindConstants(const Graph& graph) {
  std::vector<bool> constants;
  for (const GraphValue& value : graph.values) constants.push_back(value.constant.has_value());
  for (const ValueId id : graph.inputs) constants[id] = false;
  return constants;
}

std::vector<int> CountReads(const Graph& graph) {
  std::vector<int> reads(graph.values.size());
  for (const ValueId id : graph.outputs) ++reads[id];
  for (const Node& node : graph.nodes) {
    for (const ValueId id : node.inputs) {
      if (id != kNoValue) ++reads[id];
    }
  }
  return reads;
}

void Renumber(std::vector<ValueId>& ids, const std::vector<ValueId>& new_ids) {
  for (ValueId& id : ids) {
    if (id != kNoValue) id = new_ids[id];
  }
}

void RemoveDeadCode(Graph& graph) {
  std::vector<bool> live(graph.values.size());
  for (const ValueId id : graph.inputs) live[id] = true;
  for (const ValueId id : graph.outputs) live[id] = true;
  const auto is_live = [&](ValueId id) { return id != kNoValue && live[id]; };
  std::vector<Node> nodes;
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (std::none_of(node->outputs.begin(), node->outputs.end(), is_live)) continue;
    for (const ValueId id : node->inputs) {
      if (id != kNoValue) live[id] = true;
    }
    nodes.push_back(std::move(*node));
  }
  std::reverse(nodes.begin(), nodes.end());
  graph.nodes = std::move(nodes);
  KeepValues(graph, live);  // A live node's dead outputs become kNoValue.
}

}  // namespace strida
