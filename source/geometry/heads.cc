#include "geometry/heads.h"

#include "geometry/checks.h"
#include "geometry/views.h"

namespace strida {

Result<Value> SplitHeads(Context& context, int input, std::string_view count) {
  const Value x = context.input(input);
  STRIDA_TRY(CheckType(x, Types::kFloat));
  if (x.rank() == 4) return x;
  if (x.rank() != 3) return InvalidArgument("{} must have rank 3 or 4", x);
  STRIDA_TRY(CheckPresent(context, count));
  const int64_t heads = context.Int(count, 1);
  if (heads < 1 || x.dim(2) % heads != 0) {
    return InvalidArgument("'{}' is {}, which does not divide the last size of {}", count, heads, x);
  }
  const Shape shape = {x.dim(0), x.dim(1), heads, x.dim(2) / heads};
  STRIDA_TRY(CheckShape(shape));
  return SwapAxes(Reshape(x, shape), 1, 2);
}

Value JoinHeads(Value x) { return Reshape(SwapAxes(x, 1, 2), {x.dim(0), x.dim(2), x.dim(1) * x.dim(3)}); }

}  // namespace strida
