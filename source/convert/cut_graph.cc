#include "convert/cut_graph.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "convert/value_uses.h"
#include "graph/variables.h"

namespace strida {
namespace {

std::vector<std::string> NamesOf(const Graph& graph, const std::vector<ValueId>& ids) {
  std::vector<std::string> names;
  for (const ValueId id : ids) {
    if (id != kNoValue) names.push_back(graph.values[id].name);
  }
  return names;
}

// An input and an output may share a name, so `first` decides.
std::unordered_map<std::string_view, ValueId> IndexValues(const Graph& graph, const std::vector<ValueId>& first) {
  std::unordered_map<std::string_view, ValueId> ids;
  for (const ValueId id : first) ids.emplace(graph.values[id].name, id);
  for (ValueId id = 0; id < std::ssize(graph.values); ++id) ids.emplace(graph.values[id].name, id);
  return ids;
}

Status MakeInput(Graph& graph, ValueId id, const Cut::Input& input) {
  GraphValue& value = graph.values[id];
  if (value.constant && std::ranges::count(graph.inputs, id) == 0) {
    value.declared = {.type = value.constant->type, .shape = std::vector<DeclaredDim>()};
    for (const int64_t size : value.constant->shape) value.declared.shape->push_back({.size = size});
    value.constant.reset();
  }
  for (Node& node : graph.nodes) std::ranges::replace(node.outputs, id, kNoValue);
  STRIDA_ASSIGN(value.declared, TypeOfInput(input, value.declared));
  return {};
}

// A variable that the part reads goes on being assigned, which may read further ones.
Result<Part> FindPartWithVariables(const Graph& graph, Cut cut) {
  const Wiring wiring = WiringOf(graph);
  const std::vector<Variable> variables = FindVariables(graph);
  for (const Variable& variable : variables) {
    const std::string& next = wiring.outputs[variable.output];
    if (std::ranges::count(cut.outputs, next) > 0)
      return InvalidArgument("cannot cut at '{}', which is a variable's next value", next);
  }
  if (cut.outputs.empty()) cut.outputs.assign(wiring.outputs.begin(), wiring.outputs.end() - std::ssize(variables));
  for (;;) {
    STRIDA_ASSIGN(const Part part, FindPart(wiring, cut));
    for (const Variable& variable : variables) {
      const std::string& next = wiring.outputs[variable.output];
      if (part.tensors.contains(wiring.sources[variable.input]) && !part.tensors.contains(next))
        cut.outputs.push_back(next);
    }
    if (cut.outputs.size() <= part.outputs.size()) return part;
  }
}

}  // namespace

void MakeNamesUnique(Graph& graph, std::span<const ValueId> kept) {
  std::vector<bool> is_settled(graph.values.size());
  std::unordered_set<std::string> taken;
  for (const auto ids : {std::span<const ValueId>(graph.inputs), std::span<const ValueId>(graph.outputs), kept}) {
    for (const ValueId id : ids) {
      is_settled[id] = true;
      taken.insert(graph.values[id].name);
    }
  }
  for (size_t id = 0; id < graph.values.size(); ++id) {
    const std::string& name = graph.values[id].name;
    if (!is_settled[id]) is_settled[id] = !name.empty() && taken.insert(name).second;
  }
  std::unordered_map<std::string, int> numbers;
  for (size_t id = 0; id < graph.values.size(); ++id) {
    if (is_settled[id]) continue;
    const std::string stem = graph.values[id].name;
    do {
      graph.values[id].name = Format("{}#{}", stem, ++numbers[stem]);
    } while (!taken.insert(graph.values[id].name).second);
  }
}

Wiring WiringOf(const Graph& graph) {
  Wiring wiring{.sources = NamesOf(graph, graph.inputs), .outputs = NamesOf(graph, graph.outputs)};
  for (const GraphValue& value : graph.values) {
    if (value.constant) wiring.sources.push_back(value.name);
  }
  for (const Node& node : graph.nodes) {
    wiring.operators.push_back({.name = node.name,
                                .type = CustomName(node) != nullptr ? *CustomName(node) : std::string(OpName(node.op)),
                                .inputs = NamesOf(graph, node.inputs),
                                .outputs = NamesOf(graph, node.outputs)});
  }
  return wiring;
}

Status CutGraph(Graph& graph, const Cut& cut) {
  STRIDA_ASSIGN(const Part part, FindPartWithVariables(graph, cut));
  const auto input_ids = IndexValues(graph, graph.inputs);
  std::vector<ValueId> inputs;
  for (const Cut::Input& input : cut.inputs)
    STRIDA_TRY(MakeInput(graph, inputs.emplace_back(input_ids.at(input.name)), input));
  const auto output_ids = IndexValues(graph, graph.outputs);
  graph.outputs.clear();
  for (const std::string& name : part.outputs) graph.outputs.push_back(output_ids.at(name));
  const std::unordered_set<ValueId> given(inputs.begin(), inputs.end());
  for (const ValueId id : graph.inputs) {
    if (part.tensors.contains(graph.values[id].name) && !given.contains(id)) inputs.push_back(id);
  }
  graph.inputs = std::move(inputs);
  RemoveDeadCode(graph);
  return {};
}

}  // namespace strida
