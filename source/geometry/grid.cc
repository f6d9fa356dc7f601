// Sampling an image at the points of a grid, and the grids of affine maps. Coordinates run from -1 to 1, x first.

#include <algorithm>

#include "geometry/checks.h"
#include "geometry/interpolation.h"
#include "geometry/maps.h"
#include "geometry/matmul.h"
#include "geometry/registry.h"
#include "geometry/tables.h"
#include "geometry/views.h"

namespace strida {
namespace {

// From coordinates to pixels.
Value Locate(Value coordinates, const Ruler& ruler) {
  const auto locate = [&](Term x) {
    return ruler.align_corners ? (x + 1) * 0.5 * ruler.span() : ((x + 1) * ruler.size - 1) * 0.5;
  };
  return Apply(locate, coordinates);
}

// Each axis has one tap, whose weight is 0 or 1.
Value PickNearest(const std::function<Value(Value)>& read, std::span<const std::vector<Tap>> axes) {
  Value index;
  for (const std::vector<Tap>& taps : axes) index = index ? Apply(MapOp::kAdd, index, taps[0].index) : taps[0].index;
  Value y = read(index);
  for (const std::vector<Tap>& taps : axes) {
    y = Apply([](Term x, Term weight) { return Where(Equal(weight, 0), 0, x); }, y, taps[0].weight);
  }
  return y;
}

Status LowerGridSample(Context& context) {
  const Value x = context.input(0);
  const Value grid = context.input(1);
  STRIDA_ASSIGN(const auto mode, Choose<Interpolation>(context, "mode", {"linear", "nearest", "cubic"}));
  STRIDA_ASSIGN(const auto outside, Choose<Outside>(context, "padding_mode", {"zeros", "border", "reflection"}));
  STRIDA_TRY(CheckType(grid, Types::kFloat));
  STRIDA_TRY(CheckMinRank(x, 3));
  STRIDA_TRY(CheckRank(grid, x.rank(), "grid"));
  const int axes = x.rank() - 2;
  const Shape points = SubShape(grid.shape(), 1, 1 + axes);
  STRIDA_TRY(CheckHasShape(grid, Joined(Joined({x.dim(0)}, points), {axes}), "grid"));
  const Shape shape = Joined({x.dim(0), x.dim(1)}, points);
  STRIDA_TRY(CheckShape(shape));
  if (IsEmpty(shape)) return context.SetOutput(Fill(context.program(), x.type(), shape));

  const bool doubles = SizeOf(x.type()) >= (IsFloat(x.type()) ? 8 : 4);
  const Value coordinates = Unsqueeze(doubles ? Cast(grid, DType::kFloat64) : Widen(grid), 1);
  STRIDA_ASSIGN(const std::vector<Ruler> rulers, RulersOf(x, outside, context.Int("align_corners", 0) != 0));
  std::vector<std::vector<Tap>> taps(axes);
  for (int a = 0; a < axes; ++a) {
    taps[a] = TapsAlong(Locate(Select(coordinates, x.rank(), axes - 1 - a), rulers[a]), rulers[a], mode);
  }
  const Value image = MergeFrom(x, 2);
  const auto read = [&](Value index) {
    return context.program().Add(Gather{{0, 1, kIndexed}}, {image, index}, image.type(), shape);
  };
  const bool is_long = !IsFloat(x.type()) && SizeOf(x.type()) == 8;  // Not even float64 holds them all.
  if (is_long && mode == Interpolation::kNearest) return context.SetOutput(PickNearest(read, taps));
  return context.SetOutput(Cast(Interpolate(read, taps), x.type()));
}

// The product of a table of points (x, y, ..., 1) and the matrices.
Status LowerAffineGrid(Context& context) {
  const Value theta = Widen(context.input(0));
  STRIDA_TRY(CheckType(theta, Types::kFloat));
  STRIDA_ASSIGN(const Shape size, ReadList(context, 1, "size"));
  if (size.size() != 4 && size.size() != 5) return InvalidArgument("'size' must have 4 or 5 elements, but is {}", size);
  STRIDA_TRY(CheckShape(size));
  const Dims image = Pin(SubShape(size, 2, size.size()));
  const int axes = image.size();
  STRIDA_TRY(CheckHasShape(theta, {size[0], axes, axes + 1}, "theta"));
  const int gaps = context.Int("align_corners", 0) != 0 ? -1 : 0;
  const auto coordinate = [&](int64_t i) {
    int64_t point = i / (axes + 1);
    const int axis = axes - 1 - static_cast<int>(i % (axes + 1));
    if (axis < 0) return Scalar::Real(1);
    for (int a = axes - 1; a > axis; --a) point /= image[a];
    const int64_t from_centre = 2 * (point % image[axis]) + 1 - image[axis];
    return Scalar::Real(static_cast<double>(from_centre) / std::max<double>(image[axis] + gaps, 1));
  };
  STRIDA_ASSIGN(const Value points,
                Tabulate(context.program(), theta.type(), {ElementCount(image), axes + 1}, coordinate));
  STRIDA_ASSIGN(const Value y, Multiply(points, SwapAxes(theta, 1, 2)));
  return context.SetOutput(
      Reshape(Cast(y, context.input(0).type()), Joined(Joined({size[0]}, ToShape(image)), {axes})));
}

constexpr GeometryComputer kComputers[] = {
    {.op = Op::GridSample, .lower = LowerGridSample, .min_inputs = 2, .max_inputs = 2},
    {.op = Op::AffineGrid, .lower = LowerAffineGrid, .min_inputs = 2, .max_inputs = 2},
};

}  // namespace

std::span<const GeometryComputer> GridComputers() { return Kept<kComputers>(); }

}  // namespace strida
