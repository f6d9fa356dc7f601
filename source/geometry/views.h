#pragma once

#include <span>

#include "program/program.h"

// Movement of Values. Each function gives a virtual tensor, or its argument if nothing would move. Axes are not
// negative and ranges are within the tensor, unless a function returns a Result.
namespace strida {

// The elements of `x` that `from` names, where `from` is derived from x.view().
Value ViewOf(Value x, const View& from);

// The same elements in the same order. `shape` must have as many.
Value Reshape(Value x, const Shape& shape);
// Makes one axis of all those from `axis` on.
Value MergeFrom(Value x, int axis);
// Inserts an axis of size 1.
Value Unsqueeze(Value x, int axis);
// Drops axes of size 1.
Value Squeeze(Value x, const Axes& axes);
// Surrounds its axes with ones of size 1, so that they start at `axis` of `rank`.
Value AtAxis(Value x, int axis, int rank);
// Prepends axes of size 1 until it has `rank` axes.
inline Value WithRank(Value x, int rank) { return AtAxis(x, rank - x.rank(), rank); }
// Axis a of the result is axis order[a].
Value Permute(Value x, const Axes& order);
// Indices start, start + step, ... of one axis. The step may be zero or negative.
Value Narrow(Value x, int axis, Extent start, Extent count, int64_t step = 1);
// One index of an axis, which is dropped.
Value Select(Value x, int axis, Extent index);
Value Reverse(Value x, int axis);
// Repeats the axes of size 1, and adds leading ones, to reach `shape`.
Value Broadcast(Value x, const Shape& shape);
// Along one axis, a b becomes a b a b.
Value Tile(Value x, int axis, Extent times);
// Along one axis, a b becomes a a b b.
Value Repeat(Value x, int axis, int64_t times);
// Adds `value` at both ends of one axis.
Value Pad(Value x, int axis, Extent before, Extent after, Scalar value = {});
// Places x at the position `before` of a tensor of `shape`, whose other elements are the scalar `filler`.
Value PadWithConstant(Value x, const Shape& shape, const Shape& before, Value filler);
// Turns an axis into [count, size]: all the runs of `size` indices that start `step` apart. There must be one.
Value Frames(Value x, int axis, int64_t size, int64_t step);
Value SwapAxes(Value x, int a, int b);

// Checks types, ranks and sizes. The axis may be negative.
Result<Value> Concat(std::span<const Value> parts, int64_t axis);

// A scalar.
Value Constant(Program& program, DType type, Scalar value);
Value Fill(Program& program, DType type, const Shape& shape, Scalar value = {});
// An int64 scalar. Unlike a number in a formula, it may follow the plan's symbols.
Value Integer(Program& program, Extent value);

// Indices start, start + step, ... of an axis.
struct IndexRun {
  Extent start;
  Extent count;
  int64_t step = 1;
};

// The runs of one axis, one after another.
Value Take(Value x, int axis, std::span<const IndexRun> runs);

Shape WithSize(Shape shape, int axis, Extent size);
// Sizes [begin, end).
Shape SubShape(const Shape& shape, int begin, int end);
Shape Joined(Shape front, const Shape& back);

}  // namespace strida
