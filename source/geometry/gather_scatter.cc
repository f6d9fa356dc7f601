// Gathers and scatters.

#include <algorithm>

#include "geometry/checks.h"
#include "geometry/indexing.h"
#include "geometry/maps.h"
#include "geometry/registry.h"
#include "geometry/tables.h"
#include "geometry/views.h"

namespace strida {
namespace {

Status LowerGather(Context& context) {
  const Value x = context.input(0);
  STRIDA_TRY(CheckType(context.input(1), Types::kIndex));
  STRIDA_ASSIGN(const int axis, NormalizeAxis(context.Int("axis", 0), x.rank()));
  STRIDA_ASSIGN(const Value y, GatherAlong(context, x, axis, context.input(1)));
  return context.SetOutput(y);
}

Result<Picking> PickElements(Context& context) {
  const Value data = context.input(0);
  const Value indices = context.input(1);
  STRIDA_TRY(CheckType(indices, Types::kIndex));
  STRIDA_ASSIGN(const int axis, NormalizeAxis(context.Int("axis", 0), data.rank()));
  if (indices.rank() != data.rank()) return InvalidArgument("indices {} must have the rank of {}", indices, data);
  for (int a = 0; a < data.rank(); ++a) {
    if (a != axis && indices.dim(a) > data.dim(a)) {
      return InvalidArgument("indices {} are larger than {} along axis {}", indices, data, a);
    }
  }
  return PickAlong(axis, indices, indices.shape());
}

// The last axis of the indices holds the coordinates that come after the batch axes.
Result<Picking> PickSlices(Context& context) {
  const Value data = context.input(0);
  const Value indices = context.input(1);
  STRIDA_TRY(CheckType(indices, Types::kIndex));
  STRIDA_TRY(CheckMinRank(indices, 1));
  const int outer = indices.rank() - 1;
  const int64_t batch_dims = context.Int("batch_dims", 0);
  if (batch_dims < 0 || batch_dims > outer || indices.dim(-1) > data.rank() - batch_dims) {
    return InvalidArgument("{} has too few axes for indices {} after {} batch axes", data, indices, batch_dims);
  }
  const auto batch = static_cast<int>(batch_dims);
  const int end = batch + static_cast<int>(indices.dim(-1).Pin());
  if (SubShape(data.shape(), 0, batch) != SubShape(indices.shape(), 0, batch)) {
    return InvalidArgument("the {} batch axes of {} and indices {} differ", batch, data, indices);
  }

  Picking picking = {.walked = Joined(SubShape(indices.shape(), 0, outer), SubShape(data.shape(), end, data.rank())),
                     .follows = AllAxes(batch)};
  STRIDA_TRY(CheckShape(picking.walked));
  for (int a = batch; a < end; ++a) {
    picking.follows.push_back(kIndexed);
    picking.indices.push_back(AtAxis(Select(indices, outer, a - batch), 0, picking.walked.size()));
  }
  for (int a = outer; a < picking.walked.size(); ++a) picking.follows.push_back(a);
  return picking;
}

template <Result<Picking> (*Pick)(Context&)>
Status LowerGatherBy(Context& context) {
  STRIDA_ASSIGN(Picking picking, Pick(context));
  STRIDA_ASSIGN(const Value y, AddGather(context.input(0), std::move(picking)));
  return context.SetOutput(y);
}

// The mean of each element and its updates. Integers round down.
Value ScatterMean(Value data, Value updates, const Picking& picking) {
  const DType type = data.type();
  const DType whole = IsUnsigned(type) ? DType::kUint64 : DType::kInt64;
  const auto sum = [&](const auto& part) {
    return AddScatter(Scatter::kAdd, Apply(part, data), Apply(part, updates), picking);
  };
  const auto ones = [&](Value x) { return Fill(x.program(), whole, x.shape(), {1}); };
  const Value counts = AddScatter(Scatter::kAdd, ones(data), ones(updates), picking);
  if (IsFloat(type)) {
    const auto mean = [type](Term total, Term count) { return Cast(total / Cast(count, total.type()), type); };
    return Apply(mean, sum([](Term x) { return Cast(x, DType::kFloat64); }), counts);
  }

  // The halves of each integer are summed apart, so that nothing overflows, and joined by long division.
  constexpr double kHalf = 0x1p32;
  const auto rest = [](Term a, Term b) { return Call(MapOp::kMod, a, b); };
  const auto quotient = [rest](Term a, Term b) { return (a - rest(a, b)) / b; };
  const auto mean = [&](Term high, Term low, Term count) {
    return Cast(quotient(high, count) * kHalf + (rest(high, count) * kHalf + low) / count, type);
  };
  return Apply(mean, sum([&](Term x) { return quotient(Cast(x, whole), kHalf); }),
               sum([&](Term x) { return rest(Cast(x, whole), kHalf); }), counts);
}

template <Result<Picking> (*Pick)(Context&)>
Status LowerScatterBy(Context& context) {
  constexpr int kMean = Scatter::kMax + 1;
  const Value data = context.input(0);
  const Value updates = context.input(2);
  STRIDA_ASSIGN(const int reduction, Choice(context, "reduction", {"none", "add", "mul", "min", "max", "mean"}));
  STRIDA_ASSIGN(const Picking picking, Pick(context));
  STRIDA_TRY(CheckType(data, reduction == kMean ? Types::kNumber : Types::kAny));
  STRIDA_TRY(CheckSameType({data, updates}));
  STRIDA_TRY(CheckHasShape(updates, picking.walked, "updates"));
  if (IsEmpty(updates.shape())) return context.SetOutput(data);
  STRIDA_TRY(CheckSomethingToPick(data));
  if (reduction == kMean) return context.SetOutput(ScatterMean(data, updates, picking));

  auto kind = static_cast<Scatter::Kind>(reduction);
  if (data.type() == DType::kBool && kind == Scatter::kAdd) kind = Scatter::kMax;
  return context.SetOutput(AddScatter(kind, data, updates, picking));
}

Status LowerReverseSequence(Context& context) {
  const Value x = context.input(0);
  const Value lengths = context.input(1);
  const int64_t batch = context.Int("batch_axis", 1);
  const int64_t time = context.Int("time_axis", 0);
  if (std::min(batch, time) != 0 || std::max(batch, time) != 1) {
    return InvalidArgument("batch_axis and time_axis are {} and {}, but one must be 0 and the other 1", batch, time);
  }
  STRIDA_TRY(CheckMinRank(x, 2));
  STRIDA_TRY(CheckType(lengths, Types::kIndex));
  STRIDA_TRY(CheckHasShape(lengths, {x.dim(batch)}, "sequence_lens"));
  STRIDA_ASSIGN(const Value steps, Iota(context.program(), x.dim(time)));
  STRIDA_ASSIGN(const Value checked, RefuseNegative(context, lengths, x.dim(time), "sequence_lens"));
  const auto source = [](Term step, Term length) {
    return Where(length < 0, length, Where(step < length, length - 1 - step, step));
  };
  const Value indices =
      Apply(source, AtAxis(steps, time, x.rank()), AtAxis(Cast(checked, DType::kInt64), batch, x.rank()));
  STRIDA_ASSIGN(const Value y, AddGather(x, PickAlong(time, indices, x.shape())));
  return context.SetOutput(y);
}

Status LowerTensorScatter(Context& context) {
  Program& program = context.program();
  const Value cache = context.input(0);
  const Value update = context.input(1);
  STRIDA_ASSIGN(const bool circular, Choose<bool>(context, "mode", {"linear", "circular"}));
  STRIDA_ASSIGN(const int axis, NormalizeAxis(context.Int("axis", -2), cache.rank()));
  if (axis == 0) return InvalidArgument("'axis' must not be the batch axis, 0");
  STRIDA_TRY(CheckSameType({cache, update}));
  STRIDA_TRY(CheckRank(update, cache.rank(), "update"));
  STRIDA_TRY(CheckHasShape(update, WithSize(cache.shape(), axis, Min(update.dim(axis), cache.dim(axis))), "update"));
  const Value starts = context.input(2) ? context.input(2) : Fill(program, DType::kInt64, {cache.dim(0)});
  STRIDA_TRY(CheckType(starts, Types::kIndex));
  STRIDA_TRY(CheckHasShape(starts, {cache.dim(0)}, "write_indices"));
  if (IsEmpty(update.shape())) return context.SetOutput(cache);

  STRIDA_ASSIGN(const Value steps, Iota(program, update.dim(axis)));
  STRIDA_ASSIGN(const Value checked, RefuseNegative(context, starts, cache.dim(axis), "write_indices"));
  const auto target = [circular](Term start, Term step, Term size) {
    return Where(start < 0, start, circular ? Call(MapOp::kMod, start + step, size) : start + step);
  };
  const Value indices = Apply(target, AtAxis(Cast(checked, DType::kInt64), 0, cache.rank()),
                              AtAxis(steps, axis, cache.rank()), Integer(program, cache.dim(axis)));
  return context.SetOutput(AddScatter(Scatter::kReplace, cache, update, PickAlong(axis, indices, update.shape())));
}

constexpr GeometryComputer kComputers[] = {
    {.op = Op::ReverseSequence, .lower = LowerReverseSequence, .min_inputs = 2, .max_inputs = 2},
    {.op = Op::TensorScatter, .lower = LowerTensorScatter, .min_inputs = 2, .max_inputs = 3},
    {.op = Op::Gather, .lower = LowerGather, .min_inputs = 2, .max_inputs = 2},
    {.op = Op::GatherElements, .lower = LowerGatherBy<PickElements>, .min_inputs = 2, .max_inputs = 2},
    {.op = Op::GatherND, .lower = LowerGatherBy<PickSlices>, .min_inputs = 2, .max_inputs = 2},
    {.op = Op::ScatterElements, .lower = LowerScatterBy<PickElements>, .min_inputs = 3, .max_inputs = 3},
    {.op = Op::ScatterND, .lower = LowerScatterBy<PickSlices>, .min_inputs = 3, .max_inputs = 3},
};

}  // namespace

std::span<const GeometryComputer> GatherScatterComputers() { return Kept<kComputers>(); }

}  // namespace strida
