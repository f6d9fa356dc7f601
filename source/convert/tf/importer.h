#pragma once

#include <map>
#include <set>
#include <unordered_map>

#include "convert/convert.h"
#include "convert/tf/source.h"
#include "convert/unsupported_list.h"

namespace strida::tf {

Result<Graph> Import(const Source& source, const ConvertOptions& options);

// What a tensor of the source is in the graph that is being built.
struct Operand {
  ValueId id = kNoValue;         // A tensor, its real part, or an array. Without one it is known already:
  int variable = -1;             // it names a variable,
  std::string_view other;        // or has a type that Strida lacks, and can only be passed on.
  ValueId imaginary = kNoValue;  // Complex numbers are two tensors.
  bool is_flow = false;          // Whether the array stands for the scalar that orders a TensorArrayV3's operators.
  int64_t capacity = -1;         // The most elements that a list may have, or -1.

  Operand With(ValueId other_id) const {
    Operand operand = *this;
    operand.id = other_id;
    return operand;
  }
};

struct Variable {
  std::string name;
  std::optional<Tensor> initial;
  bool is_assigned = false;  // By a run.
};

class Scope;

// What the blocks of one model share while they are imported.
class Importer {
 public:
  // The variable that assertions pass through, so that the outputs can depend on them.
  static constexpr int kChecks = 0;

  Importer(const Source& source, const ConvertOptions& options);
  Result<Graph> Run();

  const Source& source() const { return source_; }
  const ConvertOptions& options() const { return options_; }
  UnsupportedList& unsupported() { return unsupported_; }
  bool is_initializing() const { return is_initializing_; }

  // The number of the variable with this key, which is added if it is new.
  int FindVariable(const std::string& key, const std::string& name);
  Variable& variable(int number) { return variables_[number]; }
  // The variables that a run changes. Every loop and branch carries them all.
  const std::vector<int>& state() const { return state_; }

  // Adds a block's operations to a graph, and returns its outputs.
  Result<std::vector<Operand>> AddBlock(Scope& scope, const Block& block, const std::vector<Operand>& inputs);
  // Gives a value of the main graph the name of the source's tensor, if that is still free.
  void Name(Scope& scope, ValueId id, TensorId tensor);

 private:
  Status AddOperation(Scope& scope, const Operation& operation);
  Status Initialize();
  void AddInputs(Scope& scope);
  Status AddOutputs(Scope& scope, const std::vector<ValueId>& variables);
  Result<Graph> Build();

  const Source& source_;
  const ConvertOptions& options_;
  UnsupportedList unsupported_;
  bool is_initializing_ = false;
  std::vector<Variable> variables_;
  std::map<std::string, int> variable_numbers_;
  std::vector<int> state_;
  std::set<std::string> custom_seen_;
  std::set<const Operation*> listed_;  // A block may be imported several times.
  std::set<std::string> names_;
  std::vector<ValueId> named_;
  int depth_ = 0;
  int64_t operations_ = 0;
};

// One graph that is being built, and what the source's tensors and variables are in it so far.
class Scope {
 public:
  explicit Scope(Importer& importer) : importer_(importer) {}
  explicit Scope(Scope* outer) : importer_(outer->importer_), outer_(outer), builder_(&outer->builder_) {}

  Importer& importer() const { return importer_; }
  GraphBuilder& builder() { return builder_; }

  void Bind(TensorId tensor, const Operand& operand) { operands_[tensor] = operand; }
  Result<Operand> Find(TensorId tensor);
  // The operand here that stands for one of the graph directly around.
  Operand Capture(Operand outer);

  Result<ValueId> Read(int variable);
  void Write(int variable, ValueId value) { variables_[variable] = value; }
  const std::map<int, ValueId>& written() const { return variables_; }

  // A TensorArrayV3 changes in place, so an old flow leads to the latest version.
  void Supersede(ValueId old_array, ValueId new_array) { newer_[old_array] = new_array; }

 private:
  std::optional<Operand> FindBound(TensorId tensor);

  Importer& importer_;
  Scope* outer_ = nullptr;
  GraphBuilder builder_;
  std::unordered_map<TensorId, Operand> operands_;
  std::map<int, ValueId> variables_;
  std::unordered_map<ValueId, ValueId> newer_;
};

}  // namespace strida::tf
