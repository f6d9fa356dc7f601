// The operators that importers need when they expand one operator into many.

#include <algorithm>

#include "geometry/checks.h"
#include "geometry/maps.h"
#include "geometry/registry.h"

namespace strida {
namespace {

std::string Describe(const Shape& numbers, Value tensor) {
  return tensor.rank() == 0 ? Format("{}", numbers[0]) : Format("{}", numbers);
}

Status LowerRequire(Context& context) {
  enum class Relation { kEqual, kAtLeast, kAtMost };
  const std::string what = context.String("what", "a number");
  if (const std::string type = context.String("type", ""); !type.empty() && type != ToString(context.input(0).type())) {
    return InvalidArgument("{} is {}, but must be {}", what, context.input(0).type(), type);
  }
  STRIDA_ASSIGN(const Relation relation, Choose<Relation>(context, "relation", {"exactly", "at least", "at most"}));
  STRIDA_ASSIGN(const Shape numbers, ReadList(context, 1, what));
  STRIDA_ASSIGN(const Shape bounds, ReadList(context, 2, "the bounds"));
  const auto holds = [&](Extent number, Extent bound) {
    if (relation == Relation::kEqual) return number == bound;
    return relation == Relation::kAtLeast ? number >= bound : number <= bound;
  };
  if (std::equal(numbers.begin(), numbers.end(), bounds.begin(), bounds.end(), holds)) {
    return context.SetOutput(context.input(0));
  }
  return InvalidArgument("{} is {}, but must be {}{}", what, Describe(numbers, context.input(1)),
                         relation == Relation::kEqual ? "" : context.String("relation", "") + " ",
                         Describe(bounds, context.input(2)));
}

Status LowerWiden(Context& context) {
  STRIDA_TRY(CheckType(context.input(0), Types::kFloat));
  return context.SetOutput(Widen(context.input(0)));
}

Status LowerAssign(Context& context) { return context.SetOutput(context.input(1)); }

constexpr GeometryComputer kComputers[] = {
    {.op = Op::Assign, .lower = LowerAssign, .min_inputs = 2, .max_inputs = 2},
    {.op = Op::Require, .lower = LowerRequire, .min_inputs = 3, .max_inputs = 3},
    {.op = Op::Widen, .lower = LowerWiden},
};

}  // namespace

std::span<const GeometryComputer> ExpansionComputers() { return Kept<kComputers>(); }

}  // namespace strida
