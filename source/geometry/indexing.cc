// Gathers and scatters.

#include "geometry/indexing.h"

#include <algorithm>

#include "geometry/checks.h"
#include "geometry/maps.h"
#include "geometry/registry.h"
#include "geometry/tables.h"
#include "geometry/views.h"
#include "geometry/windows.h"

namespace strida {
namespace {

// Beyond these, the Gather primitive is cheaper to plan and to run than regions.
constexpr int kMaxKnownIndices = 1024;
constexpr size_t kMaxRuns = 16;

// Which element of the data each walked position picks. See Gather and Scatter.
struct Picking {
  Shape walked;
  Axes follows;
  std::vector<Value> indices;
};

Status CheckSomethingToPick(Value data) {
  if (!IsEmpty(data.shape())) return {};
  return InvalidArgument("every index is out of range, because {} is empty", data);
}

Result<Value> AddGather(Value data, Picking picking) {
  STRIDA_TRY(CheckShape(picking.walked));
  if (!IsEmpty(picking.walked)) STRIDA_TRY(CheckSomethingToPick(data));
  picking.indices.insert(picking.indices.begin(), data);
  return data.program().Add(Gather{picking.follows}, std::move(picking.indices), data.type(), picking.walked);
}

Value AddScatter(Scatter::Kind kind, Value data, Value updates, const Picking& picking) {
  std::vector<Value> inputs = {data, updates};
  inputs.insert(inputs.end(), picking.indices.begin(), picking.indices.end());
  return data.program().Add(Scatter{kind, picking.follows}, std::move(inputs), data.type(), data.shape());
}

Result<std::vector<IndexRun>> FindRuns(const std::vector<Extent>& indices, int axis, Extent size) {
  std::vector<IndexRun> runs;
  Extent previous;
  for (Extent index : indices) {
    if (index < -size || index >= size) return IndexOutOfRange(index.Now(), axis, size.Now());
    if (index < 0) index += size;
    const Extent step = index - previous;
    if (!runs.empty() && !step.varies() && (runs.back().count == 1 || step == runs.back().step)) {
      runs.back().step = step.Pin();
      runs.back().count += 1;
    } else {
      runs.push_back({index, 1});
    }
    previous = index;
  }
  return runs;
}

std::optional<std::vector<Extent>> PeekIndices(Context& context, Value indices) {
  const Shape& shape = indices.shape();
  if (std::any_of(shape.begin(), shape.end(), [](Extent size) { return size.varies(); })) return std::nullopt;
  return ElementCount(shape) <= kMaxKnownIndices ? context.PeekIntegers(indices) : std::nullopt;
}

Status LowerGather(Context& context) {
  const Value x = context.input(0);
  STRIDA_TRY(CheckType(context.input(1), Types::kIndex));
  STRIDA_ASSIGN(const int axis, NormalizeAxis(context.Int("axis", 0), x.rank()));
  STRIDA_ASSIGN(const Value y, GatherAlong(context, x, axis, context.input(1)));
  return context.SetOutput(y);
}

// The indices replace one coordinate of their own position.
Picking PickAlong(int axis, Value indices) {
  Picking picking = {.walked = indices.shape(), .follows = AllAxes(indices.rank()), .indices = {indices}};
  picking.follows[axis] = kIndexed;
  return picking;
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
  return PickAlong(axis, indices);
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

// The same, for indices that broadcast to `walked`.
Picking PickAlong(int axis, Value indices, const Shape& walked) {
  Picking picking = PickAlong(axis, indices);
  picking.walked = walked;
  return picking;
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
  const Value indices = Apply([](Term step, Term length) { return Where(step < length, length - 1 - step, step); },
                              AtAxis(steps, time, x.rank()), AtAxis(Cast(lengths, DType::kInt64), batch, x.rank()));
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
  Value indices =
      Apply(MapOp::kAdd, AtAxis(Cast(starts, DType::kInt64), 0, cache.rank()), AtAxis(steps, axis, cache.rank()));
  if (circular) indices = Apply(MapOp::kMod, indices, Integer(program, cache.dim(axis)));
  return context.SetOutput(AddScatter(Scatter::kReplace, cache, update, PickAlong(axis, indices, update.shape())));
}

// Adds each tap of each block to its pixel. Those in the padding go to a spare pixel at the end.
Status LowerCol2Im(Context& context) {
  Program& program = context.program();
  const Value x = context.input(0);
  STRIDA_TRY(CheckType(x, Types::kNumber));
  STRIDA_TRY(CheckRank(x, 3, "input"));
  STRIDA_ASSIGN(const Shape image, ReadList(context, 1, "image_shape", kMaxRank - 2));
  STRIDA_ASSIGN(const Shape block, ReadList(context, 2, "block_shape"));
  STRIDA_TRY(CheckCount(block.size(), image.size(), "block_shape"));
  STRIDA_TRY(CheckShape(image));
  STRIDA_ASSIGN(Sliding sliding, ReadSliding(context, Pin(block)));
  STRIDA_ASSIGN(const Shape slid, SlideOver(Fill(program, x.type(), Joined({1, 1}, image)), sliding));
  const Extent taps = ElementCount(block);
  if (x.dim(1) % taps != 0 || x.dim(2) != ElementCount(slid)) {
    return InvalidArgument("{} must have a multiple of {} rows, and a column for each of {} blocks", x, taps,
                           ElementCount(slid));
  }
  const Shape walked = {x.dim(0), x.dim(1) / taps, taps * x.dim(2)};
  const Shape shape = Joined({walked[0], walked[1]}, image);
  STRIDA_TRY(CheckShape(shape));
  if (IsEmpty(x.shape())) return context.SetOutput(Fill(program, x.type(), shape));

  const Window& window = sliding.window;
  const Dims sizes = Pin(image);
  const Dims counts = Pin(SubShape(slid, 2, slid.size()));
  const int64_t area = ElementCount(sizes);
  const int64_t blocks = ElementCount(counts);
  const auto pixel = [&](int64_t i) {
    int64_t position = 0;
    int64_t stride = 1;
    int64_t tap = i / blocks;
    int64_t number = i % blocks;
    for (int a = sizes.size() - 1; a >= 0; --a) {
      const int64_t at =
          number % counts[a] * window.stride[a] + tap % window.size[a] * window.dilation[a] - window.pad_before[a];
      if (at < 0 || at >= sizes[a]) return Scalar{area};
      position += at * stride;
      stride *= sizes[a];
      tap /= window.size[a];
      number /= counts[a];
    }
    return Scalar{position};
  };
  STRIDA_ASSIGN(const Value pixels, Tabulate(program, DType::kInt64, {1, 1, walked[2].Pin()}, pixel));
  const Value zeros = Fill(program, Widened(x.type()), WithSize(walked, 2, area + 1));
  const Value sums = AddScatter(Scatter::kAdd, zeros, Reshape(Widen(x), walked), PickAlong(2, pixels, walked));
  return context.SetOutput(Reshape(Cast(Narrow(sums, 2, 0, area), x.type()), shape));
}

constexpr GeometryComputer kComputers[] = {
    {.op = Op::ReverseSequence, .lower = LowerReverseSequence, .min_inputs = 2, .max_inputs = 2},
    {.op = Op::TensorScatter, .lower = LowerTensorScatter, .min_inputs = 2, .max_inputs = 3},
    {.op = Op::Col2Im, .lower = LowerCol2Im, .min_inputs = 3, .max_inputs = 3},
    {.op = Op::Gather, .lower = LowerGather, .min_inputs = 2, .max_inputs = 2},
    {.op = Op::GatherElements, .lower = LowerGatherBy<PickElements>, .min_inputs = 2, .max_inputs = 2},
    {.op = Op::GatherND, .lower = LowerGatherBy<PickSlices>, .min_inputs = 2, .max_inputs = 2},
    {.op = Op::ScatterElements, .lower = LowerScatterBy<PickElements>, .min_inputs = 3, .max_inputs = 3},
    {.op = Op::ScatterND, .lower = LowerScatterBy<PickSlices>, .min_inputs = 3, .max_inputs = 3},
};

}  // namespace

Result<Value> GatherAlong(Context& context, Value x, int axis, Value indices) {
  const Shape shape =
      Joined(Joined(SubShape(x.shape(), 0, axis), indices.shape()), SubShape(x.shape(), axis + 1, x.rank()));
  STRIDA_TRY(CheckShape(shape));
  if (const std::optional<std::vector<Extent>> known = PeekIndices(context, indices)) {
    STRIDA_ASSIGN(const std::vector<IndexRun> runs, FindRuns(*known, axis, x.dim(axis)));
    if (indices.rank() == 0) return Select(x, axis, runs[0].start);
    if (runs.size() <= kMaxRuns) return Reshape(Take(x, axis, runs), shape);
  }
  Axes follows = AllAxes(axis);
  follows.push_back(kIndexed);
  for (int a = axis + indices.rank(); a < shape.size(); ++a) follows.push_back(a);
  return AddGather(x, {.walked = shape, .follows = follows, .indices = {AtAxis(indices, axis, shape.size())}});
}

Result<Value> GatherElements(Value x, int axis, Value indices) { return AddGather(x, PickAlong(axis, indices)); }

std::span<const GeometryComputer> IndexingComputers() { return kComputers; }

}  // namespace strida
