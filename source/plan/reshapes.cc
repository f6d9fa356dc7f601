#include "plan/reshapes.h"

#include <algorithm>

namespace strida {
namespace {

// Whether a virtual value has all the elements of one source, in the same order.
bool IsReshape(Value value) {
  if (value->regions.size() != 1) return false;
  const Region region = Simplify(value->regions[0]);
  return region.from.IsNested() && region.to.IsNested() &&
         ElementCount(value.shape()) == ElementCount(value.program().value(region.source).shape());
}

int64_t Rows(Value value) { return ElementCount(Now(value.shape())) / value.dim(-1).Now(); }

}  // namespace

bool IsPrivate(Value value, std::span<const int> readers) {
  return value.type() == DType::kFloat32 && !value->fixed && readers[value.id()] == 1;
}

const Operation* SoleProducer(Value value, std::span<const int> readers) {
  while (IsPrivate(value, readers)) {
    if (value->origin == Origin::kComputed) return &value.program().operations()[value->operation];
    if (!IsReshape(value)) break;
    value = value.program().value(value->regions[0].source);
  }
  return nullptr;
}

std::optional<Operation> RegroupProduct(Value value, std::span<const int> readers) {
  if (value.rank() < 2 || Varies(value.shape())) return std::nullopt;
  const Operation* product = SoleProducer(value, readers);
  if (product == nullptr || !std::holds_alternative<MatMul>(product->primitive)) return std::nullopt;
  const Value matrix = product->inputs[1];
  const auto is_weights = [&](int i) { return i > 0 && i < OwnInputCount(product->primitive); };
  if (!matrix->fixed || Rows(matrix) != matrix.dim(-2).Now() || !matrix.dim(-1).Identical(value.dim(-1))) {
    return std::nullopt;
  }
  for (int i = 0; i < std::ssize(product->inputs); ++i) {
    const Value input = product->inputs[i];
    if (!is_weights(i) && (Varies(input.shape()) || (Rows(input) != Rows(value) && Rows(input) != 1))) {
      return std::nullopt;
    }
  }

  Operation regrouped = *product;
  regrouped.output = value;
  Program& program = value.program();
  const NodeScope scope(program, value->node);
  for (int i = 0; i < std::ssize(regrouped.inputs); ++i) {
    Value& input = regrouped.inputs[i];
    Shape shape = !is_weights(i) && Rows(input) > 1 ? value.shape() : Shape(value.rank(), 1);
    if (is_weights(i)) shape[value.rank() - 2] = input.dim(-2);
    shape.back() = input.dim(-1);
    input = program.AddVirtual(input.type(), shape, {{input.id(), input.view(), input.view()}});
  }
  return regrouped;
}

}  // namespace strida
