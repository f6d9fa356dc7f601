#include "geometry/rounding.h"

#include "core/small_floats.h"
#include "geometry/checks.h"
#include "geometry/maps.h"

namespace strida {
namespace {

enum class Rounding { kUp, kDown, kNearest };

// The nearest power of two is the one that is wanted, or its neighbour.
Term ToPowerOfTwo(Term x, Rounding rounding, bool saturate) {
  constexpr DType kType = DType::kFloat8E8M0;
  constexpr double kSmallest = 0x1p-127;
  x = Max(Abs(x), kSmallest);
  if (saturate) x = Min(x, 1 / kSmallest);
  if (rounding == Rounding::kNearest) return Cast(x, kType);
  const Term nearest = Cast(Cast(Min(x, 1 / kSmallest), kType), x.type());
  if (rounding == Rounding::kUp) return Cast(Where(nearest < x, nearest * 2, nearest), kType);
  return Cast(Where(x < nearest, nearest / 2, Where(x < nearest * 2, nearest, x)), kType);
}

}  // namespace

Result<Value> CastByAttributes(Context& context, Value x, DType type) {
  if (!IsFloat(type) || BitsOf(type) != 8 || x.type() == type) return Cast(x, type);
  STRIDA_ASSIGN(const auto rounding, Choose<Rounding>(context, "round_mode", {"up", "down", "nearest"}));
  const bool saturate = context.Int("saturate", 1) != 0;
  const float largest = LargestSmallFloat(type);
  const auto formula = [&](Term term) {
    if (type == DType::kFloat8E8M0) return ToPowerOfTwo(term, rounding, saturate);
    return Cast(saturate ? Clamp(term, -largest, largest) : term, type);
  };
  return Apply(formula, AsReal(x));
}

}  // namespace strida
