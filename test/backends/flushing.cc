#include "flushing.h"

#include <algorithm>
#include <cmath>

#include "placement.h"
#include "programs.h"

namespace strida::test {
namespace {

using enum MapOp;

constexpr double kSmallestNormal = 0x1p-126;

Estimate Flushed(DType type, Estimate x) {
  if (type == DType::kFloat32 && std::abs(x.value.real()) < kSmallestNormal) {
    x.value = Scalar::Real(std::copysign(0.0, x.value.real()));
  }
  return x;
}

// A division may be a product with the reciprocal. Where that is flushed, the divisor acts as an infinity.
Estimate AsDivisor(Estimate x) {
  if (std::abs(x.value.real()) > 1 / kSmallestNormal) return {Scalar::Real(std::copysign(HUGE_VAL, x.value.real()))};
  return x;
}

void Add(Outcomes& outcomes, const Estimate& outcome) {
  const auto same = [&](const Estimate& other) { return other.value == outcome.value && other.error == outcome.error; };
  if (std::ranges::none_of(outcomes, same)) outcomes.push_back(outcome);
}

void AddResults(Outcomes& outcomes, const Instruction& instruction, DType operand_type, Estimate a, Estimate b) {
  const MapOp op = instruction.op;
  const Estimate kept = Propagate(instruction, operand_type, a, b);
  Add(outcomes, kept);
  if (operand_type != DType::kFloat32 || op == kCast) return;
  Add(outcomes, Flushed(instruction.type, kept));

  const Estimate x = Flushed(operand_type, a);
  const Estimate y = Flushed(operand_type, b);
  Add(outcomes, Flushed(instruction.type, Propagate(instruction, operand_type, x, op == kDiv ? AsDivisor(y) : y)));
  // These compare their operands flushed, and then pass one on as it is.
  if ((op == kMin || op == kMax) && x.value.real() == y.value.real()) {
    Add(outcomes, a);
    Add(outcomes, b);
  }
}

Outcomes Apply(const MapProgram& program, const Instruction& instruction, std::span<const Outcomes> earlier) {
  const auto [a, b, c] = instruction.operands;
  const Outcomes none(1);
  Outcomes outcomes;
  for (const Estimate& first : earlier[a]) {
    if (instruction.op == kSelect) {
      for (const Estimate& chosen : earlier[first.value.bits != 0 ? b : c]) {
        Add(outcomes, {chosen.value, chosen.error + first.error});
      }
      continue;
    }
    for (const Estimate& second : Arity(instruction.op) == 2 ? earlier[b] : none) {
      AddResults(outcomes, instruction, program.code[a].type, first, second);
    }
  }
  return outcomes;
}

std::vector<Outcomes> ExpectMap(const MapProgram& program, const Problem& problem) {
  std::vector<Outcomes> elements(ElementCount(problem.outputs[0].sizes));
  for (size_t i = 0; i < elements.size(); ++i) {
    std::vector<Outcomes> results;
    for (const Instruction& instruction : program.code) {
      if (instruction.op == kInput) {
        results.push_back({{problem.inputs[instruction.immediate.bits].values[i]}});
      } else if (instruction.op == kConstant) {
        results.push_back({{instruction.immediate}});
      } else {
        results.push_back(Apply(program, instruction, results));
      }
    }
    elements[i] = std::move(results.back());
  }
  return elements;
}

// The element of the output that each update goes to.
Array Destinations(const Scatter& scatter, const Problem& problem) {
  Array positions = {DType::kInt64, problem.inputs[0].sizes};
  for (int64_t i = 0; i < ElementCount(positions.sizes); ++i) positions.values.push_back({i});
  Problem gather = {Gather{scatter.follows}, {positions}, {{DType::kInt64, problem.inputs[1].sizes}}};
  gather.inputs.insert(gather.inputs.end(), problem.inputs.begin() + 2, problem.inputs.end());
  return RunDense(gather)[0];
}

std::vector<Outcomes> ExpectProducts(const Scatter& scatter, const Problem& problem) {
  const Array& updates = problem.inputs[1];
  const Array destinations = Destinations(scatter, problem);
  std::vector<Outcomes> elements;
  for (const Scalar value : problem.inputs[0].values) elements.push_back({{value}});
  for (size_t i = 0; i < updates.values.size(); ++i) {
    Outcomes& element = elements[destinations.values[i].bits];
    Outcomes products;
    for (const Estimate& old : element) {
      AddResults(products, {kMul, updates.type}, updates.type, old, {updates.values[i]});
    }
    element.clear();
    for (const Estimate& product : products) Add(element, {product.value});  // A scatter must be exact.
  }
  return elements;
}

}  // namespace

Result<bool> FlushesSubnormals(Backend& backend) {
  constexpr DType kType = DType::kFloat32;
  ProgramBuilder builder;
  const int x = builder.Input(kType);
  builder.Apply(kMul, x, builder.Input(kType));
  const Problem problem = {Map{builder.program()},
                           {Array::Of(kType, {1}, {kSmallestNormal / 4}), Array::Of(kType, {1}, {1})},
                           {{kType, {1}}}};
  Random random(0);
  Placement placement(backend, problem, random);
  placement.ResetOutputs();
  STRIDA_ASSIGN(const std::unique_ptr<Executable> executable, backend.Prepare({&placement.step, 1}));
  STRIDA_TRY(executable->Run(placement.slots, {}));
  STRIDA_ASSIGN(const std::vector<Array> outputs, placement.ReadOutputs());
  return outputs[0].values[0].real() == 0;
}

bool AnyAdmits(const Outcomes& outcomes, DType type, Scalar actual) {
  return std::ranges::any_of(
      outcomes, [&](const Estimate& outcome) { return std::isfinite(outcome.error) && outcome.Admits(type, actual); });
}

std::vector<Outcomes> ExpectFlushed(const Problem& problem) {
  if (const auto* map = std::get_if<Map>(&problem.primitive)) return ExpectMap(map->program, problem);
  const auto* scatter = std::get_if<Scatter>(&problem.primitive);
  if (scatter != nullptr && scatter->kind == Scatter::kMul) return ExpectProducts(*scatter, problem);
  return {};
}

}  // namespace strida::test
