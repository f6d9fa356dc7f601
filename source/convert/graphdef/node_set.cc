#include "convert/graphdef/node_set.h"

#include <algorithm>
#include <charconv>

#include "convert/text.h"
#include "convert/tf/rules.h"

namespace strida::tf {
namespace {

constexpr int kOutputsOfEach = 16;  // On average, and beyond the most that one node may have.

constexpr int kLongName = 1024;  // So many bytes of a name count as one more output.

std::optional<int> ToIndex(std::string_view text) {
  int index = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), index);
  const bool is_valid = error == std::errc() && end == text.data() + text.size() && index >= 0 && index < kMaxOutputs;
  return is_valid ? std::optional(index) : std::nullopt;
}

}  // namespace

Result<NodeSet> NodeSet::OfFunction(const GraphDef& graph, const FunctionDef& function) {
  NodeSet set;
  set.graph_ = &graph;
  set.nodes_ = &function.nodes;
  set.is_function_ = true;
  STRIDA_TRY(set.Index());
  std::vector<std::string_view> names;
  for (const FunctionDef::Argument& input : function.inputs) {
    set.arguments_[input.name] = set.given(names.size());
    names.push_back(input.name);
  }
  STRIDA_TRY(set.Connect(names));
  return set;
}

Result<NodeSet> NodeSet::OfGraph(const GraphDef& graph, std::span<const std::string> given) {
  NodeSet set;
  set.graph_ = &graph;
  set.nodes_ = &graph.nodes;
  STRIDA_TRY(set.Index());
  for (size_t i = 0; i < given.size(); ++i) {
    STRIDA_ASSIGN(const Endpoint endpoint, set.Find(given[i]));
    if (set.definition(endpoint.node) == nullptr) return InvalidArgument("'{}' is given twice as an input", given[i]);
    set.replaced_[endpoint] = set.given(i);
  }
  STRIDA_TRY(set.Connect(std::vector<std::string_view>(given.begin(), given.end())));
  return set;
}

Status NodeSet::Index() {
  for (const NodeDef& node : *nodes_) {
    if (!numbers_.emplace(node.name, static_cast<int>(numbers_.size())).second)
      return InvalidModel("two nodes are named '{}'", node.name);
  }
  return {};
}

Status NodeSet::Connect(std::span<const std::string_view> given_names) {
  std::vector<FlowNode> flow;
  for (const NodeDef& node : *nodes_) {
    FlowNode& added = flow.emplace_back(FlowNode{.name = node.name, .kind = FlowNode::KindOf(node.op)});
    if (const auto frame = node.attributes.find("frame_name"); frame != node.attributes.end())
      added.frame = frame->second;
    for (const std::string_view input : node.inputs) {
      if (!input.starts_with('^')) {
        STRIDA_ASSIGN(added.inputs.emplace_back(), Find(input));
      } else if (!arguments_.contains(input.substr(1))) {
        STRIDA_ASSIGN(const int control, FindNode(input.substr(1)));
        if (!replaced_.contains({control, 0})) added.controls.push_back(control);
      }
    }
  }
  for (const std::string_view name : given_names) flow.push_back({.name = name});
  STRIDA_ASSIGN(flow_, Dataflow::Analyze(std::move(flow)));
  int64_t spare = kMaxOutputs;
  for (int node = 0; node < std::ssize(*nodes_); ++node) {
    // The first output has the node's name, and each other one a copy.
    const int64_t count = CountOutputs(node);
    spare += kOutputsOfEach - count - std::max<int64_t>(count - 1, 0) * (std::ssize((*nodes_)[node].name) / kLongName);
    if (spare < 0) return InvalidModel("its nodes declare too many outputs, at '{}'", (*nodes_)[node].name);
  }
  return {};
}

int NodeSet::OutputPosition(std::string_view op, std::optional<std::string_view> name) const {
  if (const Rule* rule = FindRule(op)) {
    const std::vector<std::string_view> names = Words(rule->outputs);
    return static_cast<int>(std::find(names.begin(), names.end(), name) - names.begin());
  }
  const auto listed = graph_->output_names.find(op);
  if (listed == graph_->output_names.end()) return 0;
  const OutputNames& names = listed->second;
  return name && names.contains(*name) ? names.at(*name) : static_cast<int>(names.size());
}

bool NodeSet::KnowsOutputs(int node) const {
  return !is_function_ || FindRule(definition(node)->op) != nullptr ||
         graph_->output_names.contains(definition(node)->op);
}

Result<int> NodeSet::FindNode(std::string_view name) const {
  const auto found = numbers_.find(name);
  if (found != numbers_.end()) return found->second;
  return InvalidModel("'{}' is read, but there is no such node", name);
}

Result<Endpoint> NodeSet::Find(std::string_view name) const {
  if (const auto argument = arguments_.find(name); argument != arguments_.end()) return argument->second;
  const size_t first = name.find(':');
  const size_t last = name.rfind(':');
  STRIDA_ASSIGN(const int node, FindNode(name.substr(0, first)));
  std::optional<int> index = first == std::string_view::npos ? 0 : ToIndex(name.substr(last + 1));
  if (!index || (first != last) != is_function_) return InvalidModel("'{}' is not the name of a tensor", name);
  if (is_function_) *index += OutputPosition(definition(node)->op, name.substr(first + 1, last - first - 1));
  const auto replaced = replaced_.find({node, *index});
  return replaced != replaced_.end() ? replaced->second : Endpoint{node, *index};
}

std::string NodeSet::NameOf(Endpoint endpoint) const {
  const std::string_view name = flow_->nodes()[endpoint.node].name;
  return endpoint.index == 0 ? std::string(name) : Format("{}:{}", name, endpoint.index);
}

int NodeSet::CountOutputs(int node) const {
  const NodeDef& def = *definition(node);
  for (const std::string_view silent : {"NoOp", "Assert", "TensorArrayCloseV3", "PrintV2"}) {
    if (def.op == silent) return 0;
  }
  if (def.op.starts_with("Assign") && def.op.ends_with("VariableOp")) return 0;
  const bool passes_on = def.op == "IdentityN" || def.op == "ShapeN" || def.op.ends_with("While");
  const int64_t count = passes_on ? std::ssize(flow_->nodes()[node].inputs)
                                  : DeclaredOutputs(def).value_or(std::max(OutputPosition(def.op, std::nullopt), 1));
  return static_cast<int>(std::clamp<int64_t>(count, 0, kMaxOutputs));
}

}  // namespace strida::tf
