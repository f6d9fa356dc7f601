// DeformConv: the image is sampled at each tap's shifted position, and the weights multiply those columns.

#include "geometry/checks.h"
#include "geometry/interpolation.h"
#include "geometry/matmul.h"
#include "geometry/registry.h"
#include "geometry/tables.h"
#include "geometry/views.h"
#include "geometry/windows.h"

namespace strida {
namespace {

enum Input { kImage, kWeights, kOffsets, kBias, kMask };

Result<int64_t> ReadGroups(Context& context, std::string_view name, Value x, int axis) {
  const int64_t groups = context.Int(name, 1);
  if (groups >= 1 && groups <= INT32_MAX && x.dim(axis) % groups == 0) return groups;
  return InvalidArgument("'{}' is {}, which does not divide size {} of {}", name, groups, axis, x);
}

// Where a plain convolution reads along one axis, as [taps, points].
Result<Value> PlainPositions(Program& program, DType type, const Window& window, const Dims& points, int axis) {
  const auto coordinate = [axis](int64_t number, const Dims& sizes) {
    return number / ElementCount(std::span(sizes).subspan(axis + 1)) % sizes[axis];
  };
  const int64_t count = ElementCount(points);
  return Tabulate(program, type, {ElementCount(window.size), count}, [&](int64_t i) {
    const int64_t start = coordinate(i % count, points) * window.stride[axis] - window.pad_before[axis];
    return Scalar::Real(static_cast<double>(start + coordinate(i / count, window.size) * window.dilation[axis]));
  });
}

// The masked samples, as [N, offset groups, channels in each, taps, points].
Result<Value> SampleColumns(Context& context, const Window& window, const Shape& points) {
  const Value x = context.input(kImage);
  const int axes = points.size();
  STRIDA_ASSIGN(const int64_t groups, ReadGroups(context, "offset_group", x, 1));
  const Extent taps = ElementCount(ToShape(window.size));
  STRIDA_TRY(CheckHasShape(context.input(kOffsets), Joined({x.dim(0), taps * groups * axes}, points), "offset"));
  STRIDA_TRY(CheckHasShape(context.input(kMask), Joined({x.dim(0), taps * groups}, points), "mask"));
  const Shape shape = {x.dim(0), groups, x.dim(1) / groups, taps, ElementCount(points)};
  STRIDA_TRY(CheckShape(shape));
  if (IsEmpty(shape)) return Fill(context.program(), Widened(x.type()), shape);

  STRIDA_ASSIGN(const std::vector<Ruler> rulers, RulersOf(x, Outside::kZeros));
  const Value offsets = Reshape(Widen(context.input(kOffsets)), {shape[0], groups, 1, taps, axes, shape[4]});
  std::vector<std::vector<Tap>> along(axes);
  for (int a = 0; a < axes; ++a) {
    STRIDA_ASSIGN(const Value plain, PlainPositions(context.program(), offsets.type(), window, Pin(points), a));
    along[a] = TapsAlong(Apply(MapOp::kAdd, plain, Select(offsets, 4, a)), rulers[a], Interpolation::kLinear);
  }
  const Value pixels = MergeFrom(x, 2);
  const Value image = Reshape(pixels, {shape[0], groups, shape[2], pixels.dim(2)});
  const auto read = [&](Value index) {
    return context.program().Add(Gather{{0, 1, 2, kIndexed}}, {image, index}, image.type(), shape);
  };
  const Value samples = Interpolate(read, along);
  const Value mask = Widen(context.input(kMask));
  return mask ? Apply(MapOp::kMul, samples, Reshape(mask, WithSize(shape, 2, 1))) : samples;
}

Status LowerDeformConv(Context& context) {
  const Value x = context.input(kImage);
  const Value weights = context.input(kWeights);
  const Value bias = context.input(kBias);
  STRIDA_TRY(CheckType(x, Types::kFloat));
  STRIDA_TRY(CheckSameType({x, weights, context.input(kOffsets), bias, context.input(kMask)}));
  STRIDA_TRY(CheckMinRank(x, 3));
  STRIDA_TRY(CheckRank(weights, x.rank(), "W"));
  STRIDA_TRY(ReadGroups(context, "group", x, 1).status());
  STRIDA_ASSIGN(const int64_t groups, ReadGroups(context, "group", weights, 0));
  const Dims kernel = context.Ints("kernel_shape", Pin(SubShape(weights.shape(), 2, x.rank())));
  const Extent outputs = weights.dim(0);
  STRIDA_TRY(CheckHasShape(weights, Joined({outputs, x.dim(1) / groups}, ToShape(kernel)), "W"));
  STRIDA_TRY(CheckHasShape(bias, {outputs}, "B"));
  STRIDA_ASSIGN(Sliding sliding, ReadSliding(context, kernel));
  STRIDA_ASSIGN(const Shape slid, SlideOver(x, sliding));
  STRIDA_ASSIGN(const Value columns, SampleColumns(context, sliding.window, SubShape(slid, 2, x.rank())));

  const Extent depth = weights.dim(1) * columns.dim(3);
  STRIDA_ASSIGN(Value y, Multiply(Reshape(Widen(weights), {groups, outputs / groups, depth}),
                                  Reshape(columns, {x.dim(0), groups, depth, columns.dim(4)})));
  if (bias) y = Apply(MapOp::kAdd, y, Reshape(Widen(bias), {groups, outputs / groups, 1}));
  return context.SetOutput(Reshape(Cast(y, x.type()), WithSize(slid, 1, outputs)));
}

constexpr GeometryComputer kComputers[] = {
    {.op = Op::DeformConv, .lower = LowerDeformConv, .min_inputs = 3, .max_inputs = 5},
};

}  // namespace

std::span<const GeometryComputer> DeformConvComputers() { return Kept<kComputers>(); }

}  // namespace strida
