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
  const auto has_all_rows_or_one = [&](Value input) {
    return input == matrix || (!Varies(input.shape()) && (Rows(input) == Rows(value) || Rows(input) == 1));
  };
  if (!matrix->fixed || Rows(matrix) != matrix.dim(-2).Now() || !matrix.dim(-1).Identical(value.dim(-1)) ||
      std::count(product->inputs.begin(), product->inputs.end(), matrix) > 1 ||
      !std::all_of(product->inputs.begin(), product->inputs.end(), has_all_rows_or_one)) {
    return std::nullopt;
  }

  Operation regrouped = *product;
  regrouped.output = value;
  Program& program = value.program();
  const int node = program.node();
  program.set_node(value->node);
  for (Value& input : regrouped.inputs) {
    Shape shape = input != matrix && Rows(input) > 1 ? value.shape() : Shape(value.rank(), 1);
    if (input == matrix) shape[value.rank() - 2] = matrix.dim(-2);
    shape.back() = input.dim(-1);
    input = program.AddVirtual(input.type(), shape, {{input.id(), input.view(), input.view()}});
  }
  program.set_node(node);
  return regrouped;
}

}  // namespace strida
