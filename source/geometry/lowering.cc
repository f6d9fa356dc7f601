#include "geometry/lowering.h"

#include <algorithm>

#include "geometry/registry.h"

namespace strida {
namespace {

Status CheckSignature(const Node& node) {
  const GeometryComputer& computer = *FindComputer(node.op);
  const auto count = static_cast<int>(node.inputs.size());
  if (count > computer.max_inputs) {
    return InvalidModel("{} has {} inputs, but takes at most {}", node, count, computer.max_inputs);
  }
  const int required = computer.max_inputs == kAnyCount ? std::max(count, computer.min_inputs) : computer.min_inputs;
  for (int i = 0; i < required; ++i) {
    if (i >= count || node.inputs[i] == kNoValue) return InvalidModel("{} lacks its input {}", node, i);
  }
  if (node.outputs.empty() || std::ssize(node.outputs) > computer.max_outputs) {
    return InvalidModel("{} has {} outputs, which that operator cannot have", node, node.outputs.size());
  }
  return {};
}

}  // namespace

Lifetimes::Lifetimes(const Graph& graph) : defined(graph.values.size(), kConstant), last_read(graph.values.size(), -1) {
  const auto mark = [](std::vector<int>& times, const std::vector<ValueId>& ids, int time) {
    for (const ValueId id : ids) {
      if (id != kNoValue) times[id] = time;
    }
  };
  mark(defined, graph.inputs, kInput);
  int time = 0;
  for (const Node& node : graph.nodes) {
    mark(last_read, node.inputs, time);
    mark(defined, node.outputs, time++);
  }
  mark(last_read, graph.outputs, time);
}

Status CheckSignatures(const Graph& graph) {
  for (const Node& node : graph.nodes) {
    if (kIsCutDown && (node.graphs.empty() ? FindComputer(node.op) == nullptr : !KeepsOperator(node.op))) {
      return Unsupported(
          "{}: this library was cut down for other models, and lacks the operator; give this model to `strida needs` "
          "too, and build again",
          node);
    }
    if (node.graphs.empty()) STRIDA_TRY(CheckSignature(node));
    for (const Graph& nested : node.graphs) STRIDA_TRY(CheckSignatures(nested).In(ToString(node)));
  }
  return {};
}

bool RunsOnHost(const Node& node, const CustomOperators& custom) {
  if (const CustomOperator* definition = FindDefinition(custom, node)) return definition->run != nullptr;
  const GeometryComputer* computer = FindComputer(node.op);
  return computer != nullptr && computer->on_host;
}

Lowering::Lowering(const Graph& graph, const Lifetimes& lifetimes, Program& program, Environment& environment)
    : graph_(graph),
      lifetimes_(lifetimes),
      program_(program),
      environment_(environment),
      contents_([&environment](Value input, Contents::Need need) { return environment.ReadInput(input, need); }) {
  program.set_spend([&environment](int64_t work) { return environment.Spend(work); });
}

Item& Lowering::Get(ValueId id) {
  if (const auto found = items_.find(id); found != items_.end()) return found->second;
  const std::optional<Tensor>& constant = graph_.values[id].constant;
  const bool is_constant = constant && lifetimes_.defined[id] == Lifetimes::kConstant;
  return items_[id] = is_constant ? program_.AddConstant(*constant) : environment_.Import(id);
}

bool Lowering::CanLower(const Node& node) const {
  return node.graphs.empty() && !RunsOnHost(node, environment_.custom_operators());
}

Result<std::vector<Value>> Lowering::Inline(const Graph& graph, std::span<const Value> inputs, Context& context) {
  if (inputs.size() != graph.inputs.size()) {
    return InvalidArgument("the node has {} inputs, but its model takes {}", inputs.size(), graph.inputs.size());
  }
  const Lifetimes lifetimes(graph);
  Lowering inner(graph, lifetimes, context.program(), context.environment());
  for (size_t i = 0; i < inputs.size(); ++i) inner.Set(graph.inputs[i], inputs[i]);
  for (int index = 0; index < std::ssize(graph.nodes); ++index) {
    const Node& node = graph.nodes[index];
    if (!inner.CanLower(node) || node.op == Op::Custom) return Unsupported("a composition cannot hold {}", node);
    STRIDA_TRY(inner.LowerNode(index).In(ToString(node)));
  }
  std::vector<Value> outputs;
  for (const ValueId id : graph.outputs) {
    const auto* value = std::get_if<Value>(&inner.Get(id));
    if (value == nullptr) return Unsupported("a composition cannot give a sequence");
    outputs.push_back(*value);
  }
  return outputs;
}

Result<int> Lowering::LowerFrom(int first) {
  int index = first;
  for (; index < std::ssize(graph_.nodes) && CanLower(graph_.nodes[index]); ++index) {
    STRIDA_TRY(environment_.CheckInterrupt());
    program_.set_node(index);
    const Status status = LowerNode(index);
    if (status.ok()) continue;
    if (status.code() != ErrorCode::kNotYetKnown) return status.In(ToString(graph_.nodes[index]));
    if (index == first) return Unsupported("{}: {}", graph_.nodes[index], status.message());
    break;
  }
  return index;
}

Result<std::vector<Item>> Lowering::TakeInputs(int index) {
  using First = GeometryComputer::First;
  const Node& node = graph_.nodes[index];
  std::vector<Item> inputs(node.inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    const ValueId id = node.inputs[i];
    if (id == kNoValue) continue;
    Item& item = Get(id);
    const bool is_array = std::holds_alternative<TensorArray>(item);
    const First wanted = i == 0 ? FindComputer(node.op)->first : First::kTensor;
    if (wanted != First::kEither && is_array != (wanted == First::kArray)) {
      return InvalidArgument("input '{}' must be a {}", graph_.values[id].name, is_array ? "tensor" : "sequence");
    }
    // An array's last reader takes it, so that a chain of edits does not copy the list each time.
    inputs[i] = lifetimes_.last_read[id] == index ? std::move(item) : item;
  }
  return inputs;
}

Status Lowering::LowerNode(int index) {
  const Node& node = graph_.nodes[index];
  STRIDA_ASSIGN(std::vector<Item> inputs, TakeInputs(index));
  Context context(node, std::move(inputs), program_, contents_, environment_);
  Status status = FindComputer(node.op)->lower(context);
  STRIDA_TRY(context.attribute_status());
  STRIDA_TRY(program_.status());
  if (!status.ok()) {
    // If the plan ends here, the next one needs the array.
    if (!node.inputs.empty() && node.inputs[0] != kNoValue) items_[node.inputs[0]] = std::move(context.item(0));
    return status;
  }
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    if (node.outputs[i] == kNoValue) continue;
    Item& output = context.outputs()[i];
    const auto* tensor = std::get_if<Value>(&output);
    if (tensor != nullptr && !*tensor) return InvalidModel("its attributes give it no output {}", i);
    const GraphValue& value = graph_.values[node.outputs[i]];
    if (node.op == Op::Custom && value.declared.type != DType::kUnknown && value.declared.type != tensor->type()) {
      return InvalidArgument("its definition gives {}, but the model declares '{}' as {}", *tensor, value.name,
                             value.declared);
    }
    items_[node.outputs[i]] = std::move(output);
  }
  return {};
}

}  // namespace strida
