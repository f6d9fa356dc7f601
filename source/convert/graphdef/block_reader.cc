#include "convert/graphdef/block_reader.h"

#include "convert/tf/rules.h"

namespace strida::tf {
namespace {

std::vector<Endpoint> InputsOf(const NodeSet& nodes, const Step& step) {
  const std::vector<Endpoint>& inputs = nodes.flow().nodes()[step.node].inputs;
  return step.kind == Step::kNode ? inputs : step.kind == Step::kAlias ? std::vector{inputs[0]} : step.inputs;
}

// About what is copied of a node each time that it is read.
uint64_t SizeInBytes(const NodeDef& node) {
  uint64_t size = node.name.size() + node.op.size();
  for (const auto& [name, message] : node.attributes) size += name.size() + message.size();
  return size;
}

}  // namespace

Result<Block*> BlockReader::Read(const NodeSet& nodes, const Schedule& schedule,
                                 std::map<Endpoint, TensorId>& tensors) {
  AddTensors({nodes, tensors}, schedule);
  return AddBlock({nodes, tensors}, schedule);
}

Result<const Checkpoint*> BlockReader::checkpoint() {
  if (!checkpoint_) {
    STRIDA_ASSIGN(checkpoint_, open_checkpoint_());
  }
  return &*checkpoint_;
}

void BlockReader::AddTensors(const Job& job, const Schedule& schedule) {
  const auto add = [&](const std::vector<Endpoint>& endpoints) {
    for (const Endpoint endpoint : endpoints) {
      if (!job.tensors.contains(endpoint)) job.tensors[endpoint] = source_.Add({.name = job.nodes.NameOf(endpoint)});
    }
  };
  add(schedule.inputs);
  add(schedule.outputs);
  for (const Step& step : schedule.steps) {
    add(InputsOf(job.nodes, step));
    for (const Schedule& part : step.parts) AddTensors(job, part);
  }
}

Result<Block*> BlockReader::AddBlock(const Job& job, const Schedule& schedule) {
  const auto ids = [&](const std::vector<Endpoint>& endpoints) {
    std::vector<TensorId> found;
    found.reserve(endpoints.size());
    for (const Endpoint endpoint : endpoints)
      found.push_back(job.tensors.contains(endpoint) ? job.tensors[endpoint] : kNoTensor);
    return found;
  };
  Block& block = source_.blocks.emplace_back(Block{.inputs = ids(schedule.inputs), .outputs = ids(schedule.outputs)});
  for (const Step& step : schedule.steps) {
    const NodeDef* node = job.nodes.definition(step.node);
    if (node == nullptr) continue;
    Operation operation{
        .name = std::string(node->name), .inputs = ids(InputsOf(job.nodes, step)), .outputs = ids(step.outputs)};
    ++depth_;
    for (const Schedule& part : step.parts) {
      STRIDA_ASSIGN(operation.blocks.emplace_back(), AddBlock(job, part));
    }
    --depth_;
    for (auto output = job.tensors.lower_bound({step.node, 0});
         step.parts.empty() && output != job.tensors.end() && output->first.node == step.node; ++output) {
      operation.outputs.resize(output->first.index, kNoTensor);
      operation.outputs.push_back(output->second);
    }
    STRIDA_TRY(allowance_.TakeDescription(SizeInBytes(*node) + operation.outputs.size() * sizeof(TensorId)));
    if (step.kind == Step::kAlias) {
      std::erase(operation.outputs, kNoTensor);
      STRIDA_TRY(allowance_.TakeDescription(operation.outputs.size() * operation.name.size()));
      for (const TensorId output : operation.outputs)
        block.operations.push_back({operation.name, "Identity", operation.inputs, {output}});
      continue;
    }
    const std::string_view types[] = {node->op, "Identity", "While", "If", "Case"};
    operation.type = types[step.kind];
    if (const Status status = step.kind == Step::kNode ? Describe(job, step.node, operation) : Status(); !status.ok()) {
      return status.In(Format("{} '{}'", node->op, node->name));
    }
    block.operations.push_back(std::move(operation));
  }
  return &block;
}

void BlockReader::SetConstant(TensorId id, SourceTensor tensor) {
  tensor.name = source_.tensors[id].name;
  source_.tensors[id] = std::move(tensor);
}

Status BlockReader::Describe(const Job& job, int node, Operation& operation) {
  const NodeDef& def = *job.nodes.definition(node);
  STRIDA_ASSIGN(Attributes attributes, ParseAttributes(def));
  operation.options = std::move(attributes.options);
  if (def.op == "RestoreV2") return Restore(job, node, operation);
  if (def.op == "Const" && !operation.outputs.empty() && operation.outputs[0] != kNoTensor &&
      !source_.tensors[operation.outputs[0]].is_constant) {
    STRIDA_ASSIGN(SourceTensor tensor, ParseTensor(attributes.tensor, file_, allowance_));
    SetConstant(operation.outputs[0], std::move(tensor));
  }
  // The tensor that goes with a variable of version 1 shares its memory, and so sees later updates.
  const FlowNode& flow = job.nodes.flow().nodes()[node];
  const NodeDef* input = def.op == "Identity" ? job.nodes.definition(flow.inputs[0].node) : nullptr;
  if (input != nullptr && input->op == "VariableV2" && flow.controls.empty()) operation.options.clear();
  if (!job.nodes.KnowsOutputs(node) && !operation.outputs.empty())
    operation.options.push_back({.name = "outputs that only a SavedModel lists"});
  // Version 1 calls a function by its name.
  if (graph_.functions.contains(def.op)) {
    operation.type = "PartitionedCall";
    attributes.functions = {def.op};
  }
  if (FindRule(operation.type) == nullptr) return {};
  for (const std::string_view function : attributes.functions) {
    STRIDA_ASSIGN(operation.blocks.emplace_back(), ReadFunction(function));
  }
  return {};
}

// (prefix, keys, slices) -> a tensor for each key.
Status BlockReader::Restore(const Job& job, int node, const Operation& operation) {
  const std::vector<Endpoint>& inputs = job.nodes.flow().nodes()[node].inputs;
  const NodeDef* names = inputs.size() == 3 ? job.nodes.definition(inputs[1].node) : nullptr;
  if (names == nullptr || !open_checkpoint_)
    return InvalidModel("it reads a checkpoint; freeze the graph, or name its outputs");
  STRIDA_TRY(allowance_.TakeDescription(SizeInBytes(*names)));
  STRIDA_ASSIGN(const Attributes attributes, ParseAttributes(*names));
  STRIDA_ASSIGN(const std::vector<std::string_view> keys, ParseStrings(attributes.tensor));
  if (keys.size() < operation.outputs.size())
    return InvalidModel("it has {} keys but {} outputs", keys.size(), operation.outputs.size());
  STRIDA_ASSIGN(const Checkpoint* values, checkpoint());
  for (size_t i = 0; i < operation.outputs.size(); ++i) {
    if (operation.outputs[i] == kNoTensor) continue;
    STRIDA_ASSIGN(SourceTensor tensor, values->Load(keys[i], allowance_));
    SetConstant(operation.outputs[i], std::move(tensor));
  }
  return {};
}

Result<const Block*> BlockReader::ReadFunction(std::string_view name) {
  const auto definition = graph_.functions.find(name);
  if (definition == graph_.functions.end()) return InvalidModel("the library lacks the function '{}'", name);
  const auto [entry, is_new] = functions_.emplace(name, nullptr);
  if (entry->second != nullptr) return entry->second;
  if (!is_new || depth_ >= kMaxCallDepth)
    return Unsupported("the function '{}' is recursive, or called too deeply", name);

  const FunctionDef& function = definition->second;
  STRIDA_ASSIGN(const NodeSet nodes, NodeSet::OfFunction(graph_, function));
  std::vector<Endpoint> outputs;
  for (const FunctionDef::Argument& output : function.outputs) {
    const auto result = function.results.find(output.name);
    STRIDA_ASSIGN(outputs.emplace_back(), nodes.Find(result != function.results.end() ? result->second : output.name));
  }
  std::vector<int> effects;
  for (const std::string_view effect : function.effects) {
    STRIDA_ASSIGN(effects.emplace_back(), nodes.FindNode(effect));
  }
  STRIDA_ASSIGN(Schedule schedule, nodes.flow().Plan(outputs, std::move(effects)));
  for (size_t i = 0; i < function.inputs.size(); ++i) schedule.inputs.push_back(nodes.given(i));
  std::map<Endpoint, TensorId> tensors;
  ++depth_;
  STRIDA_ASSIGN(entry->second, Read(nodes, schedule, tensors));
  --depth_;
  // A loop needs the type of its condition.
  if (outputs.size() == 1) source_.tensors[entry->second->outputs[0]].type.dtype = function.outputs[0].type.dtype;
  return entry->second;
}

}  // namespace strida::tf
