#include "convert/graph_builder.h"

#include <algorithm>

#include "schema/op_generated.h"

namespace strida {
namespace {

constexpr int64_t kMaxNodes = 1'000'000;
constexpr uint64_t kMaxGraphBytes = uint64_t{1} << 30;  // Apart from the weights.

// Simplification may give the node's name to a new one at each of its operands.
uint64_t SizeInBytes(const Node& node) {
  const uint64_t operands = node.inputs.size() + node.outputs.size();
  uint64_t size = sizeof node + operands * sizeof(ValueId) + (1 + operands) * node.name.size();
  for (const Attribute& attribute : node.attributes) {
    size += sizeof attribute + attribute.name.size();
    if (const auto* ints = std::get_if<std::vector<int64_t>>(&attribute.value)) size += std::span(*ints).size_bytes();
    if (const auto* floats = std::get_if<std::vector<float>>(&attribute.value)) size += std::span(*floats).size_bytes();
    if (const auto* text = std::get_if<std::string>(&attribute.value)) size += text->size();
  }
  return size;
}

// A stack of nothing takes the type and shape that the model declares for one element.
std::vector<Attribute> JoinAttributes(const GraphBuilder::Stack& stack) {
  std::vector<int64_t> shape;
  if (stack.declared.shape) {
    for (const DeclaredDim& dim : *stack.declared.shape) shape.push_back(dim.size);
  }
  return {IntAttribute("axis", stack.axis),
          IntAttribute("new_axis", 1),
          {"empty_shape", std::move(shape)},
          IntAttribute("empty_dtype", static_cast<int>(stack.declared.type))};
}

}  // namespace

GraphBuilder::GraphBuilder(GraphBuilder* outer)
    : outer_(outer),
      depth_(outer != nullptr ? outer->depth_ + 1 : 0),
      usage_(outer != nullptr ? outer->usage_ : std::make_shared<Usage>()) {
  usage_->depth = std::max(usage_->depth, depth_);
}

bool GraphBuilder::IsFull() const {
  return usage_->nodes > kMaxNodes || usage_->size_bytes > kMaxGraphBytes || usage_->depth > kMaxGraphDepth;
}

Status GraphBuilder::CheckLimits() const {
  if (!IsFull()) return {};
  if (usage_->depth > kMaxGraphDepth) return Unsupported("graphs are nested more than {} deep", kMaxGraphDepth);
  const std::string excess = usage_->nodes > kMaxNodes ? Format("{} nodes", kMaxNodes)
                                                       : Format("{} GiB of values and names", kMaxGraphBytes >> 30);
  return Unsupported("its operators expand to more than {}; export loops as loops, or cut the model into parts",
                     excess);
}

ValueId GraphBuilder::AddValue(std::string_view name) {
  usage_->size_bytes += sizeof(GraphValue) + name.size();
  if (IsFull() && !graph_.values.empty()) return 0;
  graph_.values.push_back({.name = std::string(name)});
  is_input_.push_back(false);
  is_array_.push_back(false);
  constant_nodes_.push_back(-1);
  return static_cast<ValueId>(graph_.values.size() - 1);
}

ValueId GraphBuilder::AddInput(std::string_view name, DeclaredType declared) {
  const ValueId id = AddValue(name);
  is_array_[id] = declared.is_array;
  Declare(id, std::move(declared));
  graph_.inputs.push_back(id);
  is_input_[id] = true;
  return id;
}

ValueId GraphBuilder::AddConstant(Tensor tensor) {
  const ValueId id = AddValue("");
  SetConstant(id, std::move(tensor));
  return id;
}

ValueId GraphBuilder::AddIntegers(std::span<const int64_t> values) {
  usage_->size_bytes += values.size_bytes();
  return AddConstant(IntegerList(values));
}

void GraphBuilder::SetConstant(ValueId id, Tensor tensor) { graph_.values[id].constant = std::move(tensor); }

const Tensor* GraphBuilder::FindConstant(ValueId id) const {
  if (id == kNoValue || is_input_[id]) return nullptr;
  const std::optional<Tensor>& constant = graph_.values[id].constant;
  return constant ? &*constant : nullptr;
}

std::optional<Tensor> GraphBuilder::Evaluate(ValueId id, int64_t most, const Evaluator& evaluate,
                                             Allowance& allowance) {
  if (const Tensor* constant = FindConstant(id)) return *constant;
  if (const auto found = evaluated_.find(id); found != evaluated_.end()) return found->second;
  if (id == kNoValue || constant_nodes_[id] < 0 || !evaluate || !allowance.has_work() || IsFull()) return std::nullopt;
  const ConstantPart part(graph_, constant_nodes_, {&id, 1}, evaluated_);
  const std::optional<ElementCounts> counts = part.Measure(evaluate, allowance);
  if (!counts || counts->at(id) > most) return std::nullopt;
  const std::optional<std::vector<Tensor>> results = part.Compute(*counts, evaluate, allowance);
  if (!results) return std::nullopt;
  return evaluated_[id] = results->front();
}

void GraphBuilder::AddOutput(ValueId id, DeclaredType declared) {
  if (!is_input_[id]) Declare(id, std::move(declared));
  graph_.outputs.push_back(id);
}

void GraphBuilder::MarkArrays(const Node& node, const GraphBuilder& nested) {
  auto inner = nested.graph_.outputs.rbegin();
  for (auto id = node.outputs.rbegin(); id != node.outputs.rend() && inner != nested.graph_.outputs.rend(); ++id) {
    if (nested.IsArray(*inner++) && *id != kNoValue) is_array_[*id] = true;
  }
}

void GraphBuilder::AddNode(Node node) {
  ++usage_->nodes;
  usage_->size_bytes += SizeInBytes(node);
  if (IsFull()) return;
  if (!node.outputs.empty() && node.outputs[0] != kNoValue && YieldsArray(node, is_array_))
    is_array_[node.outputs[0]] = true;
  const auto is_known = [&](ValueId id) {
    return id == kNoValue || FindConstant(id) != nullptr || constant_nodes_[id] >= 0;
  };
  if (IsPlainFunction(node) && std::ranges::all_of(node.inputs, is_known)) {
    for (const ValueId id : node.outputs) {
      if (id != kNoValue) constant_nodes_[id] = static_cast<int>(graph_.nodes.size());
    }
  }
  graph_.nodes.push_back(std::move(node));
}

ValueId GraphBuilder::Apply(Op op, const std::string& name, std::vector<ValueId> inputs,
                            std::vector<Attribute> attributes) {
  const ValueId output = AddValue(name);
  AddNode(
      {.op = op, .name = name, .inputs = std::move(inputs), .outputs = {output}, .attributes = std::move(attributes)});
  return output;
}

void GraphBuilder::AddLoop(Node loop, GraphBuilder body, std::span<const Stack> stacks) {
  std::vector<Node> joins;
  for (const Stack& stack : stacks) {
    if (stack.result == kNoValue) continue;
    const std::string name = graph_.values[stack.result].name;
    loop.inputs.push_back(Apply(Op::TensorArrayCreate, name, {}));
    std::vector<ValueId> operands = {body.AddInput(name, {.is_array = true}), stack.element};
    if (stack.reversed) operands.push_back(body.AddConstant(IntegerScalar(0)));
    body.AddOutput(body.Apply(Op::TensorArrayInsert, name, std::move(operands)), {.is_array = true});
    loop.outputs.push_back(AddValue(name));
    joins.push_back({.op = Op::TensorArrayConcat,
                     .name = name,
                     .inputs = {loop.outputs.back()},
                     .outputs = {stack.result},
                     .attributes = JoinAttributes(stack)});
  }
  MarkArrays(loop, body);
  const std::vector<ValueId> captured = body.captured_;
  loop.inputs.insert(loop.inputs.end(), captured.begin(), captured.end());
  loop.graphs.push_back(std::move(body).Close(captured));
  AddNode(std::move(loop));
  for (Node& join : joins) AddNode(std::move(join));
}

void GraphBuilder::AddIf(Node node, GraphBuilder then_branch, GraphBuilder else_branch) {
  MarkArrays(node, then_branch);
  MarkArrays(node, else_branch);
  for (const ValueId outer_id : else_branch.captured_) then_branch.Capture(outer_id);
  const std::vector<ValueId> captured = then_branch.captured_;
  node.inputs.insert(node.inputs.end(), captured.begin(), captured.end());
  node.graphs.push_back(std::move(then_branch).Close(captured));
  node.graphs.push_back(std::move(else_branch).Close(captured));
  AddNode(std::move(node));
}

Status GraphBuilder::Bind(std::string_view name, ValueId id) {
  if (!names_.emplace(name, id).second) return InvalidModel("value '{}' is defined twice", name);
  return {};
}

Result<ValueId> GraphBuilder::Find(std::string_view name) {
  if (const auto found = names_.find(std::string(name)); found != names_.end()) return found->second;
  if (outer_ == nullptr) return InvalidModel("value '{}' is read, but no input, weight or node defines it", name);
  STRIDA_ASSIGN(const ValueId outer_id, outer_->Find(name));
  return Capture(outer_id);
}

ValueId GraphBuilder::Capture(ValueId outer_id) {
  if (const auto found = inner_ids_.find(outer_id); found != inner_ids_.end()) return found->second;
  const ValueId id = AddValue(outer_->graph_.values[outer_id].name);
  inner_ids_[outer_id] = id;
  is_array_[id] = outer_->IsArray(outer_id);
  if (const Tensor* constant = outer_->FindConstant(outer_id)) {
    SetConstant(id, *constant);
  } else {
    captured_.push_back(outer_id);
  }
  return id;
}

Graph GraphBuilder::Close(std::span<const ValueId> outer_ids) && {
  for (const ValueId outer_id : outer_ids) graph_.inputs.push_back(Capture(outer_id));
  return std::move(graph_);
}

}  // namespace strida
