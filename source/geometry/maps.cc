#include "geometry/maps.h"

#include <algorithm>

#include "geometry/checks.h"
#include "geometry/views.h"

namespace strida {

Term Term::Like(Term other) const {
  if (program_ != nullptr) return *this;
  return {*other.program_,
          {.op = MapOp::kConstant, .type = other.type(), .immediate = Scalar::Of(other.type(), number_)}};
}

Term Call(MapOp op, Term a) { return {*a.program_, {.op = op, .type = a.type(), .operands = {a.index_}}}; }

Term Call(MapOp op, Term a, Term b) {
  a = a.Like(b);
  b = b.Like(a);
  const DType type = IsComparison(op) ? DType::kBool : a.type();
  return {*a.program_, {.op = op, .type = type, .operands = {a.index_, b.index_}}};
}

Term Where(Term condition, Term a, Term b) {
  a = a.Like(b);
  b = b.Like(a);
  return {*a.program_, {.op = MapOp::kSelect, .type = a.type(), .operands = {condition.index_, a.index_, b.index_}}};
}

Term Cast(Term x, DType type) {
  if (x.type() == type) return x;
  return {*x.program_, {.op = MapOp::kCast, .type = type, .operands = {x.index_}}};
}

Value AddMap(MapProgram program, int result, std::span<const Value> inputs) {
  program.code.resize(result + 1);
  if (inputs.size() == 1 && result == 0) return inputs[0];

  Shape shape;
  for (const Value x : inputs) {
    // An input whose shape the program has refused is empty, and may fit no other. The result is then refused too.
    const Result<Shape> both = BroadcastShapes(shape, x.shape());
    shape = both.ok() ? *both : Shape(std::max(shape.size(), x.rank()), -1);
  }
  std::vector<Value> operands;
  for (const Value x : inputs) operands.push_back(WithRank(x, shape.size()));
  const DType type = program.code.back().type;
  return inputs[0].program().Add(Map{std::move(program)}, std::move(operands), type, shape);
}

Value Apply(MapOp op, Value x) {
  return Apply([op](Term term) { return Call(op, term); }, x);
}

Value Apply(MapOp op, Value a, Value b) {
  return Apply([op](Term first, Term second) { return Call(op, first, second); }, a, b);
}

Value Cast(Value x, DType type) {
  return x ? Apply([type](Term term) { return Cast(term, type); }, x) : x;
}

Value Widen(Value x) { return x ? Cast(x, Widened(x.type())) : x; }

Value AsFloat32(Value x) { return Cast(x, DType::kFloat32); }

Value AsReal(Value x) { return IsFloat(x.type()) ? Widen(x) : Cast(x, DType::kFloat64); }

const Operation* ProducerOf(Value x) {
  return x->origin == Origin::kComputed ? &x.program().operations()[x->operation] : nullptr;
}

const MapProgram* ProgramOf(Value x) {
  const auto* map = ProducerOf(x) != nullptr ? std::get_if<Map>(&ProducerOf(x)->primitive) : nullptr;
  return map != nullptr ? &map->program : nullptr;
}

}  // namespace strida
