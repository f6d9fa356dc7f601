// Narrows what passes between a Loop or an If and its graphs.

#include "convert/simplify/passes.h"
#include "schema/op_generated.h"

namespace strida {
namespace {

// A Loop and its graph start with two inputs of their own, and the graph with one output.
constexpr size_t kFirstCarriedInput = 2;
constexpr size_t kFirstCarriedOutput = 1;

// Erases ids[first + i] wherever erased[i] is set.
void Erase(std::vector<ValueId>& ids, size_t first, const std::vector<bool>& erased) {
  size_t kept = first;
  for (size_t i = 0; first + i < ids.size(); ++i) {
    if (i >= erased.size() || !erased[i]) ids[kept++] = ids[first + i];
  }
  ids.resize(kept);
}

// Captured values are the last inputs both of a Loop or If and of each of its graphs.
size_t CountCaptured(const Node& node) {
  return node.inputs.size() - (node.op == Op::Loop ? kFirstCarriedInput + node.outputs.size() : 1);
}

std::span<ValueId> Captured(std::vector<ValueId>& inputs, size_t count) { return std::span(inputs).last(count); }

void EraseCaptured(Node& node, const std::vector<bool>& erased) {
  Erase(node.inputs, node.inputs.size() - erased.size(), erased);
  for (Graph& graph : node.graphs) Erase(graph.inputs, graph.inputs.size() - erased.size(), erased);
}

// The carried values on which neither a result nor the condition depends, in any number of passes.
std::vector<bool> FindIdleCarried(const Node& loop) {
  const Graph& body = loop.graphs[0];
  std::vector<const Node*> producers(body.values.size());
  for (const Node& node : body.nodes) {
    for (const ValueId id : node.outputs) {
      if (id != kNoValue) producers[id] = &node;
    }
  }
  std::vector<ValueId> pending = {body.outputs[0]};
  std::vector<ValueId> previous(body.values.size(), kNoValue);  // What an input was in the pass before.
  for (size_t i = 0; i < loop.outputs.size(); ++i) {
    const ValueId input = body.inputs[kFirstCarriedInput + i];
    previous[input] = body.outputs[kFirstCarriedOutput + i];
    if (loop.outputs[i] != kNoValue) pending.push_back(input);
  }

  std::vector<bool> live(body.values.size());
  while (!pending.empty()) {
    const ValueId id = pending.back();
    pending.pop_back();
    if (id == kNoValue || live[id]) continue;
    live[id] = true;
    pending.push_back(previous[id]);
    if (const Node* producer = producers[id]) {
      pending.insert(pending.end(), producer->inputs.begin(), producer->inputs.end());
      for (const ValueId sibling : producer->outputs) {
        if (sibling != kNoValue) live[sibling] = true;
      }
    }
  }
  std::vector<bool> idle(loop.outputs.size());
  for (size_t i = 0; i < idle.size(); ++i) idle[i] = !live[body.inputs[kFirstCarriedInput + i]];
  return idle;
}

}  // namespace

void SinkConstants(Node& node, const Graph& outer, const std::vector<bool>& constants) {
  const size_t count = CountCaptured(node);
  std::vector<bool> sunk(count);
  for (size_t i = 0; i < count; ++i) {
    const ValueId id = Captured(node.inputs, count)[i];
    sunk[i] = constants[id];
    if (!sunk[i]) continue;
    for (Graph& graph : node.graphs) {
      graph.values[Captured(graph.inputs, count)[i]].constant = outer.values[id].constant;
    }
  }
  EraseCaptured(node, sunk);
}

void RemoveUnreadResults(Node& node) {
  std::vector<bool> unread;
  if (node.op == Op::Loop) {
    unread = FindIdleCarried(node);
    Erase(node.inputs, kFirstCarriedInput, unread);
    Erase(node.graphs[0].inputs, kFirstCarriedInput, unread);
  } else {
    for (const ValueId id : node.outputs) unread.push_back(id == kNoValue);
  }
  Erase(node.outputs, 0, unread);
  for (Graph& graph : node.graphs) {
    Erase(graph.outputs, node.op == Op::Loop ? kFirstCarriedOutput : 0, unread);
    RemoveDeadCode(graph);
  }
}

void RemoveUnreadCaptures(Node& node) {
  const size_t count = CountCaptured(node);
  std::vector<bool> unread(count, true);
  for (Graph& graph : node.graphs) {
    const std::vector<int> reads = CountReads(graph);
    for (size_t i = 0; i < count; ++i) unread[i] = unread[i] && reads[Captured(graph.inputs, count)[i]] == 0;
  }
  EraseCaptured(node, unread);
  for (Graph& graph : node.graphs) RemoveDeadCode(graph);
}

}  // namespace strida
