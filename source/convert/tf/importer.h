#pragma once

#include <map>
#include <set>

#include "convert/options.h"
#include "convert/tf/scope.h"
#include "convert/unsupported_list.h"

namespace strida::tf {

Result<Graph> Import(const Source& source, const ConvertOptions& options, Allowance& allowance);

// A TensorArrayV3 changes in place, and so is one too, which has a value only from the operator that makes it.
struct Variable {
  std::string name;
  std::optional<Tensor> initial;
  std::string_view other;    // The type of a first value that Strida cannot hold.
  bool is_assigned = false;  // By a run.
};

// What the blocks of one model share while they are imported.
class Importer {
 public:
  // The variable that assertions pass through, so that the outputs can depend on them.
  static constexpr int kChecks = 0;

  Importer(const Source& source, const ConvertOptions& options, Allowance& allowance);
  Result<Graph> Run();

  const Source& source() const { return source_; }

  UnsupportedList& unsupported() { return unsupported_; }
  bool is_initializing() const { return is_initializing_; }

  // The number of the variable with this key, which is added if it is new.
  int FindVariable(const std::string& key, const std::string& name);
  Variable& variable(int number) { return variables_[number]; }
  // The variables that a run changes. Every loop and branch carries them all.
  const std::vector<int>& state() const { return state_; }

  // Adds a block's operations to a graph, and returns its outputs.
  Result<std::vector<Operand>> AddBlock(Scope& scope, const Block& block, const std::vector<Operand>& inputs);
  // Of a value that depends on constants alone. Nothing is computed that has more than `most` elements.
  std::optional<Tensor> Evaluate(Scope& scope, ValueId id, int64_t most) {
    return scope.builder().Evaluate(id, most, options_.evaluate, allowance_);
  }
  // Gives a value of the main graph the name of the source's tensor, if that is still free.
  void Name(Scope& scope, ValueId id, TensorId tensor);

 private:
  Status CheckLimits(Scope& scope) const;
  Status AddOperation(Scope& scope, const Operation& operation);
  Status Initialize();
  void AddInputs(Scope& scope);
  Status AddOutputs(Scope& scope, const std::vector<ValueId>& variables);
  Result<Graph> Build();

  const Source& source_;
  const ConvertOptions& options_;
  Allowance& allowance_;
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
  int64_t work_ = 0;  // Operations, and their operands and options.
};

}  // namespace strida::tf
