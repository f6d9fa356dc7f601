#include "graph/join.h"

#include <algorithm>
#include <map>
#include <set>

#include "graph/variables.h"
#include "schema/op_generated.h"

namespace strida {
namespace {

using Feeds = std::map<ValueId, ValueId>;  // From an input of the second graph to an output of the first.

ValueId FindPort(const Graph& graph, const std::vector<ValueId>& ports, const std::string& name) {
  const auto found =
      std::find_if(ports.begin(), ports.end(), [&](ValueId id) { return graph.values[id].name == name; });
  return found != ports.end() ? *found : kNoValue;
}

std::string Names(const Graph& graph, const std::vector<ValueId>& ports) {
  std::vector<std::string> names;
  names.reserve(ports.size());
  for (const ValueId id : ports) names.push_back(Format("'{}'", graph.values[id].name));
  return Format("[{}]", Join(names));
}

Result<Feeds> FindFeeds(const Graph& first, const Graph& second, std::span<const JoinLink> links) {
  const auto choices = [&] {
    return Format("the first model gives {}, and the second takes {}", Names(first, first.outputs),
                  Names(second, second.inputs));
  };
  Feeds feeds;
  for (const JoinLink& link : links) {
    const ValueId input = FindPort(second, second.inputs, link.input);
    const ValueId output = FindPort(first, first.outputs, link.output);
    if (input == kNoValue || output == kNoValue) {
      return InvalidArgument("input '{}' cannot be fed from output '{}': {}", link.input, link.output, choices());
    }
    if (!feeds.emplace(input, output).second) return InvalidArgument("input '{}' is linked twice", link.input);
  }
  if (!feeds.empty()) return feeds;
  std::vector<ValueId> required;
  for (const ValueId input : second.inputs) {
    const GraphValue& value = second.values[input];
    if (const ValueId output = FindPort(first, first.outputs, value.name); output != kNoValue) feeds[input] = output;
    if (!value.constant) required.push_back(input);
  }
  if (!feeds.empty()) return feeds;
  if (required.empty() || required.size() != first.outputs.size()) {
    return InvalidArgument("it is not clear what feeds what: {}; give links", choices());
  }
  for (size_t i = 0; i < required.size(); ++i) feeds[required[i]] = first.outputs[i];
  return feeds;
}

bool CanFeed(const DeclaredType& given, const DeclaredType& taken) {
  const bool can_check_later = given.type == DType::kUnknown && !taken.is_array && !taken.is_optional;
  if ((given.type != taken.type && !can_check_later) || given.is_array != taken.is_array ||
      (given.is_optional && !taken.is_optional))
    return false;
  if (!given.shape || !taken.shape) return true;
  return std::equal(
      given.shape->begin(), given.shape->end(), taken.shape->begin(), taken.shape->end(),
      [](const DeclaredDim& a, const DeclaredDim& b) { return a.size < 0 || b.size < 0 || a.size == b.size; });
}

class Joiner {
 public:
  explicit Joiner(Graph first) : graph_(std::move(first)) {}

  Result<Graph> Append(const Graph& second, const Feeds& feeds) && {
    const auto shift = static_cast<ValueId>(graph_.values.size());
    graph_.values.insert(graph_.values.end(), second.values.begin(), second.values.end());
    std::set<ValueId> consumed;
    for (const ValueId input : second.inputs) {
      const auto feed = feeds.find(input);
      if (feed != feeds.end()) consumed.insert(feed->second);
      const ValueId source =
          feed != feeds.end() ? feed->second : FindPort(graph_, graph_.inputs, second.values[input].name);
      if (source == kNoValue) {
        graph_.inputs.push_back(input + shift);
      } else {
        STRIDA_TRY(Feed(source, input + shift));
      }
    }
    for (Node node : second.nodes) {
      for (ValueId& id : node.inputs) id += id == kNoValue ? 0 : shift;
      for (ValueId& id : node.outputs) id += id == kNoValue ? 0 : shift;
      graph_.nodes.push_back(std::move(node));
    }
    std::erase_if(graph_.outputs, [&](ValueId id) { return consumed.contains(id); });
    for (const ValueId output : second.outputs) {
      if (const std::string& name = second.values[output].name; FindPort(graph_, graph_.outputs, name) != kNoValue) {
        return InvalidArgument("both models would give an output named '{}'; rename one, or link it", name);
      }
      graph_.outputs.push_back(output + shift);
    }
    return std::move(graph_);
  }

