// Pooling over regions of interest. Samples lie as [rois, rows, samples in a row's height, columns, samples in a
// column's width, channels], so that a gather copies a pixel's channels together.

#include <array>

#include "geometry/checks.h"
#include "geometry/indexing.h"
#include "geometry/interpolation.h"
#include "geometry/reduction.h"
#include "geometry/registry.h"
#include "geometry/tables.h"
#include "geometry/views.h"

namespace strida {
namespace {

constexpr int kRank = 6;

// What both operators know about one spatial axis.
struct Side {
  Value low;  // The scaled ends of each roi.
  Value high;
  Value bin;  // 0, 1, ..., along their own axes.
  Value sample;
  int sample_axis;
};

// `axis` is 0 for y and 1 for x. The boxes are (x1, y1, x2, y2).
Result<Side> ReadSide(Context& context, Value boxes, const Shape& shape, int axis) {
  const float scale = context.Float("spatial_scale", 1);
  const auto end = [&](int column) {
    return Apply([scale](Term x) { return Widen(x) * scale; }, AtAxis(Select(boxes, 1, column), 0, kRank));
  };
  Side side = {.low = end(1 - axis), .high = end(3 - axis), .sample_axis = 2 + 2 * axis};
  STRIDA_ASSIGN(const Value bins, Iota(context.program(), shape[side.sample_axis - 1]));
  STRIDA_ASSIGN(const Value samples, Iota(context.program(), shape[side.sample_axis]));
  side.bin = AtAxis(Cast(bins, side.low.type()), side.sample_axis - 1, kRank);
  side.sample = AtAxis(Cast(samples, side.low.type()), side.sample_axis, kRank);
  return side;
}

// Gathers from the images that `batch` names, by the numbers of pixels.
Result<std::function<Value(Value)>> PixelReader(Context& context, Value batch, const Shape& shape) {
  const Value image = MergeFrom(context.input(0), 2);
  STRIDA_TRY(CheckSomethingToPick(image));
  STRIDA_ASSIGN(const Value images, RefuseNegative(context, batch, image.dim(0), "batch_indices"));
  return std::function<Value(Value)>([=](Value index) {
    const Gather gather = {{kIndexed, kRank - 1, kIndexed}};
    return image.program().Add(gather, {image, AtAxis(images, 0, kRank), index}, image.type(), shape);
  });
}

Status CheckRois(Value x, Value rois, int columns) {
  STRIDA_TRY(CheckType(x, Types::kFloat));
  STRIDA_TRY(CheckSameType({x, rois}));
  STRIDA_TRY(CheckRank(x, 4, "X"));
  STRIDA_TRY(CheckRank(rois, 2, "rois"));
  return CheckHasShape(rois, {rois.dim(0), columns}, "rois");
}

// The input that the importer adds. See op.fbs.
Result<Shape> ReadBinSizes(Context& context, int input) {
  if (!context.input(input)) return InvalidModel("it lacks its input {}", input);
  STRIDA_ASSIGN(const Shape sizes, ReadList(context, input, "the sizes of the bins"));
  STRIDA_TRY(CheckCount(sizes.size(), 2, "the sizes of the bins"));
  return Shape{Max(sizes[1], 0), Max(sizes[0], 0)};
}

Result<Shape> SampleShape(Value x, Value rois, const Dims& bins, const Shape& samples) {
  if (bins[0] < 1 || bins[1] < 1) return InvalidArgument("the output's height and width, {}, must be positive", bins);
  const Shape shape = {rois.dim(0), bins[0], samples[0], bins[1], samples[1], x.dim(1)};
  STRIDA_TRY(CheckShape(shape));
  return shape;
}

// `pooled` has one sample for each bin.
Status SetPooled(Context& context, Value pooled) {
  return context.SetOutput(Permute(Squeeze(Cast(pooled, context.input(0).type()), {2, 4}), {0, 3, 1, 2}));
}

Status SetZeros(Context& context, const Shape& shape) {
  return SetPooled(context, Fill(context.program(), context.input(0).type(), WithSize(WithSize(shape, 2, 1), 4, 1)));
}

// Samples are evenly spaced in a bin. Those more than a pixel outside the image count as zero.
std::vector<Tap> AlignedTaps(const Side& side, const Ruler& ruler, bool half_pixel, bool average) {
  const auto bins = static_cast<double>(side.bin.dim(side.sample_axis - 1).Pin());
  const Value count = Cast(Integer(side.low.program(), side.sample.dim(side.sample_axis)), side.low.type());
  const auto locate = [=](Term low, Term high, Term bin, Term sample, Term samples) {
    const Term start = half_pixel ? low - 0.5 : low;
    const Term size = (half_pixel ? high - 0.5 - start : Max(high - start, 1)) / bins;
    return start + bin * size + (sample + 0.5) * size / samples;
  };
  const Value positions = Apply(locate, side.low, side.high, side.bin, side.sample, count);
  const auto share = [&](Term weight, Term at, Term samples) {
    return Where(And(-1 <= at, at <= ruler.size), average ? weight / samples : weight, 0);
  };
  std::vector<Tap> taps = TapsAlong(positions, ruler, Interpolation::kLinear);
  for (Tap& tap : taps) tap.weight = Apply(share, tap.weight, positions, count);
  return taps;
}

// Gives each sample along an axis taps of its own.
std::vector<Tap> Unrolled(const std::vector<Tap>& taps, int axis) {
  std::vector<Tap> single;
  for (const Tap& tap : taps) {
    for (int64_t i = 0; i < tap.index.dim(axis); ++i) {
      single.push_back({Narrow(tap.index, axis, i, 1), Narrow(tap.weight, axis, i, 1)});
    }
  }
  return single;
}

Status LowerRoiAlign(Context& context) {
  constexpr int64_t kMaxUnrolled = 4;  // Unrolling keeps every tensor as small as the output.
  const Value x = context.input(0);
  const Value rois = context.input(1);
  const Value batch = context.input(2);
  STRIDA_ASSIGN(const bool largest, Choose<bool>(context, "mode", {"avg", "max"}));
  STRIDA_ASSIGN(const bool unshifted,
                Choose<bool>(context, "coordinate_transformation_mode", {"half_pixel", "output_half_pixel"}));
  STRIDA_TRY(CheckRois(x, rois, 4));
  STRIDA_TRY(CheckType(batch, Types::kIndex));
  STRIDA_TRY(CheckHasShape(batch, {rois.dim(0)}, "batch_indices"));
  const int64_t ratio = context.Int("sampling_ratio", 0);
  if (ratio < 0) return InvalidArgument("'sampling_ratio' is {}, but must not be negative", ratio);
  STRIDA_ASSIGN(const Shape samples, ratio > 0 ? Shape(2, ratio) : ReadBinSizes(context, 3));
  const Dims bins = {context.Int("output_height", 1), context.Int("output_width", 1)};
  STRIDA_ASSIGN(Shape shape, SampleShape(x, rois, bins, samples));
  if (IsEmpty(shape)) return SetZeros(context, shape);

  STRIDA_ASSIGN(const std::vector<Ruler> rulers, RulersOf(x, Outside::kBorder));
  std::array<std::vector<Tap>, 2> taps;
  Axes folded;
  for (int a = 0; a < 2; ++a) {
    STRIDA_ASSIGN(const Side side, ReadSide(context, rois, shape, a));
    taps[a] = AlignedTaps(side, rulers[a], !unshifted, !largest);
    if (ratio > 0 && ratio <= kMaxUnrolled) {
      taps[a] = Unrolled(taps[a], side.sample_axis);
      shape[side.sample_axis] = 1;
    } else {
      folded.push_back(side.sample_axis);
    }
  }
  STRIDA_ASSIGN(const auto read, PixelReader(context, batch, shape));
  const Value mixed = Interpolate(read, taps, largest ? MapOp::kMax : MapOp::kAdd);
  return SetPooled(context, Fold(largest ? Reduce::kMax : Reduce::kSum, mixed, folded));
}

// The pixels of each bin, of which the last repeats to make up the samples. A bin with none has a weight of zero.
Tap BinPixels(const Side& side, const Ruler& ruler) {
  const auto bins = static_cast<double>(side.bin.dim(side.sample_axis - 1).Pin());
  const auto nearest = [](Term x) { return Call(MapOp::kSign, x) * Call(MapOp::kFloor, Abs(x) + 0.5); };
  const auto edge = [&](MapOp round, double offset) {
    const auto formula = [&](Term low, Term high, Term bin) {
      const Term size = Max(nearest(high) - nearest(low) + 1, 1) / bins;
      return Clamp(Call(round, (bin + offset) * size) + nearest(low), 0, ruler.size);
    };
    return Apply(formula, side.low, side.high, side.bin);
  };
  const Value begins = edge(MapOp::kFloor, 0);
  const Value ends = edge(MapOp::kCeil, 1);
  const auto index = [&](Term begin, Term end, Term sample) {
    return Cast(ruler.Inside(Min(begin + sample, end - 1)), DType::kInt64) * ruler.stride;
  };
  return {Apply(index, begins, ends, side.sample), Apply(MapOp::kLess, begins, ends)};
}

Status LowerMaxRoiPool(Context& context) {
  constexpr int64_t kRounding = 3;  // A bin gains at most so many pixels when its roi and its own ends are rounded.
  const Value x = context.input(0);
  const Value rois = context.input(1);
  STRIDA_TRY(CheckRois(x, rois, 5));
  const Dims bins = context.Ints("pooled_shape");
  STRIDA_TRY(CheckCount(bins.size(), 2, "pooled_shape"));
  STRIDA_ASSIGN(Shape samples, ReadBinSizes(context, 2));
  for (int a = 0; a < 2; ++a) samples[a] = Min(samples[a] + kRounding, x.dim(2 + a));
  STRIDA_ASSIGN(const Shape shape, SampleShape(x, rois, bins, samples));
  if (IsEmpty(shape)) return SetZeros(context, shape);

  STRIDA_ASSIGN(const std::vector<Ruler> rulers, RulersOf(x, Outside::kBorder));
  std::array<Tap, 2> taps;
  for (int a = 0; a < 2; ++a) {
    STRIDA_ASSIGN(const Side side, ReadSide(context, Narrow(rois, 1, 1, 4), shape, a));
    taps[a] = BinPixels(side, rulers[a]);
  }
  STRIDA_ASSIGN(const auto read, PixelReader(context, Cast(Select(rois, 1, 0), DType::kInt64), shape));
  const Value most = Fold(Reduce::kMax, Widen(read(Apply(MapOp::kAdd, taps[0].index, taps[1].index))), {2, 4});
  const auto unless_empty = [](Term y, Term has_rows, Term has_columns) {
    return Where(And(has_rows, has_columns), y, 0);
  };
  return SetPooled(context, Apply(unless_empty, most, taps[0].weight, taps[1].weight));
}

constexpr GeometryComputer kComputers[] = {
    {.op = Op::RoiAlign, .lower = LowerRoiAlign, .min_inputs = 3, .max_inputs = 4},
    {.op = Op::MaxRoiPool, .lower = LowerMaxRoiPool, .min_inputs = 3, .max_inputs = 3},
};

}  // namespace

std::span<const GeometryComputer> RoiComputers() { return Kept<kComputers>(); }

}  // namespace strida
