// TopK: a Sort gives the indices, and a Gather the values.

#include "geometry/checks.h"
#include "geometry/indexing.h"
#include "geometry/registry.h"
#include "geometry/views.h"

namespace strida {
namespace {

// `sorted` = 0 allows any order, and gets the sorted one.
Status LowerTopK(Context& context) {
  const Value x = context.input(0);
  STRIDA_TRY(CheckMinRank(x, 1));
  STRIDA_ASSIGN(const int axis, NormalizeAxis(context.Int("axis", -1), x.rank()));
  STRIDA_TRY(CheckSingle(context.input(1), "K"));
  STRIDA_ASSIGN(const Shape list, ReadList(context, 1, "K"));
  const Extent k = list[0];
  if (k < 0 || k > x.dim(axis)) {
    return InvalidArgument("k = {} is out of range for axis {} of {}; use a k in [0, {}]", k.Now(), axis, x,
                           x.dim(axis).Now());
  }
  const Sort sort = {.axis = axis, .descending = context.Int("largest", 1) != 0};
  const Value indices = context.program().Add(sort, {x}, DType::kInt64, WithSize(x.shape(), axis, k));
  STRIDA_ASSIGN(const Value values, GatherElements(x, axis, indices));
  STRIDA_TRY(context.SetOutput(values));
  return context.SetOutput(indices, 1);
}

constexpr GeometryComputer kComputers[] = {
    {.op = Op::TopK, .lower = LowerTopK, .min_inputs = 2, .max_inputs = 2, .max_outputs = 2},
};

}  // namespace

std::span<const GeometryComputer> SortComputers() { return Kept<kComputers>(); }

}  // namespace strida
