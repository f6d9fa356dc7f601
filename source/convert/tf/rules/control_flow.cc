// Calls, branches and loops. The reader has made the frames of version 1 into these too.

#include <algorithm>

#include "convert/tf/op_import.h"

namespace strida::tf {
namespace {

using Operands = std::vector<Operand>;

Operands AddBlock(OpImport& op, Scope& scope, size_t block, const Operands& inputs) {
  const std::vector<const Block*>& blocks = op.operation().blocks;
  if (block >= blocks.size()) op.Fail(InvalidModel("it lacks a function"));
  if (!op.ok()) return {};
  Result<Operands> outputs = scope.importer().AddBlock(scope, *blocks[block], inputs);
  op.Fail(outputs.status());
  return outputs.ok() ? *std::move(outputs) : Operands();
}

void Call(OpImport& op) {
  for (const Operand& output : AddBlock(op, op.scope(), 0, op.Operands())) op.YieldStored(output);
}

// A scalar is true unless it is zero, and any other tensor unless it is empty.
ValueId Truth(const Emitter& emit, ValueId x, DType type) {
  if (type == DType::kBool || type == DType::kUnknown) return x;
  const ValueId any = emit(Op::ReduceMax, {emit.Cast(x, DType::kBool)}, {IntAttribute("keepdims", 0)});
  const ValueId is_scalar = emit(Op::Equal, {emit.Rank(x), emit.Integer(0)});
  return emit(Op::Where, {is_scalar, any, emit.Cast(emit(Op::Size, {x}), DType::kBool)});
}

// The variables that change and have a value pass through as further operands.
std::vector<int> CarriedVariables(Scope& scope) {
  std::vector<int> variables = scope.importer().state();
  std::erase_if(variables, [&](int variable) { return !scope.Read(variable).ok(); });
  return variables;
}

// A handle, or what else is known already, cannot depend on the way that a run takes.
bool CanMerge(OpImport& op, const Operand& a, const Operand& b) {
  if (a.imaginary != kNoValue || b.imaginary != kNoValue) op.Refuse("that yields complex numbers");
  const bool are_values = a.id != kNoValue && b.id != kNoValue;
  if (!are_values && (a.id != b.id || a.variable != b.variable)) op.Refuse("that chooses among variables");
  return are_values;
}

using Branch = std::function<Operands(Scope&)>;

Operands Choose(OpImport& op, Scope& scope, ValueId condition, const Branch& first, const Branch& second) {
  Scope scopes[] = {Scope(&scope), Scope(&scope)};
  Operands results = first(scopes[0]);
  const Operands others = second(scopes[1]);
  if (results.size() != others.size())
    op.Fail(InvalidModel("its branches yield {} and {} values", results.size(), others.size()));
  if (!op.ok()) return {};
  Node node{.op = Op::If, .name = op.name(), .inputs = {condition}};
  const auto join = [&](ValueId a, ValueId b) {
    scopes[0].builder().AddOutput(a);
    scopes[1].builder().AddOutput(b);
    return node.outputs.emplace_back(scope.builder().AddValue(op.name()));
  };
  for (size_t i = 0; i < results.size(); ++i) {
    if (CanMerge(op, results[i], others[i])) results[i].id = join(results[i].id, others[i].id);
  }
  for (const int variable : CarriedVariables(scope))
    scope.Write(variable, join(*scopes[0].Read(variable), *scopes[1].Read(variable)));
  scope.builder().AddIf(std::move(node), std::move(scopes[0].builder()), std::move(scopes[1].builder()));
  return results;
}

Operands Captured(Scope& scope, Operands operands) {
  for (Operand& operand : operands) operand = scope.Capture(operand);
  return operands;
}

void If(OpImport& op) {
  const Operands inputs = op.Operands(1);
  const auto branch = [&](size_t block) {
    return [&, block](Scope& scope) { return AddBlock(op, scope, block, Captured(scope, inputs)); };
  };
  const ValueId condition = Truth(op, op.Input(0), op.TypeOption("Tcond").dtype);
  for (const Operand& result : Choose(op, op.scope(), condition, branch(0), branch(1))) op.YieldStored(result);
}

// Halves the branches [first, end), so that nesting stays shallow. The first operand is the index of one of them.
Operands ChooseAmong(OpImport& op, Scope& scope, size_t first, size_t end, const Operands& operands) {
  if (!op.ok()) return {};
  if (end - first <= 1) return AddBlock(op, scope, first, {operands.begin() + 1, operands.end()});
  const size_t middle = (first + end) / 2;
  const auto half = [&](size_t from, size_t to) {
    return [&, from, to](Scope& inner) { return ChooseAmong(op, inner, from, to, Captured(inner, operands)); };
  };
  const Emitter emit(scope.builder(), op.name());
  const ValueId is_early = emit(Op::Less, {operands[0].id, emit.Integer(static_cast<int64_t>(middle))});
  return Choose(op, scope, is_early, half(first, middle), half(middle, end));
}

// An index out of range takes the last branch.
void Case(OpImport& op) {
  const ValueId index = op.Input64(0);
  Operands operands = op.Operands(1);
  operands.insert(operands.begin(),
                  {.id = op(Op::Where, {op(Op::Less, {index, op.Integer(0)}), op.Integer(INT32_MAX), index})});
  for (const Operand& result : ChooseAmong(op, op.scope(), 0, op.operation().blocks.size(), operands))
    op.YieldStored(result);
}

// Which of its inputs a body yields unchanged. They are captured rather than carried, so that weights stay constants.
std::vector<bool> FindInvariants(const Block& body, size_t count) {
  std::unordered_map<TensorId, TensorId> origins;
  const auto origin = [&](TensorId id) { return origins.contains(id) ? origins[id] : id; };
  for (const Operation& operation : body.operations) {
    if (operation.type != "Identity" || operation.inputs.size() != 1 || operation.outputs.size() != 1) continue;
    origins[operation.outputs[0]] = origin(operation.inputs[0]);
  }
  std::vector<bool> invariant(count);
  for (size_t i = 0; i < std::min({count, body.inputs.size(), body.outputs.size()}); ++i) {
    invariant[i] = origin(body.outputs[i]) == body.inputs[i];
  }
  return invariant;
}

ValueId Continues(OpImport& op, Scope& scope, const Operands& operands) {
  const Operands outputs = AddBlock(op, scope, 0, operands);
  if (outputs.size() != 1 || outputs[0].id == kNoValue) op.Fail(InvalidModel("its condition must yield one tensor"));
  if (!op.ok()) return kNoValue;
  const TensorId tensor = op.operation().blocks[0]->outputs[0];
  return Truth(Emitter(scope.builder(), op.name()), outputs[0].id,
               scope.importer().source().tensors[tensor].type.dtype);
}

// Strida's Loop takes a condition, and its body yields the next, so the source's is imported twice.
void While(OpImport& op) {
  if (op.operation().blocks.size() != 2) return op.Fail(InvalidModel("it lacks a function"));
  Scope& outer = op.scope();
  Operands operands = op.Operands();
  for (Operand& operand : operands) {
    const Result<Operand> settled = outer.Settle(operand);
    op.Fail(settled.status());
    if (settled.ok()) operand = *settled;
  }
  Node loop{.op = Op::Loop, .name = op.name(), .inputs = {kNoValue, Continues(op, outer, operands)}};
  if (!op.ok()) return;
  Scope body(&outer);
  body.builder().AddInput("pass", {.type = DType::kInt64});
  body.builder().AddInput("condition", {.type = DType::kBool});
  const auto carry = [&](ValueId initial) {
    loop.inputs.push_back(initial);
    return body.builder().AddInput(op.name(), {.is_array = outer.builder().IsArray(initial)});
  };
  const auto yield = [&](ValueId next) {
    body.builder().AddOutput(next);
    return loop.outputs.emplace_back(outer.builder().AddValue(op.name()));
  };

  const std::vector<bool> invariant = FindInvariants(*op.operation().blocks[1], operands.size());
  Operands inputs;
  for (size_t i = 0; i < operands.size(); ++i) {
    const bool stays = invariant[i] || operands[i].id == kNoValue;
    inputs.push_back(stays ? body.Capture(operands[i]) : operands[i].With(carry(operands[i].id)));
  }
  const std::vector<int> variables = CarriedVariables(outer);
  for (const int variable : variables) body.Write(variable, carry(*outer.Read(variable)));

  const Operands next = AddBlock(op, body, 1, inputs);
  const ValueId condition = Continues(op, body, next);
  if (next.size() != operands.size())
    op.Fail(InvalidModel("it carries {} values, but its body yields {}", operands.size(), next.size()));
  if (!op.ok()) return;
  body.builder().AddOutput(condition);
  for (size_t i = 0; i < operands.size(); ++i) {
    if (!invariant[i] && CanMerge(op, operands[i], next[i])) operands[i].id = yield(next[i].id);
    op.YieldStored(operands[i]);
  }
  for (const int variable : variables) outer.Write(variable, yield(*body.Read(variable)));
  outer.builder().AddLoop(std::move(loop), std::move(body.builder()), {});
}

constexpr Rule kRules[] = {
    {"PartitionedCall StatefulPartitionedCall STABLEHLO_COMPOSITE", Call, "config config_proto executor_type"},
    {"If StatelessIf IF", If},
    {"Case StatelessCase", Case},
    {"While StatelessWhile WHILE", While, "parallel_iterations"},
};

}  // namespace

std::span<const Rule> ControlFlowRules() { return kRules; }

}  // namespace strida::tf
