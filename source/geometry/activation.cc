// Activations. Each becomes one Map, which the planner can fuse into the operation before it.

#include <cmath>
#include <numbers>

#include "geometry/checks.h"
#include "geometry/maps.h"
#include "geometry/registry.h"
#include "geometry/views.h"

namespace strida {
namespace {

// Applies a formula to a floating-point input, rounding to float16 only at the end.
template <typename Formula>
Status Activate(Context& context, const Formula& formula) {
  STRIDA_TRY(CheckType(context.input(0), Types::kFloat));
  return context.SetOutput(Apply([&](Term x) { return Cast(formula(Widen(x)), x.type()); }, context.input(0)));
}

template <Term (*Formula)(Term)>
Status LowerFormula(Context& context) {
  return Activate(context, Formula);
}

Term Leaky(Term x, Term slope) { return Where(x < 0, x * slope, x); }
Term Elu(Term x, double alpha) { return Where(x < 0, Call(MapOp::kExpm1, x) * alpha, x); }
Term HardSigmoid(Term x, double alpha, double beta) { return Clamp(x * alpha + beta, 0, 1); }
Term HardSwish(Term x) { return x * HardSigmoid(x, 1.0 / 6, 0.5); }
Term Sigmoid(Term x) { return Call(MapOp::kSigmoid, x); }
Term Swish(Term x, double alpha) { return x * Sigmoid(alpha == 1 ? x : x * alpha); }
// log(1 + exp(x)), arranged so that exp cannot overflow.
Term Softplus(Term x) { return Max(x, 0) + Log1p(Exp(-Abs(x))); }
Term Softsign(Term x) { return x / (Abs(x) + 1); }
Term Mish(Term x) { return x * Tanh(Softplus(x)); }
Term Gelu(Term x) { return x * 0.5 * (Call(MapOp::kErf, x * (1 / std::numbers::sqrt2)) + 1); }
Term TanhGelu(Term x) { return x * 0.5 * (Tanh((x + x * x * x * 0.044715) * std::sqrt(2 / std::numbers::pi)) + 1); }

Status LowerRelu(Context& context) {
  STRIDA_TRY(CheckType(context.input(0), Types::kNumber));
  return context.SetOutput(Apply([](Term x) { return Max(x, 0); }, context.input(0)));
}

Status LowerLeakyRelu(Context& context) {
  const float alpha = context.Float("alpha", 0.01F);
  return Activate(context, [=](Term x) { return Leaky(x, alpha); });
}

Status LowerPRelu(Context& context) {
  const Value x = context.input(0);
  const Value slope = context.input(1);
  STRIDA_TRY(CheckType(x, Types::kNumber));
  STRIDA_TRY(CheckSameType({x, slope}));
  STRIDA_TRY(CheckBroadcastsTo(slope, x.shape(), "slope"));
  return context.SetOutput(Apply(Leaky, x, slope));
}

Status LowerElu(Context& context) {
  const float alpha = context.Float("alpha", 1);
  return Activate(context, [=](Term x) { return Elu(x, alpha); });
}

Status LowerSelu(Context& context) {
  const float alpha = context.Float("alpha", 1.6732632F);
  const float gamma = context.Float("gamma", 1.050701F);
  return Activate(context, [=](Term x) { return Elu(x, alpha) * gamma; });
}

Status LowerClip(Context& context) {
  const Value input = context.input(0);
  const Value low = context.input(1);
  const Value high = context.input(2);
  STRIDA_TRY(CheckType(input, Types::kNumber));
  STRIDA_TRY(CheckSameType({input, low, high}));
  STRIDA_TRY(CheckSingle(low, "min"));
  STRIDA_TRY(CheckSingle(high, "max"));
  if (low && high) {
    return context.SetOutput(Apply(Clamp, input, Reshape(low, {}), Reshape(high, {})));
  }
  if (low) return context.SetOutput(Apply(MapOp::kMax, input, Reshape(low, {})));
  return context.SetOutput(high ? Apply(MapOp::kMin, input, Reshape(high, {})) : input);
}

Status LowerHardSigmoid(Context& context) {
  const float alpha = context.Float("alpha", 0.2F);
  const float beta = context.Float("beta", 0.5F);
  return Activate(context, [=](Term x) { return HardSigmoid(x, alpha, beta); });
}

Status LowerGelu(Context& context) {
  STRIDA_ASSIGN(const bool by_tanh, Choose<bool>(context, "approximate", {"none", "tanh"}));
  return Activate(context, by_tanh ? TanhGelu : Gelu);
}

Status LowerCelu(Context& context) {
  const float alpha = context.Float("alpha", 1);
  if (alpha == 0) return InvalidArgument("'alpha' must not be 0");
  return Activate(context, [=](Term x) { return Max(x, 0) + Min(Call(MapOp::kExpm1, x / alpha) * alpha, 0); });
}

Status LowerThresholdedRelu(Context& context) {
  const float alpha = context.Float("alpha", 1);
  return Activate(context, [=](Term x) { return Where(alpha < x, x, 0); });
}

Status LowerShrink(Context& context) {
  const Value input = context.input(0);
  STRIDA_TRY(CheckType(input, Types::kNumber));
  const float limit = context.Float("lambd", 0.5F);
  const float bias = context.Float("bias", 0);
  const auto shrink = [=](Term x) { return Where(x < -limit, x + bias, Where(limit < x, x - bias, 0)); };
  return context.SetOutput(Cast(Apply(shrink, AsReal(input)), input.type()));
}

Status LowerSwish(Context& context) {
  const float alpha = context.Float("alpha", 1);
  return Activate(context, [=](Term x) { return Swish(x, alpha); });
}

// y = formula(a) * b.
template <typename Formula>
Status Gate(Context& context, const Formula& formula) {
  const Value gate = context.input(0);
  const Value linear = context.input(1);
  STRIDA_TRY(CheckType(gate, Types::kFloat));
  STRIDA_TRY(CheckSameType({gate, linear}));
  STRIDA_TRY(CheckHasShape(linear, gate.shape(), "B"));
  const auto gated = [&](Term a, Term b) { return Cast(formula(Widen(a)) * Widen(b), a.type()); };
  return context.SetOutput(Apply(gated, gate, linear));
}

Status LowerSwiGlu(Context& context) {
  const float alpha = context.Float("alpha", 1);
  return Gate(context, [=](Term x) { return Swish(x, alpha); });
}

Status LowerGeGlu(Context& context) {
  STRIDA_ASSIGN(const bool by_tanh, Choose<bool>(context, "approximate", {"none", "tanh"}));
  return Gate(context, by_tanh ? TanhGelu : Gelu);
}

constexpr GeometryComputer kComputers[] = {
    {Op::Relu, LowerRelu},
    {Op::LeakyRelu, LowerLeakyRelu},
    {.op = Op::PRelu, .lower = LowerPRelu, .min_inputs = 2, .max_inputs = 2},
    {Op::Elu, LowerElu},
    {Op::Selu, LowerSelu},
    {.op = Op::Clip, .lower = LowerClip, .max_inputs = 3},
    {Op::Sigmoid, LowerFormula<Sigmoid>},
    {Op::HardSigmoid, LowerHardSigmoid},
    {Op::HardSwish, LowerFormula<HardSwish>},
    {Op::Gelu, LowerGelu},
    {Op::Softplus, LowerFormula<Softplus>},
    {Op::Softsign, LowerFormula<Softsign>},
    {Op::Mish, LowerFormula<Mish>},
    {Op::Celu, LowerCelu},
    {Op::ThresholdedRelu, LowerThresholdedRelu},
    {Op::Shrink, LowerShrink},
    {Op::Swish, LowerSwish},
    {.op = Op::SwiGLU, .lower = LowerSwiGlu, .min_inputs = 2, .max_inputs = 2},
    {.op = Op::GeGLU, .lower = LowerGeGlu, .min_inputs = 2, .max_inputs = 2},
};

}  // namespace

std::span<const GeometryComputer> ActivationComputers() { return Kept<kComputers>(); }

}  // namespace strida