 private:
  // Defines a former input. A session would have checked its shape, so the graph now does.
  Status Feed(ValueId source, ValueId input) {
    const GraphValue taken = graph_.values[input];
    if (const GraphValue& given = graph_.values[source]; !CanFeed(given.declared, taken.declared)) {
      return InvalidArgument("'{}' is {}, so it cannot feed '{}', which is {}", given.name, given.declared, taken.name,
                             taken.declared);
    }
    graph_.values[input].constant.reset();
    if (graph_.values[source].declared.type != taken.declared.type) source = RequireType(source, taken);
    if (taken.declared.shape && !taken.declared.is_array && !taken.declared.is_optional) {
      Dims least;
      Dims most;
      for (const DeclaredDim& dim : *taken.declared.shape) {
        least.push_back(std::max<int64_t>(dim.size, 0));
        most.push_back(dim.size < 0 ? kMaxElements : dim.size);
      }
      const bool exact = least == most;
      STRIDA_ASSIGN(source, Require(source, taken.name, exact ? "exactly" : "at least", least));
      if (!exact) {
        STRIDA_ASSIGN(source, Require(source, taken.name, "at most", most));
      }
    }
    graph_.nodes.push_back({.op = Op::Identity, .inputs = {source}, .outputs = {input}});
    return {};
  }

  ValueId RequireType(ValueId tensor, const GraphValue& taken) {
    const auto shape = static_cast<ValueId>(graph_.values.size());
    const ValueId checked = shape + 1;
    graph_.values.resize(checked + 1);
    graph_.nodes.push_back({.op = Op::Shape, .inputs = {tensor}, .outputs = {shape}});
    graph_.nodes.push_back(
        {.op = Op::Require,
         .inputs = {tensor, shape, shape},
         .outputs = {checked},
         .attributes = {{"what", Format("'{}'", taken.name)}, {"type", std::string(ToString(taken.declared.type))}}});
    return checked;
  }

  Result<ValueId> Require(ValueId tensor, const std::string& name, const std::string& relation, const Dims& sizes) {
    const auto shape = static_cast<ValueId>(graph_.values.size());
    const ValueId bounds = shape + 1;
    const ValueId checked = shape + 2;
    graph_.values.resize(checked + 1);
    STRIDA_ASSIGN(graph_.values[bounds].constant, Tensor::Copy(DType::kInt64, {sizes.size()}, sizes.data()));
    graph_.nodes.push_back({.op = Op::Shape, .inputs = {tensor}, .outputs = {shape}});
    graph_.nodes.push_back({.op = Op::Require,
                            .inputs = {tensor, shape, bounds},
                            .outputs = {checked},
                            .attributes = {{"what", Format("the shape of '{}'", name)}, {"relation", relation}}});
    return checked;
  }

  Graph graph_;
};

}  // namespace

Result<CheckedGraph> JoinGraphs(const CheckedGraph& first, const CheckedGraph& second,
                                std::span<const JoinLink> links) {
  if (!FindVariables(*first).empty() || !FindVariables(*second).empty()) {
    return Unsupported("a model that has variables cannot be joined; run the two in sessions of their own");
  }
  STRIDA_ASSIGN(const Feeds feeds, FindFeeds(*first, *second, links));
  STRIDA_ASSIGN(Graph joined, Joiner(*first).Append(*second, feeds));
  return CheckedGraph::Check(std::move(joined));
}

}  // namespace strida
