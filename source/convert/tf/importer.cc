#include "convert/tf/importer.h"

#include <algorithm>

#include "convert/cut_graph.h"
#include "convert/tf/op_import.h"
#include "convert/tf/ports.h"

namespace strida::tf {
namespace {

// Calls are inlined, so a small file could otherwise stand for a graph of any size.
constexpr int64_t kMaxWork = 1 << 24;
constexpr int64_t kOperationWork = 4;  // An operand counts for 1, and so do this many bytes:
constexpr size_t kBytesPerUnit = 64;

// They set apart the names of variables. After so many, a number does.
constexpr int kMostUnderscores = 64;

int64_t WorkOf(const Operation& operation) {
  size_t size_bytes = operation.name.size() + operation.type.size();
  for (const Option& option : operation.options) {
    size_bytes += kBytesPerUnit + option.name.size();
    if (const auto* ints = std::get_if<std::vector<int64_t>>(&option.value))
      size_bytes += std::span(*ints).size_bytes();
    if (const auto* floats = std::get_if<std::vector<float>>(&option.value))
      size_bytes += std::span(*floats).size_bytes();
    if (const auto* text = std::get_if<std::string>(&option.value)) size_bytes += text->size();
    if (const auto* shape = std::get_if<PartialShape>(&option.value); shape != nullptr && *shape)
      size_bytes += std::span(**shape).size_bytes();
  }
  return std::ssize(operation.inputs) + std::ssize(operation.outputs) +
         static_cast<int64_t>(size_bytes / kBytesPerUnit);
}

DeclaredType DeclareVariable(const Tensor& initial) { return {.type = initial.type}; }

}  // namespace

Result<Graph> Import(const Source& source, const ConvertOptions& options, Allowance& allowance) {
  return Importer(source, options, allowance).Run();
}

Importer::Importer(const Source& source, const ConvertOptions& options, Allowance& allowance)
    : source_(source), options_(options), allowance_(allowance), variables_{{.initial = IntegerScalar(0)}} {}

int Importer::FindVariable(const std::string& key, const std::string& name) {
  const auto [entry, is_new] = variable_numbers_.emplace(key, static_cast<int>(variables_.size()));
  if (is_new) variables_.push_back({.name = name.empty() ? "variable" : name});
  return entry->second;
}

Status Importer::CheckLimits(Scope& scope) const {
  if (work_ > kMaxWork) {
    return InvalidModel(
        "its functions are called too deeply, or amount to more than {} operators and operands; export it with its "
        "repeats as loops",
        kMaxWork);
  }
  if (!allowance_.has_work()) {
    return InvalidModel("its axes, shapes or first values take too much work to compute; export them as constants");
  }
  return scope.builder().CheckLimits();
}

Result<std::vector<Operand>> Importer::AddBlock(Scope& scope, const Block& block, const std::vector<Operand>& inputs) {
  work_ += kOperationWork * std::ssize(block.operations) + std::ssize(inputs) + std::ssize(block.outputs) + 1;
  if (scope.builder().is_nested()) work_ += std::ssize(state_);
  if (depth_ == kMaxCallDepth) work_ = kMaxWork + 1;
  STRIDA_TRY(CheckLimits(scope));
  if (inputs.size() != block.inputs.size()) {
    return InvalidModel("it passes {} values to a function that takes {}", inputs.size(), block.inputs.size());
  }
  for (size_t i = 0; i < inputs.size(); ++i) scope.Bind(block.inputs[i], inputs[i]);
  ++depth_;
  Status status;
  for (auto operation = block.operations.begin(); operation != block.operations.end() && status.ok(); ++operation) {
    status = AddOperation(scope, *operation);
  }
  --depth_;
  STRIDA_TRY(status);
  std::vector<Operand> outputs;
  for (const TensorId output : block.outputs) {
    STRIDA_ASSIGN(const Operand operand, scope.Find(output));
    STRIDA_ASSIGN(outputs.emplace_back(), scope.Settle(operand));
  }
  return outputs;
}

Status Importer::AddOperation(Scope& scope, const Operation& operation) {
  const bool is_custom = std::ranges::count(options_.custom, operation.type) > 0;
  if (is_custom) custom_seen_.insert(operation.type);
  const Rule* rule = is_custom ? &kCustomRule : FindRule(operation.type);
  work_ += WorkOf(operation);
  Status status = rule != nullptr ? OpImport(scope, operation).Run(*rule) : Unsupported("");
  STRIDA_TRY(CheckLimits(scope));
  if (status.ok()) return status;
  if (status.code() == ErrorCode::kUnsupported) {
    const std::string gap = status.message().empty() ? "" : " ";
    if (listed_.insert(&operation).second) unsupported_.AddOperator(operation.type + gap + status.message());
  } else if (unsupported_.empty()) {  // Otherwise it may only follow from what is missing.
    return status.In(Format("{} '{}'", operation.type, operation.name));
  }
  // The import goes on, with values that nothing defines, in order to list the rest.
  for (const TensorId output : operation.outputs) {
    if (output != kNoTensor) scope.Bind(output, {.id = scope.builder().AddValue("")});
  }
  return {};
}

void Importer::Name(Scope& scope, ValueId id, TensorId tensor) {
  const std::string& name = source_.tensors[tensor].name;
  if (scope.builder().is_nested() || name.empty() || !names_.insert(name).second) return;
  scope.builder().Rename(id, name);
  named_.push_back(id);
}

// Initializers also set up what the main block may never use. So what they lack is not listed, and only leaves a
// variable without a value.
Status Importer::Initialize() {
  is_initializing_ = true;
  Scope scope(*this);
  for (const Block* block : source_.initializers) STRIDA_TRY(AddBlock(scope, *block, {}).status());
  for (const auto& [number, value] : scope.written()) {
    if (number != kChecks) variables_[number].initial = Evaluate(scope, value, kMaxElements);
  }
  STRIDA_TRY(CheckLimits(scope));
  for (Variable& variable : variables_) variable.is_assigned = false;
  unsupported_ = {};
  listed_.clear();
  is_initializing_ = false;
  return {};
}

void Importer::AddInputs(Scope& scope) {
  GraphBuilder& builder = scope.builder();
  for (const Port& port : source_.inputs) {
    if (!port.type.other.empty()) unsupported_.AddType(std::string(port.type.other));
    const ValueId id = builder.AddInput(port.name, Declare(port.type, port.shape));
    if (port.fallback) builder.SetConstant(id, *port.fallback);
    scope.Bind(port.tensor, {.id = id});
  }
}

Status Importer::AddOutputs(Scope& scope, const std::vector<ValueId>& variables) {
  GraphBuilder& builder = scope.builder();
  bool must_check = variables_[kChecks].is_assigned;
  for (const Port& port : source_.outputs) {
    const Emitter emit(builder, port.name);
    STRIDA_ASSIGN(Operand operand, scope.Find(port.tensor));
    if (operand.variable >= 0) {
      STRIDA_ASSIGN(operand.id, scope.Read(operand.variable));
    }
    const bool is_array = builder.IsArray(operand.id);
    if (port.is_guessed && (is_array || operand.id == kNoValue)) continue;
    if (operand.id == kNoValue || operand.imaginary != kNoValue) {
      unsupported_.AddType(Format("{} (output '{}')", operand.id == kNoValue ? operand.other : "complex", port.name));
      continue;
    }
    if (!is_array && std::exchange(must_check, false)) {
      STRIDA_ASSIGN(const ValueId checks, scope.Read(kChecks));
      operand.id = emit.RequireEqual(operand.id, "checks", checks, checks);
    }
    const ValueId id = builder.AddValue(port.name);
    emit.Define(id, operand.id);
    builder.AddOutput(id, is_array ? DeclaredType{.is_array = true} : Declare(port.type, port.shape));
  }
  for (size_t i = 0; i < variables.size(); ++i) {
    if (variables[i] == kNoValue) continue;
    const Variable& variable = variables_[state_[i]];
    STRIDA_ASSIGN(const ValueId next, scope.Read(state_[i]));
    builder.AddOutput(builder.Apply(Op::Assign, variable.name + "#next", {variables[i], next}),
                      DeclareVariable(*variable.initial));
  }
  return {};
}

Result<Graph> Importer::Build() {
  names_.clear();
  named_.clear();
  work_ = 0;
  for (const Port& port : source_.inputs) names_.insert(port.name);
  for (const Port& port : source_.outputs) names_.insert(port.name);
  Scope scope(*this);
  AddInputs(scope);
  std::vector<ValueId> variables(state_.size(), kNoValue);
  for (size_t i = 0; i < state_.size(); ++i) {
    Variable& variable = variables_[state_[i]];
    if (state_[i] == kChecks || !variable.initial) continue;
    for (int tries = 0; !names_.insert(variable.name).second; ++tries)
      variable.name += tries < kMostUnderscores ? "_" : Format("#{}", i);
    variables[i] = scope.builder().AddInput(variable.name, DeclareVariable(*variable.initial));
    scope.builder().SetConstant(variables[i], *variable.initial);
    scope.Write(state_[i], variables[i]);
  }
  STRIDA_TRY(AddBlock(scope, *source_.main, {}).status());
  const bool guesses = std::ranges::any_of(source_.outputs, &Port::is_guessed);
  const Status status = AddOutputs(scope, variables);
  STRIDA_TRY(CheckLimits(scope));
  STRIDA_TRY(unsupported_.ToStatus(guesses ? "name the outputs that you want, " : ""));
  STRIDA_TRY(status);
  Graph graph = std::move(scope.builder()).Finish();
  MakeNamesUnique(graph, named_);
  return graph;
}

// Handles pass through calls and loops, so only an import tells which variables change. The first takes them all for
// constants, and stands if they are.
Result<Graph> Importer::Run() {
  STRIDA_TRY(Initialize());
  STRIDA_ASSIGN(Graph graph, Build());
  STRIDA_TRY(CheckCustomNames(options_.custom, custom_seen_));
  for (int number = 0; number < std::ssize(variables_); ++number) {
    if (variables_[number].is_assigned) state_.push_back(number);
  }
  if (state_.empty()) return graph;
  return Build();
}

}  // namespace strida::tf
