// Resize, one axis at a time, by tables that are made during lowering.

#include <algorithm>
#include <cmath>

#include "geometry/checks.h"
#include "geometry/indexing.h"
#include "geometry/maps.h"
#include "geometry/registry.h"
#include "geometry/sampling.h"
#include "geometry/tables.h"
#include "geometry/views.h"

namespace strida {
namespace {

enum Input { kImage, kRoi, kScales, kSizes };
enum class AspectPolicy { kStretch, kNotLarger, kNotSmaller };

Result<Sampling> ReadSampling(Context& context) {
  Sampling sampling = {.cubic_coefficient = context.Float("cubic_coeff_a", -0.75F),
                       .antialias = context.Int("antialias", 0) != 0,
                       .exclude_outside = context.Int("exclude_outside", 0) != 0};
  STRIDA_ASSIGN(sampling.mode, Choose<Sampling::Mode>(context, "mode", {"nearest", "linear", "cubic"}));
  STRIDA_ASSIGN(sampling.transform, Choose<Sampling::Transform>(
                                        context, "coordinate_transformation_mode",
                                        {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
                                         "asymmetric", "tf_crop_and_resize", "tf_half_pixel_for_nn"}));
  STRIDA_ASSIGN(sampling.rounding, Choose<Sampling::Rounding>(context, "nearest_mode",
                                                              {"round_prefer_floor", "round_prefer_ceil", "floor",
                                                               "ceil", "floor_or_ceil", "tensorflow"}));
  using enum Sampling::Transform;
  const bool is_plain =
      sampling.transform == kHalfPixel || sampling.transform == kAlignCorners || sampling.transform == kAsymmetric;
  if (sampling.rounding == Sampling::Rounding::kTensorFlow && (!is_plain || !context.input(kSizes))) {
    return Unsupported("nearest_mode 'tensorflow' needs 'sizes', and half_pixel, align_corners or asymmetric");
  }
  return sampling;
}

Result<std::vector<double>> ReadFinite(Context& context, Input input, int count, std::string_view what) {
  STRIDA_TRY(CheckHasShape(context.input(input), {count}, what));
  STRIDA_ASSIGN(std::vector<double> numbers, context.ReadReals(context.input(input)));
  if (std::all_of(numbers.begin(), numbers.end(), [](double number) { return std::isfinite(number); })) return numbers;
  return InvalidArgument("'{}' must be finite, but is [{}]", what, Join(numbers));
}

// The new size of an axis, and the ratio that maps its coordinates.
struct Target {
  Extent size;
  double scale = 1;
};

Result<Extent> ToSize(double size) {
  if (size > kMaxElements) return InvalidArgument("an axis would be resized to {} elements, which is too many", size);
  return static_cast<int64_t>(size);
}

Result<std::vector<Target>> TargetsFromScales(Context& context, const Shape& old_sizes) {
  STRIDA_ASSIGN(const std::vector<double> scales, ReadFinite(context, kScales, old_sizes.size(), "scales"));
  std::vector<Target> targets;
  for (int i = 0; i < old_sizes.size(); ++i) {
    if (scales[i] <= 0) return InvalidArgument("'scales' must be positive, but is [{}]", Join(scales));
    targets.push_back({old_sizes[i], scales[i]});
    if (scales[i] == 1) continue;
    // In float32, 10 elements at a scale of 0.7 are 7 and not 6.
    const double product = scales[i] * static_cast<double>(old_sizes[i].Pin());
    STRIDA_ASSIGN(targets[i].size, ToSize(product < 0x1p24 ? static_cast<float>(product) : product));
  }
  return targets;
}

Result<std::vector<Target>> TargetsFromSizes(Context& context, const Shape& old_sizes) {
  STRIDA_ASSIGN(const auto policy,
                Choose<AspectPolicy>(context, "keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"}));
  STRIDA_ASSIGN(const Shape sizes, ReadList(context, kSizes, "sizes"));
  STRIDA_TRY(CheckCount(sizes.size(), old_sizes.size(), "sizes"));
  STRIDA_TRY(CheckShape(sizes));
  std::vector<Target> targets;
  for (int i = 0; i < sizes.size(); ++i) {
    targets.push_back({sizes[i]});
    if (sizes[i] == old_sizes[i]) continue;
    if (old_sizes[i] == 0) return InvalidArgument("an empty axis cannot be resized to {} elements", sizes[i]);
    targets[i].scale = static_cast<double>(sizes[i].Pin()) / static_cast<double>(old_sizes[i].Pin());
  }
  if (policy == AspectPolicy::kStretch) return targets;

