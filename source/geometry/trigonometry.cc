// Hyperbolic and inverse functions, as formulas of the operations that every backend has.

#include <numbers>

#include "geometry/checks.h"
#include "geometry/maps.h"
#include "geometry/registry.h"

namespace strida {
namespace {

constexpr double kDwarfsOne = 0x1p27;  // Its square is not changed by adding 1, even in float64.

Term Sign(Term x) { return Call(MapOp::kSign, x); }

// exp(a) / 2, which is still finite where exp(a) has just overflowed.
Term HalfExp(Term a) {
  const Term root = Exp(a * 0.5);
  return root * 0.5 * root;
}

Term Sinh(Term x) {
  const Term grown = Call(MapOp::kExpm1, Abs(x));
  return Sign(x) * Where(grown < kDwarfsOne, (grown + grown / (grown + 1)) * 0.5, HalfExp(Abs(x)));
}

Term Cosh(Term x) { return HalfExp(Abs(x)) + 0.25 / HalfExp(Abs(x)); }

Term Asinh(Term x) {
  const Term a = Abs(x);
  return Sign(x) * Where(a < kDwarfsOne, Log1p(a + a * a / (Sqrt(a * a + 1) + 1)), Log(a) + std::numbers::ln2);
}

Term Acosh(Term x) {
  return Where(x < kDwarfsOne, Log1p(x - 1 + Sqrt(x - 1) * Sqrt(x + 1)), Log(x) + std::numbers::ln2);
}

Term Atanh(Term x) { return Sign(x) * Log1p(Abs(x) * 2 / (1 - Abs(x))) * 0.5; }

// The tangent of half the angle whose tangent is t.
Term Bisect(Term t) { return t / (Sqrt(t * t + 1) + 1); }

// The angle is brought below pi / 16, where the power series gains a factor of 25 with each term.
Value Atan(Value tangent) {
  const int terms = tangent.type() == DType::kFloat64 ? 11 : 5;
  const auto series = [terms](Term t) {
    Term sum = 1.0 / (2 * terms - 1);
    for (int i = terms - 2; i >= 0; --i) sum = 1.0 / (2 * i + 1) - sum * (t * t);
    return sum * t * 4;
  };
  const Value small = Apply([](Term x) { return Bisect(Bisect(Min(Abs(x), 1 / Abs(x)))); }, tangent);
  const auto restore = [](Term x, Term angle) {
    return Sign(x) * Where(1 < Abs(x), std::numbers::pi / 2 - angle, angle);
  };
  return Apply(restore, tangent, Apply(series, small));
}

Value Asin(Value sine) {
  return Atan(Apply([](Term x) { return x / Sqrt((1 - x) * (1 + x)); }, sine));
}

Value Acos(Value cosine) {
  const Value half = Atan(Apply([](Term x) { return Sqrt((1 - x) / (1 + x)); }, cosine));
  return Apply([](Term angle) { return angle * 2; }, half);
}

template <Term (*Formula)(Term)>
Value OneMap(Value x) {
  return Apply(Formula, x);
}

template <Value (*Function)(Value)>
Status LowerFunction(Context& context) {
  const Value x = context.input(0);
  STRIDA_TRY(CheckType(x, Types::kFloat));
  return context.SetOutput(Cast(Function(Widen(x)), x.type()));
}

constexpr GeometryComputer kComputers[] = {
    {Op::Sinh, LowerFunction<OneMap<Sinh>>},   {Op::Cosh, LowerFunction<OneMap<Cosh>>},
    {Op::Asinh, LowerFunction<OneMap<Asinh>>}, {Op::Acosh, LowerFunction<OneMap<Acosh>>},
    {Op::Atanh, LowerFunction<OneMap<Atanh>>}, {Op::Asin, LowerFunction<Asin>},
    {Op::Acos, LowerFunction<Acos>},           {Op::Atan, LowerFunction<Atan>},
};

}  // namespace

std::span<const GeometryComputer> TrigonometryComputers() { return Kept<kComputers>(); }

}  // namespace strida
