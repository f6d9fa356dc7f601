// Sampling an image at the points of a grid, and the grids of affine maps. Coordinates run from -1 to 1, x first.

#include <algorithm>

#include "geometry/checks.h"
#include "geometry/maps.h"
#include "geometry/matmul.h"
#include "geometry/registry.h"
#include "geometry/tables.h"
#include "geometry/views.h"

namespace strida {
namespace {

enum class Interpolation { kLinear, kNearest, kCubic };
enum class Outside { kZeros, kBorder, kReflection };

// One spatial axis of the image.
struct Ruler {
  double size;
  double stride;  // In pixels.
  bool align_corners;
  Outside outside;

  // Where the coordinate -1 lies, and how far it is from there to 1, in pixels.
  double start() const { return align_corners ? 0 : -0.5; }
  double span() const { return align_corners ? size - 1 : size; }

  // The position within the image that stands for any position.
  Term Inside(Term at) const {
    if (outside == Outside::kReflection && span() > 0) {
      at = start() + span() - Abs(Call(MapOp::kRem, Abs(at - start()), 2 * span()) - span());
    }
    return Clamp(at, 0, size - 1);
  }
};

// Keys's kernel with a = -0.75, at a distance that is within 1 or else from 1 to 2.
Term CubicWeight(Term d, bool near) {
  return near ? (d * 1.25 - 2.25) * d * d + 1 : ((d * -0.75 + 3.75) * d - 6) * d + 3;
}

// The pixels along one axis that the points read, and their shares.
struct Tap {
  Value index;
  Value weight;
};

std::vector<Tap> TapsAlong(Value coordinates, const Ruler& ruler, Interpolation mode) {
  const bool cubic = mode == Interpolation::kCubic;
  const bool nearest = mode == Interpolation::kNearest;
  const auto locate = [&](Term coordinate) {
    Term at = ruler.align_corners ? (coordinate + 1) * 0.5 * ruler.span() : ((coordinate + 1) * ruler.size - 1) * 0.5;
    if (!cubic && ruler.outside != Outside::kZeros) at = ruler.Inside(at);
    return nearest ? Round(at) : at;
  };
  const Value positions = Apply(locate, coordinates);
  std::vector<Tap> taps;
  for (int offset = cubic ? -1 : 0; offset <= (cubic ? 2 : nearest ? 0 : 1); ++offset) {
    const auto pixel = [offset](Term at) { return Call(MapOp::kFloor, at) + offset; };
    const auto weight = [&](Term at) {
      const Term distance = Abs(at - pixel(at));
      const Term share = cubic ? CubicWeight(distance, offset == 0 || offset == 1) : 1 - distance;
      if (ruler.outside != Outside::kZeros) return share;
      return Where(Call(MapOp::kOr, pixel(at) < 0, ruler.size <= pixel(at)), 0, share);
    };
    const auto index = [&](Term at) { return Cast(ruler.Inside(pixel(at)), DType::kInt64) * ruler.stride; };
    taps.push_back({Apply(index, positions), Apply(weight, positions)});
  }
  return taps;
}

// Sums over every choice of a tap for each of `axes`. The image is [N, C, pixels], and `index` is where the taps that
// were chosen so far lead.
Value Interpolate(Value image, Value index, std::span<const std::vector<Tap>> axes, const Shape& shape) {
  if (axes.empty()) return image.program().Add(Gather{{0, 1, kIndexed}}, {image, index}, image.type(), shape);
  Value sum;
  for (const Tap& tap : axes[0]) {
    const Value further = index ? Apply(MapOp::kAdd, index, tap.index) : tap.index;
    // A pixel with no share may be infinite.
    const auto weigh = [](Term x, Term weight) { return Where(Equal(weight, 0), 0, Cast(x, weight.type()) * weight); };
    const Value part = Apply(weigh, Interpolate(image, further, axes.subspan(1), shape), tap.weight);
    sum = sum ? Apply(MapOp::kAdd, sum, part) : part;
  }
  return sum;
}

Status LowerGridSample(Context& context) {
  constexpr int kMaxAxes = 4;
  constexpr int64_t kMaxSize = 1 << 24;  // Beyond it, float32 cannot name each pixel.
  const Value x = context.input(0);
  const Value grid = context.input(1);
  STRIDA_ASSIGN(const auto mode, Choose<Interpolation>(context, "mode", {"linear", "nearest", "cubic"}));
  STRIDA_ASSIGN(const auto outside, Choose<Outside>(context, "padding_mode", {"zeros", "border", "reflection"}));
  STRIDA_TRY(CheckType(grid, Types::kFloat));
  STRIDA_TRY(CheckMinRank(x, 3));
  STRIDA_TRY(CheckRank(grid, x.rank(), "grid"));
  const int axes = x.rank() - 2;
  if (axes > kMaxAxes) return Unsupported("{} has {} spatial axes, and the limit is {}", x, axes, kMaxAxes);
  const Shape points = SubShape(grid.shape(), 1, 1 + axes);
  STRIDA_TRY(CheckHasShape(grid, Joined(Joined({x.dim(0)}, points), {axes}), "grid"));
  const Shape shape = Joined({x.dim(0), x.dim(1)}, points);
  STRIDA_TRY(CheckShape(shape));
  if (IsEmpty(shape)) return context.SetOutput(Fill(context.program(), x.type(), shape));

  const bool doubles = SizeOf(x.type()) >= (IsFloat(x.type()) ? 8 : 4);
  const Value coordinates = Unsqueeze(doubles ? Cast(grid, DType::kFloat64) : Widen(grid), 1);
  std::vector<std::vector<Tap>> taps;
  for (int a = 0; a < axes; ++a) {
    const int64_t size = x.dim(2 + a).Pin();
    if (size < 1 || size > kMaxSize) return InvalidArgument("the spatial sizes of {} must be from 1 to 2^24", x);
    const auto stride = static_cast<double>(ElementCount(SubShape(x.shape(), 3 + a, x.rank())).Pin());
    const Ruler ruler = {static_cast<double>(size), stride, context.Int("align_corners", 0) != 0, outside};
    taps.push_back(TapsAlong(Select(coordinates, x.rank(), axes - 1 - a), ruler, mode));
  }
  const Value image = Reshape(x, {x.dim(0), x.dim(1), ElementCount(SubShape(x.shape(), 2, x.rank()))});
  return context.SetOutput(Cast(Interpolate(image, {}, taps, shape), x.type()));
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

std::span<const GeometryComputer> GridComputers() { return kComputers; }

}  // namespace strida