  const auto [least, most] = std::minmax_element(targets.begin(), targets.end(),
                                                 [](const Target& a, const Target& b) { return a.scale < b.scale; });
  const double scale = (policy == AspectPolicy::kNotLarger ? least : most)->scale;
  for (int i = 0; i < sizes.size(); ++i) {
    targets[i].scale = scale;
    STRIDA_ASSIGN(targets[i].size, ToSize(scale * static_cast<double>(old_sizes[i].Pin()) + 0.5));
  }
  return targets;
}

// The axes that change, in the order to resize them.
Result<std::vector<ResizedAxis>> ReadResizedAxes(Context& context, const Sampling& sampling) {
  const Value x = context.input(kImage);
  const bool by_scales = IsGiven(context.input(kScales));
  if (by_scales == IsGiven(context.input(kSizes))) return InvalidArgument("give exactly one of 'scales' and 'sizes'");
  STRIDA_ASSIGN(const Axes axes,
                context.Has("axes") ? NormalizeAxes(context.Ints("axes"), x.rank()) : AllAxes(x.rank()));
  Shape old_sizes;
  for (const int axis : axes) old_sizes.push_back(x.dim(axis));
  STRIDA_ASSIGN(const auto targets, (by_scales ? TargetsFromScales : TargetsFromSizes)(context, old_sizes));

  std::vector<double> roi(axes.size(), 0);
  roi.resize(2 * roi.size(), 1);
  if (sampling.transform == Sampling::Transform::kCropAndResize && IsGiven(context.input(kRoi))) {
    STRIDA_ASSIGN(roi, ReadFinite(context, kRoi, 2 * axes.size(), "roi"));
  }
  std::vector<ResizedAxis> resized;
  for (int i = 0; i < axes.size(); ++i) {
    const double start = roi[i];
    const double end = roi[axes.size() + i];
    if (targets[i].scale == 1 && start == 0 && end == 1) continue;
    resized.push_back({axes[i], old_sizes[i].Pin(), targets[i].size.Pin(), targets[i].scale, start, end});
  }
  // Shrinking first leaves the least to do. Inner axes cost more for each element, so they go while there are fewer.
  std::sort(resized.begin(), resized.end(), [](const ResizedAxis& a, const ResizedAxis& b) {
    const auto key = [](const ResizedAxis& r) { return std::pair(r.scale >= 1, r.scale < 1 ? r.axis : -r.axis); };
    return key(a) < key(b);
  });
  return resized;
}

Result<Value> ResizeNearest(Context& context, Value x, const Sampling& sampling, const ResizedAxis& axis) {
  const int64_t times = axis.output_size / axis.input_size;
  bool repeats = axis.output_size % axis.input_size == 0;
  STRIDA_ASSIGN(const Value indices, Tabulate(x.program(), DType::kInt64, {axis.output_size}, [&](int64_t position) {
                  const int64_t index = NearestIndex(sampling, axis, position);
                  repeats = repeats && index == position / times;
                  return Scalar{index};
                }));
  return repeats ? Repeat(x, axis.axis, times) : GatherAlong(context, x, axis.axis, indices);
}

Result<Value> Interpolate(Value x, const Sampling& sampling, const ResizedAxis& axis) {
  if (axis.input_size > INT32_MAX) return Unsupported("axis {} of {} is too long to interpolate", axis.axis, x);
  const int64_t count = TapCount(sampling, axis);
  const Dims shape = {axis.output_size, count};
  STRIDA_TRY(CheckListLength(count, "taps for each result"));
  std::vector<FixedTap> row(count);
  const auto tap = [&](int64_t i) {
    if (i % count == 0) FindTaps(sampling, axis, i / count, row);
    return row[i % count];
  };
  Program& program = x.program();
  STRIDA_ASSIGN(const Value taps,
                Tabulate(program, DType::kInt32, shape, [&](int64_t i) { return Scalar{tap(i).index}; }));
  STRIDA_ASSIGN(const Value weights,
                Tabulate(program, x.type(), shape, [&](int64_t i) { return Scalar::Of(x.type(), tap(i).weight); }));
  return program.Add(Resample{axis.axis}, {x, taps, weights}, x.type(),
                     WithSize(x.shape(), axis.axis, axis.output_size));
}

Result<Value> Extrapolate(Value y, const Sampling& sampling, const ResizedAxis& axis, float filler) {
  bool any = false;
  STRIDA_ASSIGN(const Value mask, Tabulate(y.program(), DType::kBool, {axis.output_size}, [&](int64_t position) {
                  const bool outside = IsExtrapolated(sampling, axis, position);
                  any = any || outside;
                  return Scalar{outside ? 1 : 0};
                }));
  if (!any) return y;
  return Apply([=](Term outside, Term x) { return Where(outside, filler, x); }, AtAxis(mask, axis.axis, y.rank()), y);
}

DType InterpolationType(DType type) {
  return type == DType::kFloat32 || SizeOf(type) < 4 ? DType::kFloat32 : DType::kFloat64;
}

// Integers round to nearest and saturate, since cubic weights overshoot.
Value FromInterpolated(Value y, DType type) {
  if (IsFloat(type) || y.type() == type) return Cast(y, type);
  const double low = Cast(type, DType::kFloat64, Lowest(type)).real();
  const double high = Cast(type, DType::kFloat64, Highest(type)).real();
  return Apply([=](Term x) { return Cast(Min(Max(Call(MapOp::kRound, x), low), high), type); }, y);
}

Status LowerResize(Context& context) {
  const Value x = context.input(kImage);
  STRIDA_ASSIGN(const Sampling sampling, ReadSampling(context));
  STRIDA_ASSIGN(const std::vector<ResizedAxis> axes, ReadResizedAxes(context, sampling));
  if (axes.empty()) return context.SetOutput(x);
  Shape shape = x.shape();
  for (const ResizedAxis& axis : axes) shape[axis.axis] = axis.output_size;
  STRIDA_TRY(CheckShape(shape));
  if (IsEmpty(shape)) return context.SetOutput(Fill(context.program(), x.type(), shape));

  const bool nearest = sampling.mode == Sampling::Mode::kNearest;
  Value y = nearest ? x : Cast(x, InterpolationType(x.type()));
  for (const ResizedAxis& axis : axes) {
    STRIDA_ASSIGN(y, nearest ? ResizeNearest(context, y, sampling, axis) : Interpolate(y, sampling, axis));
  }
  if (sampling.transform == Sampling::Transform::kCropAndResize) {
    for (const ResizedAxis& axis : axes) {
      STRIDA_ASSIGN(y, Extrapolate(y, sampling, axis, context.Float("extrapolation_value", 0)));
    }
  }
  return context.SetOutput(FromInterpolated(y, x.type()));
}

constexpr GeometryComputer kComputers[] = {{.op = Op::Resize, .lower = LowerResize, .max_inputs = 4}};

}  // namespace

std::span<const GeometryComputer> ResizeComputers() { return Kept<kComputers>(); }

}  // namespace strida
