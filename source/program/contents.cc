#include "program/contents.h"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "region/walker.h"

namespace strida {
namespace {

using Elements = Contents::Elements;
using Need = Contents::Need;

// Anything larger or deeper is left to the plan, which is faster at it.
constexpr int64_t kMaxIntermediateElements = 4096;
constexpr int kMaxDepth = 200;
// A large tensor that is required may come through a few more of its size.
constexpr int kMaxLargeTensors = 8;

Scalar LoadConstant(Value constant, int64_t index) {
  return Load(constant.type(), constant->constant->host() + index * SizeOf(constant.type()));
}

// An integer operation on operands of which one at least varies. What is not affine is unknown, since pinning would
// mean a plan for every value. Comparisons split the values into a few ranges, which only a required result justifies.
std::optional<Extent> EvaluateVarying(MapOp op, Extent a, Extent b, Need need) {
  using enum MapOp;
  const auto small = [](Extent x) { return Symbols::Fits(x.Now()); };
  if (small(a) && small(b)) {
    if (op == kCast) return a;
    if (op == kNeg) return -a;
    if (op == kAdd) return a + b;
    if (op == kSub) return a - b;
    if (op == kMul && !(a.varies() && b.varies())) return a * b;
    if (op == kDiv && !b.varies() && b > 0 && a.AlwaysDivisibleBy(b.Pin())) return a / b;
  }
  if (need == Need::kOptional) return std::nullopt;
  if (op == kMin) return Min(a, b);
  if (op == kMax) return Max(a, b);
  if (op == kEqual) return a == b ? 1 : 0;
  if (op == kLess) return a < b ? 1 : 0;
  if (op == kLessEqual) return a <= b ? 1 : 0;
  return std::nullopt;
}

std::optional<Extent> Evaluate(const Instruction& instruction, DType operand_type, Extent a, Extent b, Need need) {
  const DType type = instruction.type;
  if (Arity(instruction.op) == 1) b = 0;
  if (!a.varies() && !b.varies()) {
    if (instruction.op == MapOp::kCast) return Cast(operand_type, type, {a.Pin()}).bits;
    return Evaluate(instruction.op, operand_type, {a.Pin()}, {b.Pin()}).bits;
  }
  if (IsUnsigned(operand_type) || (!IsComparison(instruction.op) && (!IsInteger(type) || IsUnsigned(type)))) {
    return std::nullopt;
  }
  const std::optional<Extent> result = EvaluateVarying(instruction.op, a, b, need);
  const bool fits =
      result && (type == DType::kInt64 || (*result >= Lowest(type).bits && *result <= Highest(type).bits));
  return fits ? result : std::nullopt;
}

std::optional<Extent> Evaluate(const MapProgram& program, std::span<const Extent> inputs, Need need) {
  std::array<Extent, MapProgram::kMaxInstructions> results;
  for (int i = 0; i < program.size(); ++i) {
    const Instruction& instruction = program.code[i];
    const auto [a, b, c] = instruction.operands;
    if (instruction.op == MapOp::kInput) {
      results[i] = inputs[instruction.immediate.bits];
    } else if (instruction.op == MapOp::kConstant) {
      results[i] = instruction.immediate.bits;
    } else if (instruction.op == MapOp::kSelect) {
      results[i] = results[results[a] != 0 ? b : c];
    } else if (const auto result = Evaluate(instruction, program.code[a].type, results[a], results[b], need)) {
      results[i] = *result;
    } else {
      return std::nullopt;
    }
  }
  return results[program.size() - 1];
}

}  // namespace

const Elements* Contents::Of(Value value, Need need) {
  const int64_t asked = need == Need::kRequired ? ElementCount(Now(value.shape())) : 0;
  large_left_ = kMaxLargeTensors * asked;
  return Find(value, {.need = need, .max_elements = std::max(asked, kMaxIntermediateElements), .depth = 0});
}

const Elements* Contents::Find(Value value, Query query) {
  if (const auto found = known_.find(value.id()); found != known_.end()) return &found->second;
  const int64_t count = ElementCount(Now(value.shape()));
  if (count > query.max_elements) return nullptr;
  const auto failed = unknown_.find(value.id());
  if (query.depth > 0 && failed != unknown_.end() && failed->second >= query.need) return nullptr;
  if (count > kMaxIntermediateElements && (large_left_ -= count) < 0) return nullptr;
  if (!CheckBudget(count * sizeof(Extent)).ok()) return nullptr;

  std::optional<Elements> elements = ++query.depth <= kMaxDepth ? Compute(value, query) : std::nullopt;
  if (elements) {
    charge_.Overdraw(count * sizeof(Extent));
    return &(known_[value.id()] = *std::move(elements));
  }
  unknown_[value.id()] = query.need;
  return nullptr;
}

std::optional<Elements> Contents::Compute(Value value, Query query) {
  if (value->origin == Origin::kInput) return read_input_ ? read_input_(value, query.need) : std::nullopt;
  if (IsEmpty(value.shape())) return Elements();
  if (Varies(value.shape())) return std::nullopt;
  if (value->origin == Origin::kLiteral) return value->literal;
  if (value->origin == Origin::kVirtual) return OfVirtual(value, query);
  if (value->origin == Origin::kComputed) return OfMap(value, query);
  Elements elements(ElementCount(Pin(value.shape())));
  for (int64_t i = 0; i < std::ssize(elements); ++i) elements[i] = LoadConstant(value, i).bits;
  return elements;
}

std::optional<Elements> Contents::OfVirtual(Value value, Query query) {
  Elements elements(ElementCount(Pin(value.shape())));
  for (const Region& region : value->regions) {
    const Value source = value.program().value(region.source);
    if (region.from.varies() || region.to.varies() || Varies(source.shape())) return std::nullopt;
    const bool constant = source->origin == Origin::kConstant;
    const Elements* known = constant ? nullptr : Find(source, query);
    if (!constant && known == nullptr) return std::nullopt;

    const Region simple = Simplify(region);
    const Layout to = simple.to.Now();
    const Layout from = simple.from.Now();
    Walker(std::array{&to, &from}).ForEach(0, to.count(), [&](const Walker::Offsets& at) {
      elements[at[0]] = constant ? LoadConstant(source, at[1]).bits : (*known)[at[1]];
    });
  }
  return elements;
}

std::optional<Elements> Contents::OfMap(Value value, Query query) {
  const Operation& operation = value.program().operations()[value->operation];
  const auto* map = std::get_if<Map>(&operation.primitive);
  if (map == nullptr) return std::nullopt;

  std::vector<const Elements*> inputs;
  std::vector<Layout> layouts;
  for (const Value input : operation.inputs) {
    inputs.push_back(Varies(input.shape()) ? nullptr : Find(input, query));
    if (inputs.back() == nullptr) return std::nullopt;
    layouts.push_back(input.view().Broadcast(value.shape()).Now());
  }
  layouts.push_back(value.view().Now());
  std::vector<const Layout*> operands;
  operands.reserve(layouts.size());
  for (const Layout& layout : layouts) operands.push_back(&layout);

  Elements elements(layouts.back().count());
  Elements arguments(inputs.size());
  bool known = true;
  Walker(operands).ForEach(0, std::ssize(elements), [&](const Walker::Offsets& at) {
    for (size_t k = 0; k < inputs.size(); ++k) arguments[k] = (*inputs[k])[at[k]];
    const std::optional<Extent> result = known ? Evaluate(map->program, arguments, query.need) : std::nullopt;
    known = result.has_value();
    elements[at[inputs.size()]] = result.value_or(0);
  });
  return known ? std::optional(std::move(elements)) : std::nullopt;
}

}  // namespace strida
