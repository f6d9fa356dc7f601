#include "reference/elements.h"

namespace strida::reference {
namespace {

DType Widest(DType type) {
  if (IsFloat(type)) return DType::kFloat64;
  return IsUnsigned(type) ? DType::kUint64 : DType::kInt64;
}

}  // namespace

Scalar Operands::Apply(const MapProgram& program, const Dims& index, Scalar result) const {
  if (program.empty()) return result;
  SmallVector<Scalar, MapProgram::kMaxInputs + 1> values = {result};
  for (int i = OwnInputCount(step_.primitive); i < input_count(); ++i) values.push_back(input(i).Get(index));
  return Evaluate(program, values);
}

void Operands::Finish(const Dims& index, Scalar result) const {
  output().Set(index, Apply(*EpilogueOf(step_.primitive), index, result));
}

Accumulator::Accumulator(DType type, MapOp op)
    : type_(type), wide_(Widest(type)), op_(op), total_(Scalar::Of(wide_, op == MapOp::kMul ? 1 : 0)) {}

void Accumulator::Repeat(int64_t times) {
  total_ = CombineCopies(total_, times, [this](Scalar a, Scalar b) { return Evaluate(op_, wide_, a, b); });
}

Scalar Accumulator::DividedBy(double count) const {
  return Cast(wide_, type_, Evaluate(MapOp::kDiv, wide_, total_, Scalar::Of(wide_, count)));
}

}  // namespace strida::reference
