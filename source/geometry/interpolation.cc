#include "geometry/interpolation.h"

#include "geometry/views.h"

namespace strida {
namespace {

// Keys's kernel with a = -0.75, at a distance that is within 1 or else from 1 to 2.
Term CubicWeight(Term d, bool near) {
  return near ? (d * 1.25 - 2.25) * d * d + 1 : ((d * -0.75 + 3.75) * d - 6) * d + 3;
}

// `index` is where the taps that were chosen so far lead.
Value InterpolateFrom(Value index, const std::function<Value(Value)>& read, std::span<const std::vector<Tap>> axes,
                      MapOp combine) {
  if (axes.empty()) return read(index);
  Value total;
  for (const Tap& tap : axes[0]) {
    const Value further = index ? Apply(MapOp::kAdd, index, tap.index) : tap.index;
    // A pixel with no share may be infinite.
    const auto weigh = [](Term x, Term weight) { return Where(Equal(weight, 0), 0, Cast(x, weight.type()) * weight); };
    const Value part = Apply(weigh, InterpolateFrom(further, read, axes.subspan(1), combine), tap.weight);
    total = total ? Apply(combine, total, part) : part;
  }
  return total;
}

}  // namespace

Term Ruler::Inside(Term at) const {
  if (outside == Outside::kReflection && span() > 0) {
    at = start() + span() - Abs(Call(MapOp::kRem, Abs(at - start()), 2 * span()) - span());
  }
  return Clamp(at, 0, size - 1);
}

Result<std::vector<Ruler>> RulersOf(Value image, Outside outside, bool align_corners) {
  constexpr int kMaxAxes = 4;
  constexpr int64_t kMaxSize = 1 << 24;  // Beyond it, float32 cannot name each pixel.
  const int axes = image.rank() - 2;
  if (axes > kMaxAxes) return Unsupported("{} has {} spatial axes, and the limit is {}", image, axes, kMaxAxes);
  std::vector<Ruler> rulers;
  for (int a = 2; a < image.rank(); ++a) {
    const int64_t size = image.dim(a).Pin();
    if (size < 1 || size > kMaxSize) return InvalidArgument("the spatial sizes of {} must be from 1 to 2^24", image);
    const int64_t stride = ElementCount(SubShape(image.shape(), a + 1, image.rank())).Pin();
    rulers.push_back({static_cast<double>(size), static_cast<double>(stride), align_corners, outside});
  }
  return rulers;
}

std::vector<Tap> TapsAlong(Value positions, const Ruler& ruler, Interpolation mode) {
  const bool cubic = mode == Interpolation::kCubic;
  const bool nearest = mode == Interpolation::kNearest;
  const auto settle = [&](Term at) {
    if (!cubic && ruler.outside != Outside::kZeros) at = ruler.Inside(at);
    return nearest ? Round(at) : at;
  };
  positions = Apply(settle, positions);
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

Value Interpolate(const std::function<Value(Value)>& read, std::span<const std::vector<Tap>> axes, MapOp combine) {
  return InterpolateFrom({}, read, axes, combine);
}

}  // namespace strida
