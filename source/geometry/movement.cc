// Operators that only move elements, and so become regions.

#include <algorithm>

#include "geometry/append.h"
#include "geometry/checks.h"
#include "geometry/registry.h"
#include "geometry/views.h"

namespace strida {
namespace {

Status LowerIdentity(Context& context) { return context.SetOutput(std::move(context.item(0))); }

// The element counts of two shapes, without the factors that they share. A product of two sizes that vary would pin
// one of them.
std::pair<Extent, Extent> CountsWithoutCommonFactors(Shape a, Shape b) {
  for (Extent& size : a) {
    Extent* same = std::find_if(b.begin(), b.end(), [size](Extent other) { return other.Identical(size); });
    if (same != b.end() && size > 0) size = *same = 1;
  }
  return {ElementCount(a), ElementCount(b)};
}

Status LowerReshape(Context& context) {
  const Value x = context.input(0);
  STRIDA_ASSIGN(const Shape asked, ReadList(context, 1, "shape"));
  const auto refuse = [&](std::string_view why) {
    return InvalidArgument("cannot reshape {} to {}: {}", x, asked, why);
  };

  Shape shape = asked;
  int inferred = -1;
  for (int a = 0; a < shape.size(); ++a) {
    if (shape[a] > 0) continue;
    if (shape[a] < -1) return refuse("a size is below -1");
    if (shape[a] == -1) {
      if (inferred >= 0) return refuse("only one size may be -1");
      inferred = a;
      shape[a] = 1;
    } else if (context.Int("allowzero", 0) == 0) {
      if (a >= x.rank()) return refuse("a size of 0 copies an axis that the input does not have");
      shape[a] = x.dim(a);
    }
  }

  const auto [have, want] = CountsWithoutCommonFactors(x.shape(), shape);
  if (inferred >= 0) {
    if (want == 0) return refuse("-1 is ambiguous beside a size of 0");
    shape[inferred] = have / want;
    if (shape[inferred] * want != have) return refuse("the other sizes do not divide the number of elements");
  } else if (have != want) {
    return refuse("the numbers of elements differ");
  }
  STRIDA_TRY(CheckShape(shape));
  return context.SetOutput(Reshape(x, shape));
}

Status LowerFlatten(Context& context) {
  const Value x = context.input(0);
  const int64_t asked = context.Int("axis", 1);
  STRIDA_ASSIGN(const int axis, asked == x.rank() ? x.rank() : NormalizeAxis(asked, x.rank()));
  const Extent rows = ElementCount(SubShape(x.shape(), 0, axis));
  return context.SetOutput(Reshape(x, {rows, ElementCount(SubShape(x.shape(), axis, x.rank()))}));
}

Status LowerSqueeze(Context& context) {
  const Value x = context.input(0);
  STRIDA_ASSIGN(Axes axes, ReadAxes(context, 1, x.rank()));
  for (const int axis : axes) {
    if (x.dim(axis) != 1) return InvalidArgument("cannot squeeze axis {} of {}: its size is not 1", axis, x);
  }
  for (int a = 0; a < x.rank() && !context.input(1); ++a) {
    if (x.dim(a) == 1) axes.push_back(a);
  }
  return context.SetOutput(Squeeze(x, axes));
}

Status LowerUnsqueeze(Context& context) {
  Value x = context.input(0);
  STRIDA_ASSIGN(const Shape asked, ReadList(context, 1, "axes"));
  STRIDA_TRY(CheckShape(Joined(x.shape(), Shape(asked.size(), 1))));
  STRIDA_ASSIGN(Axes axes, NormalizeAxes(Pin(asked), x.rank() + asked.size()));
  std::sort(axes.begin(), axes.end());
  for (const int axis : axes) x = Unsqueeze(x, axis);
  return context.SetOutput(x);
}

Status LowerTranspose(Context& context) {
  const Value x = context.input(0);
  Dims reversed;
  for (int a = x.rank() - 1; a >= 0; --a) reversed.push_back(a);
  STRIDA_ASSIGN(const Shape given, ReadList(context, 1, "perm"));
  const Dims perm = context.input(1) ? Pin(given) : context.Ints("perm", reversed);
  STRIDA_TRY(CheckCount(perm.size(), x.rank(), "perm"));
  STRIDA_ASSIGN(const Axes order, NormalizeAxes(perm, x.rank()));
  return context.SetOutput(Permute(x, order));
}

IndexRun SliceRun(Extent size, Extent start, Extent end, int64_t step) {
  const auto clamp = [size](Extent index, Extent low, Extent high) {
    return Min(Max(index < 0 ? index + size : index, low), high);
  };
  const Extent last = step > 0 ? size : size - 1;
  start = clamp(start, 0, last);
  end = clamp(end, step > 0 ? 0 : -1, last);
  return {.start = start, .count = Max(CeilDiv(end - start, step), 0), .step = step};
}

Status LowerSlice(Context& context) {
  const Value x = context.input(0);
  STRIDA_ASSIGN(const Shape starts, ReadList(context, 1, "starts", x.rank()));
  STRIDA_ASSIGN(const Shape ends, ReadList(context, 2, "ends"));
  STRIDA_ASSIGN(const Axes axes, context.input(3) ? ReadAxes(context, 3, x.rank()) : AllAxes(starts.size()));
  STRIDA_ASSIGN(const Shape steps, context.input(4) ? ReadList(context, 4, "steps") : Shape(starts.size(), 1));
  STRIDA_TRY(CheckCount(ends.size(), starts.size(), "ends"));
  STRIDA_TRY(CheckCount(axes.size(), starts.size(), "axes"));
  STRIDA_TRY(CheckCount(steps.size(), starts.size(), "steps"));

  View from = x.view();
  for (int i = 0; i < axes.size(); ++i) {
    if (steps[i] == 0) return InvalidArgument("the step along axis {} is 0", axes[i]);
    const IndexRun run = SliceRun(x.dim(axes[i]), starts[i], ends[i], steps[i].Pin());
    from = from.Narrow(axes[i], run.start, run.count, run.step);
  }
  return context.SetOutput(ViewOf(x, from));
}

Status LowerConcat(Context& context) {
  STRIDA_TRY(CheckPresent(context, "axis"));
  std::vector<Value> parts(context.input_count());
  for (int i = 0; i < context.input_count(); ++i) parts[i] = context.input(i);
  STRIDA_ASSIGN(const int axis, NormalizeAxis(context.Int("axis", 0), parts[0].rank()));
  STRIDA_ASSIGN(const Value y, Append(context.environment(), parts, axis));
  return context.SetOutput(y);
}

Result<Shape> SplitLengths(Context& context, Extent size) {
  const int count = context.output_count();
  if (context.Int("num_outputs", count) != count) {
    return InvalidModel("num_outputs is {}, but there are {} outputs", context.Int("num_outputs", 1), count);
  }
  STRIDA_ASSIGN(Shape lengths, ReadList(context, 1, "split", count));
  if (lengths.empty()) {
    const Extent each = CeilDiv(size, count);
    for (int i = 0; i < count; ++i) lengths.push_back(Min(each, Max(size - each * i, 0)));
    return lengths;
  }
  STRIDA_TRY(CheckCount(lengths.size(), count, "split"));
  STRIDA_TRY(CheckSplit(lengths, size));
  return lengths;
}

Status LowerSplit(Context& context) {
  const Value x = context.input(0);
  STRIDA_ASSIGN(const int axis, NormalizeAxis(context.Int("axis", 0), x.rank()));
  STRIDA_ASSIGN(const Shape lengths, SplitLengths(context, x.dim(axis)));
  Extent start = 0;
  for (int i = 0; i < lengths.size(); ++i) {
    STRIDA_TRY(context.SetOutput(Narrow(x, axis, start, lengths[i]), i));
    start += lengths[i];
  }
  return {};
}

Status LowerExpand(Context& context) {
  const Value x = context.input(0);
  STRIDA_ASSIGN(const Shape asked, ReadList(context, 1, "shape"));
  STRIDA_ASSIGN(const Shape shape, BroadcastShapes(x.shape(), asked));
  STRIDA_TRY(CheckShape(shape));
  return context.SetOutput(Broadcast(x, shape));
}

Status LowerTile(Context& context) {
  Value x = context.input(0);
  STRIDA_ASSIGN(const Shape repeats, ReadList(context, 1, "repeats"));
  STRIDA_TRY(CheckCount(repeats.size(), x.rank(), "repeats"));
  for (int a = 0; a < repeats.size(); ++a) {
    if (repeats[a] < 0) return InvalidArgument("repeats {} has a negative count", repeats);
    STRIDA_TRY(CheckShape(WithSize(x.shape(), a, x.dim(a) * repeats[a])));
    x = Tile(x, a, repeats[a]);
  }
  return context.SetOutput(x);
}

// DepthToSpace and SpaceToDepth are one correspondence, read in either direction: both tensors are seen as
// [N, C, H, block, W, block].
Status LowerBlocks(Context& context) {
  const Value x = context.input(0);
  if (x.rank() != 4) return InvalidArgument("the input must be [N, C, H, W], but is {}", x);
  STRIDA_TRY(CheckPresent(context, "blocksize"));
  STRIDA_ASSIGN(const bool channels_first, Choose<bool>(context, "mode", {"DCR", "CRD"}));
  const int64_t block = context.Int("blocksize", 1);
  if (block < 1 || block > INT32_MAX) return InvalidArgument("blocksize {} is not between 1 and 2^31 - 1", block);

  const bool to_space = context.op() == Op::DepthToSpace;
  const int64_t area = block * block;
  if (to_space ? x.dim(1) % area != 0 : x.dim(2) % block != 0 || x.dim(3) % block != 0) {
    return InvalidArgument("{} cannot be divided into blocks of {} by {}", x, block, block);
  }
  const Shape shape = to_space ? Shape{x.dim(0), x.dim(1) / area, x.dim(2) * block, x.dim(3) * block}
                               : Shape{x.dim(0), x.dim(1) * area, x.dim(2) / block, x.dim(3) / block};
  STRIDA_TRY(CheckShape(shape));
  if (IsEmpty(shape)) return context.SetOutput(Reshape(x, shape));

  const View space = View::Dense(to_space ? shape : x.shape()).Split(3, block).Split(2, block);
  View depth = View::Dense(to_space ? x.shape() : shape);
  depth = channels_first ? depth.Split(1, area).Split(2, block).Permute({0, 1, 4, 2, 5, 3})
                         : depth.Split(1, space.sizes[1].Pin()).Split(1, block).Permute({0, 3, 4, 1, 5, 2});
  depth.sizes = space.sizes;
  const Region region = to_space ? Region{x.id(), depth, space} : Region{x.id(), space, depth};
  return context.SetOutput(context.program().AddVirtual(x.type(), shape, {region}));
}

constexpr GeometryComputer kComputers[] = {
    {.op = Op::Identity, .lower = LowerIdentity, .first = GeometryComputer::First::kEither},
    {.op = Op::Reshape, .lower = LowerReshape, .min_inputs = 2, .max_inputs = 2},
    {.op = Op::Flatten, .lower = LowerFlatten},
    {.op = Op::Squeeze, .lower = LowerSqueeze, .max_inputs = 2},
    {.op = Op::Unsqueeze, .lower = LowerUnsqueeze, .min_inputs = 2, .max_inputs = 2},
    {.op = Op::Transpose, .lower = LowerTranspose, .max_inputs = 2},
    {.op = Op::Slice, .lower = LowerSlice, .min_inputs = 3, .max_inputs = 5},
    {.op = Op::Concat, .lower = LowerConcat, .max_inputs = kAnyCount},
    {.op = Op::Split, .lower = LowerSplit, .max_inputs = 2, .max_outputs = kAnyCount},
    {.op = Op::Expand, .lower = LowerExpand, .min_inputs = 2, .max_inputs = 2},
    {.op = Op::Tile, .lower = LowerTile, .min_inputs = 2, .max_inputs = 2},
    {.op = Op::DepthToSpace, .lower = LowerBlocks},
    {.op = Op::SpaceToDepth, .lower = LowerBlocks},
};

}  // namespace

std::span<const GeometryComputer> MovementComputers() { return Kept<kComputers>(); }

}  // namespace strida
