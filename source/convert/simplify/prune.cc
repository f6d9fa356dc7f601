#include <algorithm>
#include <numeric>

#include "convert/simplify/passes.h"
#include "schema/op_generated.h"

namespace strida {
namespace {

void Rename(std::vector<ValueId>& ids, const std::vector<ValueId>& new_ids) {
  for (ValueId& id : ids) {
    if (id != kNoValue) id = new_ids[id];
  }
}

bool IsIdentity(const Node& node) {
  return node.op == Op::Identity && node.inputs.size() == 1 && node.inputs[0] != kNoValue && node.outputs.size() == 1 &&
         node.outputs[0] != kNoValue;
}

void KeepValues(Graph& graph, const std::vector<bool>& kept) {
  std::vector<ValueId> new_ids(graph.values.size(), kNoValue);
  std::vector<GraphValue> values;
  for (size_t id = 0; id < kept.size(); ++id) {
    if (!kept[id]) continue;
    new_ids[id] = static_cast<ValueId>(values.size());
    values.push_back(std::move(graph.values[id]));
  }
  graph.values = std::move(values);
  Rename(graph.inputs, new_ids);
  Rename(graph.outputs, new_ids);
  for (Node& node : graph.nodes) {
    Rename(node.inputs, new_ids);
    Rename(node.outputs, new_ids);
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

void RemoveIdentities(Graph& graph, bool keep_output_names) {
  std::vector<bool> is_named(graph.values.size());
  if (keep_output_names) {
    for (const ValueId id : graph.inputs) is_named[id] = true;
    for (const ValueId id : graph.outputs) is_named[id] = true;
  }
  std::vector<ValueId> sources(graph.values.size());
  std::iota(sources.begin(), sources.end(), 0);
  std::vector<Node> nodes;
  for (Node& node : graph.nodes) {
    Rename(node.inputs, sources);
    if (!IsIdentity(node) || (is_named[node.inputs[0]] && is_named[node.outputs[0]])) {
      nodes.push_back(std::move(node));
      continue;
    }
    const ValueId from = node.inputs[0];
    const ValueId to = node.outputs[0];
    sources[to] = from;
    if (is_named[to]) {
      graph.values[from].name = graph.values[to].name;
      graph.values[from].declared = graph.values[to].declared;
      is_named[from] = true;
    }
  }
  graph.nodes = std::move(nodes);
  Rename(graph.outputs, sources);
}

void NameCastTypes(Graph& graph) {
  const std::vector<bool> constants = FindConstants(graph);
  for (Node& node : graph.nodes) {
    if (node.op != Op::CastLike || node.inputs.size() != 2 || node.Find("to") != nullptr) continue;
    const Tensor* like = ConstantOf(graph, constants, node.inputs[1]);
    if (like == nullptr) continue;
    node.op = Op::Cast;
    node.attributes.push_back(IntAttribute("to", static_cast<int>(like->type)));
    node.inputs.pop_back();
  }
}

void RemoveUnitFactors(Graph& graph) {
  const std::vector<bool> constants = FindConstants(graph);
  const auto is_one = [&](ValueId id) {
    const Tensor* tensor = ConstantOf(graph, constants, id);
    return tensor != nullptr && tensor->type == DType::kFloat32 && tensor->shape.empty() &&
           tensor->elements<float>()[0] == 1;
  };
  for (Node& node : graph.nodes) {
    const auto one = std::ranges::find_if(node.inputs, is_one);
    if (node.op != Op::Mul || node.inputs.size() != 2 || one == node.inputs.end()) continue;
    node.inputs.erase(one);
    node.op = Op::Identity;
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
