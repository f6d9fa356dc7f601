#include "convert/emitter.h"

namespace strida {

ValueId Emitter::operator()(Op op, std::vector<ValueId> inputs, std::vector<Attribute> attributes) const {
  return builder_.Apply(op, name_, std::move(inputs), std::move(attributes));
}

std::vector<ValueId> Emitter::Several(Op op, size_t count, std::vector<ValueId> inputs,
                                      std::vector<Attribute> attributes) const {
  std::vector<ValueId> outputs(count);
  for (ValueId& output : outputs) output = builder_.AddValue(name_);
  builder_.AddNode(
      {.op = op, .name = name_, .inputs = std::move(inputs), .outputs = outputs, .attributes = std::move(attributes)});
  return outputs;
}

void Emitter::Define(ValueId output, ValueId value) const {
  if (output != kNoValue) builder_.AddNode({.op = Op::Identity, .name = name_, .inputs = {value}, .outputs = {output}});
}

ValueId Emitter::Integer(int64_t value) const { return builder_.AddConstant(IntegerScalar(value)); }

ValueId Emitter::Integers(const std::vector<int64_t>& values) const { return builder_.AddIntegers(values); }

ValueId Emitter::Number(float value, ValueId like) const {
  return (*this)(Op::CastLike, {builder_.AddConstant(FloatScalar(value)), like});
}

ValueId Emitter::Cast(ValueId x, DType type) const {
  return (*this)(Op::Cast, {x}, {IntAttribute("to", static_cast<int>(type))});
}

ValueId Emitter::Reshape(ValueId x, ValueId shape) const {
  return (*this)(Op::Reshape, {x, shape}, {IntAttribute("allowzero", 1)});
}

ValueId Emitter::Transpose(ValueId x, std::vector<int64_t> order) const {
  return (*this)(Op::Transpose, {x}, {{"perm", std::move(order)}});
}

ValueId Emitter::Concat(std::vector<ValueId> parts, int64_t axis) const {
  return (*this)(Op::Concat, std::move(parts), {IntAttribute("axis", axis)});
}

ValueId Emitter::Slice(ValueId x, int64_t axis, int64_t start, int64_t end) const {
  return (*this)(Op::Slice, {x, Integers({start}), Integers({end}), Integers({axis})});
}

ValueId Emitter::Rank(ValueId x) const { return (*this)(Op::Size, {(*this)(Op::Shape, {x})}); }

ValueId Emitter::Length(ValueId x, int64_t axis) const { return Select((*this)(Op::Shape, {x}), axis); }

ValueId Emitter::List(std::initializer_list<ValueId> scalars) const {
  const ValueId axes = Integers({0});
  std::vector<ValueId> parts;
  for (const ValueId scalar : scalars) parts.push_back((*this)(Op::Unsqueeze, {scalar, axes}));
  return Concat(std::move(parts));
}

ValueId Emitter::Select(ValueId x, int64_t index) const { return (*this)(Op::Gather, {x, Integer(index)}); }

std::vector<ValueId> Emitter::Split(ValueId x, int count, ValueId lengths) const {
  return Several(Op::Split, count, {x, lengths}, {IntAttribute("axis", -1)});
}

// Each class gets Gumbel noise, -log(-log(uniform)), and is then the largest as often as its probability says.
ValueId Emitter::DrawClasses(ValueId logits, ValueId count, std::vector<Attribute> attributes) const {
  const Emitter& emit = *this;
  const ValueId drawn =
      emit(Op::RandomUniform, {List({Length(logits, 0), count, Length(logits, 1)})}, std::move(attributes));
  const ValueId positive = emit(Op::Max, {drawn, Number(0x1p-25F, drawn)});
  const ValueId noise = emit(Op::Log, {emit(Op::Neg, {emit(Op::Log, {positive})})});
  const ValueId noisy = emit(Op::Sub, {emit(Op::CastLike, {Unsqueeze(logits, 1), noise}), noise});
  return emit(Op::ArgMax, {noisy}, {IntAttribute("axis", 2), IntAttribute("keepdims", 0)});
}

ValueId Emitter::RequireEqual(ValueId value, std::string what, ValueId numbers, ValueId expected) const {
  return (*this)(Op::Require, {value, numbers, expected}, {{"what", std::move(what)}});
}

// Only the extremes are tested, so that other numbers do not cost a new plan.
ValueId Emitter::RequireBetween(ValueId value, const std::string& what, ValueId numbers, ValueId least,
                                ValueId most) const {
  const ValueId lowest = (*this)(Op::ReduceMin, {numbers}, {IntAttribute("keepdims", 0)});
  const ValueId highest = (*this)(Op::ReduceMax, {numbers}, {IntAttribute("keepdims", 0)});
  const ValueId checked = (*this)(Op::Require, {value, lowest, least}, {{"what", what}, {"relation", "at least"}});
  return (*this)(Op::Require, {checked, highest, most}, {{"what", what}, {"relation", "at most"}});
}

CountedLoop::CountedLoop(const Emitter& outer, ValueId count)
    : outer_(outer.builder()),
      builder_(&outer_),
      body_(builder_, outer.name()),
      loop_{.op = Op::Loop, .name = outer.name(), .inputs = {count, kNoValue}},
      pass_(builder_.AddInput("pass", {.type = DType::kInt64})) {
  builder_.AddOutput(builder_.AddInput("condition", {.type = DType::kBool}));
}

ValueId CountedLoop::Carry(ValueId initial, DeclaredType declared) {
  loop_.inputs.push_back(initial);
  return builder_.AddInput(loop_.name, std::move(declared));
}

ValueId CountedLoop::Scan(ValueId tensor, int64_t axis, bool backward) {
  const ValueId index = backward ? body_(Op::Sub, {body_.Integer(-1), pass_}) : pass_;
  return body_(Op::Gather, {Capture(tensor), index}, {IntAttribute("axis", axis)});
}

void CountedLoop::Yield(ValueId next, ValueId result) {
  builder_.AddOutput(next);
  loop_.outputs.push_back(result);
}

void CountedLoop::Finish() && { outer_.AddLoop(std::move(loop_), std::move(builder_), stacks_); }

}  // namespace strida
