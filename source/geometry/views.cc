#include "geometry/views.h"

#include <algorithm>

#include "geometry/checks.h"

namespace strida {
namespace {

Value Empty(Value like, const Shape& shape) { return like.program().AddVirtual(like.type(), shape, {}); }

Status CheckJoinable(Value first, Value part, int axis) {
  STRIDA_TRY(CheckSameType({first, part}));
  if (part.rank() == first.rank() && WithSize(part.shape(), axis, 0) == WithSize(first.shape(), axis, 0)) return {};
  return InvalidArgument("{} and {} cannot be joined along axis {}: their other sizes must match", first, part, axis);
}

}  // namespace

Value ViewOf(Value x, const View& from) {
  const View whole = x.view();
  if (from.offset.Identical(0) && Identical(from.sizes, whole.sizes) && from.strides == whole.strides) return x;
  return x.program().AddVirtual(x.type(), from.sizes, {{x.id(), from, View::Dense(from.sizes)}});
}

Value Reshape(Value x, const Shape& shape) {
  if (Identical(x.shape(), shape)) return x;
  // Only a shape that the program has refused makes x empty alone.
  if (IsEmpty(shape) || IsEmpty(x.shape())) return Empty(x, shape);
  if (const std::optional<View> from = x.view().Reshape(shape)) return ViewOf(x, *from);

  // Sizes that vary leave gaps, which the new shape cannot step over.
  View from = x.view();
  from.sizes = ToShape(Pin(x.shape()));
  return x.program().AddVirtual(x.type(), ToShape(Pin(shape)), {{x.id(), from, View::Dense(from.sizes)}});
}

Value MergeFrom(Value x, int axis) {
  return Reshape(x, Joined(SubShape(x.shape(), 0, axis), {ElementCount(SubShape(x.shape(), axis, x.rank()))}));
}

Value Unsqueeze(Value x, int axis) { return ViewOf(x, x.view().WithAxis(axis, 1)); }

Value Squeeze(Value x, const Axes& axes) {
  View from = x.view();
  for (int a = x.rank() - 1; a >= 0; --a) {
    if (std::count(axes.begin(), axes.end(), a) != 0) from = from.WithoutAxis(a);
  }
  return ViewOf(x, from);
}

Value AtAxis(Value x, int axis, int rank) {
  View from = x.view();
  while (from.rank() < axis + x.rank()) from = from.WithAxis(0, 1);
  while (from.rank() < rank) from = from.WithAxis(from.rank(), 1);
  return ViewOf(x, from);
}

Value Permute(Value x, const Axes& order) { return ViewOf(x, x.view().Permute(order)); }

Value Narrow(Value x, int axis, Extent start, Extent count, int64_t step) {
  return ViewOf(x, x.view().Narrow(axis, start, count, step));
}

Value Select(Value x, int axis, Extent index) { return ViewOf(x, x.view().Narrow(axis, index, 1).WithoutAxis(axis)); }

Value Reverse(Value x, int axis) { return Narrow(x, axis, x.dim(axis) - 1, x.dim(axis), -1); }

Value Broadcast(Value x, const Shape& shape) { return ViewOf(x, x.view().Broadcast(shape)); }

Value Tile(Value x, int axis, Extent times) {
  if (times.Identical(1)) return x;
  const Shape shape = WithSize(x.shape(), axis, times * x.dim(axis).Pin());
  if (IsEmpty(shape)) return Empty(x, shape);
  const View to = View::Dense(shape).Split(axis, x.dim(axis).Pin());
  View from = x.view().WithAxis(axis, times);
  from.sizes = to.sizes;
  return x.program().AddVirtual(x.type(), shape, {{x.id(), from, to}});
}

Value Repeat(Value x, int axis, int64_t times) {
  if (times == 1) return x;
  const Shape shape = WithSize(x.shape(), axis, x.dim(axis) * times);
  if (IsEmpty(shape)) return Empty(x, shape);
  const View to = View::Dense(shape).Split(axis, times);
  return x.program().AddVirtual(x.type(), shape, {{x.id(), x.view().WithAxis(axis + 1, times), to}});
}

Value Pad(Value x, int axis, Extent before, Extent after, Scalar value) {
  if (before.Identical(0) && after.Identical(0)) return x;
  const Shape shape = WithSize(x.shape(), axis, before + x.dim(axis) + after);
  if (!CheckShape(shape).ok()) return Empty(x, shape);  // The program reports it.
  return PadWithConstant(x, shape, WithSize(Shape(x.rank()), axis, before), Constant(x.program(), x.type(), value));
}

// Each axis adds two slabs, which span only the inside of the axes before it.
Value PadWithConstant(Value x, const Shape& shape, const Shape& before, Value filler) {
  std::vector<Region> regions;
  const auto fill = [&](const View& to) { regions.push_back({filler.id(), filler.view().Broadcast(to.sizes), to}); };
  View inside = View::Dense(shape);
  for (int a = 0; a < x.rank(); ++a) {
    const Extent end = before[a] + x.dim(a);
    if (!before[a].Identical(0)) fill(inside.Narrow(a, 0, before[a]));
    if (!end.Identical(shape[a])) fill(inside.Narrow(a, end, shape[a] - end));
    inside = inside.Narrow(a, before[a], x.dim(a));
  }
  if (regions.empty()) return x;
  regions.push_back({x.id(), x.view(), inside});
  return x.program().AddVirtual(x.type(), shape, std::move(regions));
}

Value Frames(Value x, int axis, int64_t size, int64_t step) {
  const View whole = x.view();
  const Extent count = (x.dim(axis) - size) / step + 1;
  const View starts = whole.Narrow(axis, 0, count, count.Identical(1) ? 1 : step);
  return ViewOf(x, starts.WithAxis(axis + 1, size, whole.strides[axis]));
}

Value SwapAxes(Value x, int a, int b) {
  Axes order = AllAxes(x.rank());
  std::swap(order[a], order[b]);
  return Permute(x, order);
}

Result<Value> Concat(std::span<const Value> parts, int64_t axis) {
  if (parts.empty()) return InvalidArgument("there are no tensors to join");
  const Value first = parts.front();
  STRIDA_ASSIGN(const int along, NormalizeAxis(axis, first.rank()));
  if (parts.size() == 1) return first;

  Shape shape = WithSize(first.shape(), along, 0);
  for (const Value part : parts) {
    STRIDA_TRY(CheckJoinable(first, part, along));
    shape[along] += part.dim(along);
  }
  STRIDA_TRY(CheckShape(shape));

  const View whole = View::Dense(shape);
  std::vector<Region> regions;
  Extent start = 0;
  for (const Value part : parts) {
    regions.push_back({part.id(), part.view(), whole.Narrow(along, start, part.dim(along))});
    regions.back().from.sizes = regions.back().to.sizes;
    start += part.dim(along);
  }
  return first.program().AddVirtual(first.type(), shape, std::move(regions));
}

Value Constant(Program& program, DType type, Scalar value) { return program.AddConstant(type, {}, {&value, 1}); }

Value Fill(Program& program, DType type, const Shape& shape, Scalar value) {
  return Broadcast(Constant(program, type, value), shape);
}

Value Integer(Program& program, Extent value) { return program.AddIntegers(DType::kInt64, {}, {&value, 1}); }

Value Take(Value x, int axis, std::span<const IndexRun> runs) {
  if (runs.size() == 1) return Narrow(x, axis, runs[0].start, runs[0].count, runs[0].step);
  Shape shape = WithSize(x.shape(), axis, 0);
  for (const IndexRun& run : runs) shape[axis] += run.count;

  const View whole = View::Dense(shape);
  std::vector<Region> regions;
  Extent start = 0;
  for (const IndexRun& run : runs) {
    regions.push_back(
        {x.id(), x.view().Narrow(axis, run.start, run.count, run.step), whole.Narrow(axis, start, run.count)});
    start += run.count;
  }
  return x.program().AddVirtual(x.type(), shape, std::move(regions));
}

Shape WithSize(Shape shape, int axis, Extent size) {
  shape[axis] = size;
  return shape;
}

Shape SubShape(const Shape& shape, int begin, int end) { return {shape.begin() + begin, shape.begin() + end}; }

Shape Joined(Shape front, const Shape& back) {
  for (const Extent size : back) front.push_back(size);
  return front;
}

}  // namespace strida
