#pragma once

#include <map>
#include <unordered_map>

#include "convert/graph_builder.h"
#include "convert/tf/source.h"

namespace strida::tf {

class Importer;

// What a tensor of the source is in the graph that is being built.
struct Operand {
  ValueId id = kNoValue;         // A tensor, its real part, or an array. Without one it is known already:
  int variable = -1;             // it names a variable,
  std::string_view other;        // or has a type that Strida lacks, and can only be passed on.
  bool is_reference = false;     // Whether it also stands for the variable's value at the time, as in version 1.
  ValueId imaginary = kNoValue;  // Complex numbers are two tensors.
  int64_t capacity = -1;         // The most elements that a list may have, or -1.

  Operand With(ValueId other_id) const {
    Operand operand = *this;
    operand.id = other_id;
    return operand;
  }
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
  // Reads a reference, and leaves any other operand.
  Result<Operand> Settle(const Operand& operand);

  Result<ValueId> Read(int variable);
  void Write(int variable, ValueId value) { variables_[variable] = value; }
  const std::map<int, ValueId>& written() const { return variables_; }

 private:
  std::optional<Operand> FindBound(TensorId tensor);

  Importer& importer_;
  Scope* outer_ = nullptr;
  GraphBuilder builder_;
  std::unordered_map<TensorId, Operand> operands_;
  std::map<int, ValueId> variables_;
};

}  // namespace strida::tf
