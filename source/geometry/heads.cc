#include "geometry/heads.h"

#include "geometry/checks.h"
#include "geometry/views.h"

namespace strida {

Result<int64_t> HeadCount(Context& context, std::string_view attribute) {
  STRIDA_TRY(CheckPresent(context, attribute));
  const int64_t heads = context.Int(attribute, 1);
  if (heads >= 1 && heads <= INT32_MAX) return heads;
  return InvalidArgument("'{}' is {}, but must be between 1 and 2^31 - 1", attribute, heads);
}

Result<Value> SplitHeads(Value x, int64_t heads) {
  STRIDA_TRY(CheckType(x, Types::kFloat));
  if (x.rank() == 4) return x;
  if (x.rank() != 3) return InvalidArgument("{} must have rank 3 or 4", x);
  if (heads < 1 || x.dim(2) % heads != 0) {
    return InvalidArgument("the number of heads, {}, does not divide the last size of {}", heads, x);
  }
  const Shape shape = {x.dim(0), x.dim(1), heads, x.dim(2) / heads};
  STRIDA_TRY(CheckShape(shape));
  return SwapAxes(Reshape(x, shape), 1, 2);
}

Result<Value> SplitHeads(Context& context, Value x, std::string_view attribute) {
  STRIDA_ASSIGN(const int64_t heads, x.rank() == 3 ? HeadCount(context, attribute) : 1);
  return SplitHeads(x, heads);
}

Value JoinHeads(Value x) { return Reshape(SwapAxes(x, 1, 2), {x.dim(0), x.dim(2), x.dim(1) * x.dim(3)}); }

}  // namespace strida
