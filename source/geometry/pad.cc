// Pad. Negative amounts crop first, and what remains is then padded.

#include "geometry/checks.h"
#include "geometry/registry.h"
#include "geometry/views.h"

namespace strida {
namespace {

enum class PadMode { kConstant, kReflect, kEdge, kWrap, kSymmetric };

// `count` elements of `period` repeated without end, starting `before` elements ahead of a repeat.
Value Cycle(Value period, int axis, Extent before, Extent count) {
  const int64_t length = period.dim(axis).Pin();
  const Extent start = -before % length;
  return Narrow(Tile(period, axis, CeilDiv(start + count, length)), axis, start, count);
}

Value PadFromItself(Value x, int axis, Extent before, Extent after, PadMode mode) {
  const Extent size = x.dim(axis);
  const IndexRun all = {0, size};
  if (mode == PadMode::kEdge || size == 1) return Take(x, axis, {{{0, before, 0}, all, {size - 1, after, 0}}});
  if (mode == PadMode::kWrap) {
    if (before > size || after > size) return Cycle(x, axis, before, before + size + after);
    return Take(x, axis, {{{size - before, before}, all, {0, after}}});
  }
  const int64_t skip = mode == PadMode::kReflect ? 1 : 0;  // A reflection does not repeat the border.
  const Extent last = size - 1 - skip;
  if (before > size - skip || after > size - skip) {
    return Cycle(Take(x, axis, {{all, {last, size - 2 * skip, -1}}}), axis, before, before + size + after);
  }
  return Take(x, axis, {{{before - 1 + skip, before, -1}, all, {last, after, -1}}});
}

Status LowerPad(Context& context) {
  Value x = context.input(0);
  STRIDA_ASSIGN(const auto mode,
                Choose<PadMode>(context, "mode", {"constant", "reflect", "edge", "wrap", "symmetric"}));
  STRIDA_ASSIGN(const Shape pads, ReadList(context, 1, "pads", 2 * kMaxRank));
  STRIDA_ASSIGN(const Axes axes, context.input(3) ? ReadAxes(context, 3, x.rank()) : AllAxes(x.rank()));
  STRIDA_TRY(CheckCount(pads.size(), int64_t{2} * axes.size(), "pads"));
  for (const Extent amount : pads) {
    if (amount < -kMaxElements || amount > kMaxElements) return InvalidArgument("pads {} are too large", pads);
  }

  Shape shape = x.shape();
  Shape before(x.rank());
  View kept = x.view();
  for (int i = 0; i < axes.size(); ++i) {
    const int a = axes[i];
    const Extent after = pads[axes.size() + i];
    shape[a] += pads[i] + after;
    if (shape[a] < 0) return InvalidArgument("pads {} crop more than there is of axis {} of {}", pads, a, x);
    const Extent start = Max(-pads[i], 0);
    kept = kept.Narrow(a, start, Max(x.dim(a) + Min(after, 0) - start, 0));
    before[a] = Min(Max(pads[i], 0), shape[a]);
  }
  STRIDA_TRY(CheckShape(shape));
  x = ViewOf(x, kept);

  if (mode == PadMode::kConstant || IsEmpty(shape)) {
    const Value given = IsGiven(context.input(2)) ? context.input(2) : Value();
    STRIDA_TRY(CheckSameType({x, given}));
    STRIDA_TRY(CheckSingle(given, "constant_value"));
    const Value filler = given ? Reshape(given, {}) : Constant(context.program(), x.type(), {});
    return context.SetOutput(PadWithConstant(x, shape, before, filler));
  }
  for (const int a : axes) {
    if (shape[a].Identical(x.dim(a))) continue;
    if (x.dim(a) == 0) return InvalidArgument("axis {} of {} has no elements to pad from; use mode 'constant'", a, x);
    x = PadFromItself(x, a, before[a], shape[a] - before[a] - x.dim(a), mode);
  }
  return context.SetOutput(x);
}

Status LowerCenterCropPad(Context& context) {
  Value x = context.input(0);
  STRIDA_ASSIGN(const Shape sizes, ReadList(context, 1, "shape"));
  STRIDA_ASSIGN(const Axes axes,
                context.Has("axes") ? NormalizeAxes(context.Ints("axes"), x.rank()) : AllAxes(x.rank()));
  STRIDA_TRY(CheckCount(sizes.size(), axes.size(), "shape"));
  Shape shape = x.shape();
  for (int i = 0; i < axes.size(); ++i) shape[axes[i]] = sizes[i];
  STRIDA_TRY(CheckShape(shape));

  Shape before(x.rank());
  for (const int a : axes) {
    if (shape[a] < x.dim(a)) x = Narrow(x, a, (x.dim(a) - shape[a]) / 2, shape[a]);
    before[a] = (shape[a] - x.dim(a)) / 2;
  }
  return context.SetOutput(PadWithConstant(x, shape, before, Constant(context.program(), x.type(), {})));
}

constexpr GeometryComputer kComputers[] = {
    {.op = Op::Pad, .lower = LowerPad, .min_inputs = 2, .max_inputs = 4},
    {.op = Op::CenterCropPad, .lower = LowerCenterCropPad, .min_inputs = 2, .max_inputs = 2},
};

}  // namespace

std::span<const GeometryComputer> PadComputers() { return Kept<kComputers>(); }

}  // namespace strida
