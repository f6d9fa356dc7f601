#include "convert/tf/scope.h"

#include "convert/tf/importer.h"

namespace strida::tf {

std::optional<Operand> Scope::FindBound(TensorId tensor) {
  if (const auto found = operands_.find(tensor); found != operands_.end()) return found->second;
  const std::optional<Operand> outer = outer_ != nullptr ? outer_->FindBound(tensor) : std::nullopt;
  return outer ? std::optional(Capture(*outer)) : std::nullopt;
}

Result<Operand> Scope::Find(TensorId tensor) {
  if (const std::optional<Operand> bound = FindBound(tensor)) return *bound;
  const SourceTensor& source = importer_.source().tensors[tensor];
  Operand operand;
  if (source.is_variable) {
    operand.variable = importer_.FindVariable(Format("tensor {}", tensor), source.name);
    importer_.variable(operand.variable).initial = source.constant;
  } else if (source.constant) {
    operand.id = builder_.AddConstant(*source.constant);
    importer_.Name(*this, operand.id, tensor);
  } else if (source.is_constant) {
    operand.other = source.type.other;
  } else {
    return InvalidModel("tensor '{}' is read before anything yields it", source.name);
  }
  return operands_[tensor] = operand;
}

Operand Scope::Capture(Operand outer) {
  for (ValueId* id : {&outer.id, &outer.imaginary}) {
    if (*id != kNoValue) *id = builder_.Capture(*id);
  }
  return outer;
}

Result<Operand> Scope::Settle(const Operand& operand) {
  if (!operand.is_reference) return operand;
  STRIDA_ASSIGN(const ValueId value, Read(operand.variable));
  return Operand{.id = value};
}

Result<ValueId> Scope::Read(int variable) {
  if (const auto found = variables_.find(variable); found != variables_.end()) return found->second;
  if (outer_ != nullptr) {
    STRIDA_ASSIGN(const ValueId outer_id, outer_->Read(variable));
    return builder_.Capture(outer_id);
  }
  const Variable& source = importer_.variable(variable);
  if (source.initial) return variables_[variable] = builder_.AddConstant(*source.initial);
  if (!source.other.empty()) return Unsupported("of {}", source.other);
  return InvalidModel(
      "variable '{}' has no value, since nothing restores or sets it; freeze the graph, or export a SavedModel that "
      "tracks the variable",
      source.name);
}

}  // namespace strida::tf
