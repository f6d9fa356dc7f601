// Optionals. ElementType::absent describes how they are held.

#include "geometry/registry.h"

namespace strida {
namespace {

bool HasValue(Context& context) {
  if (context.input_count() == 0) return false;
  const auto* array = std::get_if<TensorArray>(&context.item(0));
  return array != nullptr ? !array->element().absent : static_cast<bool>(context.input(0));
}

Status LowerOptional(Context& context) {
  if (HasValue(context)) return context.SetOutput(std::move(context.item(0)));
  return context.SetOutput(TensorArray(ElementType{.absent = true}));
}

Status LowerHasElement(Context& context) {
  const Scalar answer{HasValue(context) ? 1 : 0};
  return context.SetOutput(context.program().AddConstant(DType::kBool, {}, {&answer, 1}));
}

Status LowerGetElement(Context& context) {
  if (!HasValue(context)) return InvalidArgument("the optional has no value; give it one, or test it first");
  return context.SetOutput(std::move(context.item(0)));
}

constexpr auto kEither = GeometryComputer::First::kEither;

constexpr GeometryComputer kComputers[] = {
    {.op = Op::Optional, .lower = LowerOptional, .min_inputs = 0, .first = kEither},
    {.op = Op::OptionalHasElement, .lower = LowerHasElement, .min_inputs = 0, .first = kEither},
    {.op = Op::OptionalGetElement, .lower = LowerGetElement, .first = kEither},
};

}  // namespace

std::span<const GeometryComputer> OptionalComputers() { return Kept<kComputers>(); }

}  // namespace strida
