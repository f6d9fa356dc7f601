// Softmax and the normalisations.

#include <algorithm>

#include "geometry/checks.h"
#include "geometry/maps.h"
#include "geometry/reduction.h"
#include "geometry/registry.h"
#include "geometry/tables.h"
#include "geometry/views.h"

namespace strida {
namespace {

constexpr float kDefaultEpsilon = 1e-5F;

Status LowerSoftmax(Context& context) {
  const Value x = context.input(0);
  STRIDA_TRY(CheckType(x, Types::kFloat));
  STRIDA_ASSIGN(const int axis, NormalizeAxis(context.Int("axis", -1), x.rank()));
  const Value rows = Widen(context.Int("flatten", 0) != 0 ? MergeFrom(x, axis) : x);
  const Softmax softmax = {.axis = axis, .log = context.op() == Op::LogSoftmax};
  const Value y = context.program().Add(softmax, {rows}, rows.type(), rows.shape());
  return context.SetOutput(Reshape(Cast(y, x.type()), x.shape()));
}

Status LowerHardmax(Context& context) {
  const Value x = context.input(0);
  STRIDA_TRY(CheckType(x, Types::kFloat));
  STRIDA_ASSIGN(const int axis, NormalizeAxis(context.Int("axis", -1), x.rank()));
  if (IsEmpty(x.shape())) return context.SetOutput(x);
  const Value rows = Widen(context.Int("flatten", 0) != 0 ? MergeFrom(x, axis) : x);
  Program& program = context.program();
  const Value best = program.Add(Reduce{Reduce::kArgMax}, {rows}, DType::kInt64, WithSize(rows.shape(), axis, 1));
  STRIDA_ASSIGN(const Value positions, Iota(program, rows.dim(axis)));
  const Value chosen = Apply(MapOp::kEqual, best, AtAxis(positions, axis, rows.rank()));
  return context.SetOutput(Reshape(Cast(chosen, x.type()), x.shape()));
}

// Normalises over the axes from `axis` on. The gain and the bias, which may be absent, broadcast to x. They are merged
// as x is, so that they can be the epilogue of the Norm.
Value Normalize(const Norm& norm, Value x, int axis, Value gain, Value bias) {
  const auto merge = [&](Value parameter) {
    parameter = WithRank(Cast(parameter, x.type()), x.rank());
    if (ElementCount(SubShape(parameter.shape(), axis, x.rank())).Identical(1)) return MergeFrom(parameter, axis);
    const Shape shape = Joined(SubShape(parameter.shape(), 0, axis), SubShape(x.shape(), axis, x.rank()));
    return MergeFrom(Broadcast(parameter, shape), axis);
  };
  const Value rows = MergeFrom(x, axis);
  Value y = x.program().Add(norm, {rows}, x.type(), rows.shape());
  y = bias ? Apply([](Term unit, Term times, Term plus) { return unit * times + plus; }, y, merge(gain), merge(bias))
           : Apply(MapOp::kMul, y, merge(gain));
  return Reshape(y, x.shape());
}

struct Moments {
  Value mean;
  Value variance;
};

Moments MomentsOf(Value x, const Axes& axes) {
  const Value mean = Fold(Reduce::kMean, x, axes);
  const Value squares = Apply([](Term term, Term centre) { return (term - centre) * (term - centre); }, x, mean);
  return {mean, Fold(Reduce::kMean, squares, axes)};
}

// LayerNormalization and RMSNormalization. Both work in float32 at least, whatever stash_type says.
Status LowerLayerNorm(Context& context) {
  const Value gain = context.input(1);
  const Value bias = context.input(2);
  const Norm norm = {.epsilon = context.Float("epsilon", kDefaultEpsilon),
                     .centred = context.op() == Op::LayerNormalization};
  Value x = context.input(0);
  STRIDA_TRY(CheckType(x, Types::kFloat));
  STRIDA_TRY(norm.centred ? CheckSameType({x, gain, bias}) : CheckType(gain, Types::kFloat));
  STRIDA_TRY(CheckBroadcastsTo(gain, x.shape(), "scale"));
  STRIDA_TRY(CheckBroadcastsTo(bias, x.shape(), "B"));
  STRIDA_ASSIGN(const int axis, NormalizeAxis(context.Int("axis", -1), x.rank()));
  STRIDA_ASSIGN(const DType stash, TypeAttribute(context, "stash_type", DType::kFloat32));
  if (!IsFloat(stash)) return Unsupported("stash_type must be a floating-point type, but is {}", stash);

  x = stash == DType::kFloat64 || gain.type() == DType::kFloat64 ? Cast(x, DType::kFloat64) : Widen(x);
  if (context.wants_output(1) || context.wants_output(2)) {
    const Moments moments = MomentsOf(x, AxesFrom(axis, x.rank()));
    const auto inverse_deviation = [&](Term variance) { return Cast(1 / Sqrt(variance + norm.epsilon), stash); };
    STRIDA_TRY(context.SetOutput(Cast(moments.mean, stash), 1));
    STRIDA_TRY(context.SetOutput(Apply(inverse_deviation, moments.variance), 2));
  }
  return context.SetOutput(Cast(Normalize(norm, x, axis, gain, bias), gain.type()));
}

// An input with one number for each channel of x, lined up with that axis.
Result<Value> PerChannel(Context& context, int input, std::string_view what, Value x) {
  const Value parameter = context.input(input);
  STRIDA_TRY(CheckType(parameter, Types::kFloat));
  STRIDA_TRY(CheckHasShape(parameter, {x.dim(1)}, what));
  return AtAxis(Cast(parameter, x.type()), 1, x.rank());
}

Status LowerInstanceNorm(Context& context) {
  const Value x = Widen(context.input(0));
  STRIDA_TRY(CheckType(x, Types::kFloat));
  STRIDA_TRY(CheckSameType({context.input(0), context.input(1), context.input(2)}));
  STRIDA_TRY(CheckMinRank(x, 3));
  STRIDA_ASSIGN(const Value gain, PerChannel(context, 1, "scale", x));
  STRIDA_ASSIGN(const Value bias, PerChannel(context, 2, "B", x));
  const Value y = Normalize({.epsilon = context.Float("epsilon", kDefaultEpsilon)}, x, 2, gain, bias);
  return context.SetOutput(Cast(y, context.input(0).type()));
}

Status LowerGroupNorm(Context& context) {
  const Value input = context.input(0);
  STRIDA_TRY(CheckType(input, Types::kFloat));
  STRIDA_TRY(CheckSameType({input, context.input(1), context.input(2)}));
  STRIDA_TRY(CheckMinRank(input, 2));
  STRIDA_TRY(CheckPresent(context, "num_groups"));
  const int64_t groups = context.Int("num_groups", 1);
  if (groups < 1 || input.dim(1) % groups != 0) {
    return InvalidArgument("the channels of {} cannot be divided into {} groups", input, groups);
  }
  const bool per_group = context.Int("per_group", 0) != 0;
  STRIDA_TRY(CheckHasShape(context.input(1), {per_group ? groups : input.dim(1)}, "scale"));
  STRIDA_TRY(CheckHasShape(context.input(2), context.input(1).shape(), "bias"));
  if (IsEmpty(input.shape())) return context.SetOutput(input);

  const Extent sample = ElementCount(SubShape(input.shape(), 1, input.rank()));
  const Value rows = Reshape(Widen(input), {input.dim(0), groups, sample / groups});
  const Norm norm = {.epsilon = context.Float("epsilon", kDefaultEpsilon)};
  const Value units = Reshape(context.program().Add(norm, {rows}, rows.type(), rows.shape()), input.shape());
  const auto parameter = [&](int i) {
    return AtAxis(Repeat(Widen(context.input(i)), 0, per_group ? input.dim(1).Pin() / groups : 1), 1, input.rank());
  };
  const auto affine = [&](Term unit, Term times, Term plus) { return Cast(unit * times + plus, input.type()); };
  return context.SetOutput(Apply(affine, units, parameter(1), parameter(2)));
}

Status LowerMeanVarianceNorm(Context& context) {
  const Value x = Widen(context.input(0));
  STRIDA_TRY(CheckType(x, Types::kFloat));
  STRIDA_ASSIGN(const Axes axes, NormalizeAxes(context.Ints("axes", {0, 2, 3}), x.rank()));
  const Moments moments = MomentsOf(x, axes.empty() ? AllAxes(x.rank()) : axes);
  const float epsilon = context.Float("epsilon", 1e-9F);
  const auto formula = [=](Term term, Term mean, Term variance) { return (term - mean) / (Sqrt(variance) + epsilon); };
  return context.SetOutput(Cast(Apply(formula, x, moments.mean, moments.variance), context.input(0).type()));
}

Status LowerLpNorm(Context& context) {
  const Value x = Widen(context.input(0));
  STRIDA_TRY(CheckType(x, Types::kFloat));
  STRIDA_ASSIGN(const int axis, NormalizeAxis(context.Int("axis", -1), x.rank()));
  const int64_t p = context.Int("p", 2);
  if (p != 1 && p != 2) return Unsupported("p must be 1 or 2, but is {}", p);
  const Value length = p == 1 ? L1(x, {axis}) : L2(x, {axis});
  const auto formula = [](Term term, Term by) { return Where(Equal(by, 0), 0, term / by); };
  return context.SetOutput(Cast(Apply(formula, x, length), context.input(0).type()));
}

// y = x / (bias + alpha / size * the sum of squares over the neighbouring channels) ^ beta.
Status LowerLrn(Context& context) {
  const Value x = Widen(context.input(0));
  STRIDA_TRY(CheckType(x, Types::kFloat));
  STRIDA_TRY(CheckMinRank(x, 2));
  STRIDA_TRY(CheckPresent(context, "size"));
  const int64_t size = context.Int("size", 1);
  if (size < 1) return InvalidArgument("'size' is {}, but must be at least 1", size);
  if (IsEmpty(x.shape())) return context.SetOutput(context.input(0));

  const int64_t before = std::min((size - 1) / 2, x.dim(1).Pin());
  const int64_t after = std::min(size / 2, x.dim(1).Pin());
  const Value squares = Pad(Apply(MapOp::kMul, x, x), 1, before, after);
  const Value sums = Squeeze(Fold(Reduce::kSum, Frames(squares, 1, before + 1 + after, 1), {2}), {2});
  const double share = context.Float("alpha", 1e-4F) / static_cast<double>(size);
  const float bias = context.Float("bias", 1);
  const float beta = context.Float("beta", 0.75F);
  const auto formula = [=](Term term, Term sum) { return term * Call(MapOp::kPow, sum * share + bias, -beta); };
  return context.SetOutput(Cast(Apply(formula, x, sums), context.input(0).type()));
}

// Sets the outputs that hold the running moments, moved toward those of this batch.
Status SetRunningMoments(Context& context, const Moments& running, const Moments& batch) {
  const double momentum = context.Float("momentum", 0.9F);
  const auto blend = [&](Value before, Value now, DType type) {
    const auto formula = [=](Term a, Term b) { return Cast(a * momentum + b * (1 - momentum), type); };
    return Reshape(Apply(formula, before, now), {before.dim(1)});
  };
  STRIDA_TRY(context.SetOutput(blend(running.mean, batch.mean, context.input(3).type()), 1));
  return context.SetOutput(blend(running.variance, batch.variance, context.input(4).type()), 2);
}

Status LowerBatchNorm(Context& context) {
  const Value input = context.input(0);
  STRIDA_TRY(CheckType(input, Types::kFloat));
  STRIDA_TRY(CheckMinRank(input, 1));
  const Value x = Widen(input.rank() == 1 ? Unsqueeze(input, 1) : input);
  STRIDA_ASSIGN(const Value gain, PerChannel(context, 1, "scale", x));
  STRIDA_ASSIGN(const Value bias, PerChannel(context, 2, "B", x));
  Moments moments;
  STRIDA_ASSIGN(moments.mean, PerChannel(context, 3, "input_mean", x));
  STRIDA_ASSIGN(moments.variance, PerChannel(context, 4, "input_var", x));

  if (context.Int("training_mode", 0) != 0) {
    Axes others = AllAxes(x.rank());
    others.Erase(1);
    const Moments batch = MomentsOf(x, others);
    STRIDA_TRY(SetRunningMoments(context, moments, batch));
    moments = batch;
  } else if (context.wants_output(1) || context.wants_output(2)) {
    return InvalidModel("the running mean and variance are outputs only when training_mode is 1");
  }

  const float epsilon = context.Float("epsilon", kDefaultEpsilon);
  const Value factor =
      Apply([=](Term g, Term variance) { return g / Sqrt(variance + epsilon); }, gain, moments.variance);
  const auto formula = [&](Term term, Term mean, Term times, Term plus) {
    return Cast((term - mean) * times + plus, input.type());
  };
  return context.SetOutput(Reshape(Apply(formula, x, moments.mean, factor, bias), input.shape()));
}

constexpr GeometryComputer kComputers[] = {
    {.op = Op::Softmax, .lower = LowerSoftmax},
    {.op = Op::LogSoftmax, .lower = LowerSoftmax},
    {.op = Op::Hardmax, .lower = LowerHardmax},
    {.op = Op::GroupNormalization, .lower = LowerGroupNorm, .min_inputs = 3, .max_inputs = 3},
    {.op = Op::MeanVarianceNormalization, .lower = LowerMeanVarianceNorm},
    {.op = Op::LpNormalization, .lower = LowerLpNorm},
    {.op = Op::LRN, .lower = LowerLrn},
    {.op = Op::LayerNormalization, .lower = LowerLayerNorm, .min_inputs = 2, .max_inputs = 3, .max_outputs = 3},
    {.op = Op::RMSNormalization, .lower = LowerLayerNorm, .min_inputs = 2, .max_inputs = 2},
    {.op = Op::BatchNormalization, .lower = LowerBatchNorm, .min_inputs = 5, .max_inputs = 5, .max_outputs = 3},
    {.op = Op::InstanceNormalization, .lower = LowerInstanceNorm, .min_inputs = 3, .max_inputs = 3},
};

}  // namespace

std::span<const GeometryComputer> NormalizationComputers() { return Kept<kComputers>(); }

}  // namespace strida
