// Resizing and cropping images, and cutting them into patches.

#include "convert/tf/images.h"

namespace strida::tf {
namespace {

ValueId Resized(OpImport& op, ValueId x, std::vector<Attribute> attributes) {
  const bool aligns = op.Flag("align_corners");
  const bool centres = op.Flag("half_pixel_centers");
  if (aligns && centres) op.Fail(InvalidModel("it has both align_corners and half_pixel_centers"));
  attributes.push_back({"coordinate_transformation_mode", aligns    ? "align_corners"
                                                          : centres ? "half_pixel"
                                                                    : "asymmetric"});
  attributes.push_back({"axes", std::vector<int64_t>{2, 3}});
  const Images images(op, 4);
  return images.Out(op(Op::Resize, {images.In(x), kNoValue, kNoValue, op.Input(1)}, std::move(attributes)));
}

void ResizeNearest(OpImport& op) { op.Yield(Resized(op, op.Input(0), {{"nearest_mode", "tensorflow"}})); }
void LiteResizeBilinear(OpImport& op) { op.Yield(Resized(op, op.Input(0), {{"mode", "linear"}})); }
void ResizeBilinear(OpImport& op) {
  op.Yield(Resized(op, op.Cast(op.Input(0), DType::kFloat32), {{"mode", "linear"}}));
}

void ResizeBicubic(OpImport& op) {
  const bool centres = op.Flag("half_pixel_centers");
  op.Yield(Resized(op, op.Cast(op.Input(0), DType::kFloat32),
                   {{"mode", "cubic"},
                    {"cubic_coeff_a", std::vector{centres ? -0.5F : -0.75F}},
                    IntAttribute("exclude_outside", centres ? 1 : 0)}));
}

ValueId Real(OpImport& op, ValueId x) { return op.Cast(x, DType::kFloat32); }
ValueId Real(OpImport& op, float value) { return op.builder().AddConstant(FloatScalar(value)); }

// (images, boxes as fractions, an image for each, size).
void CropAndResize(OpImport& op) {
  const std::string method = op.Text("method", "bilinear");
  if (method != "bilinear" && method != "nearest") op.Refuse(Format("with the method '{}'", method));
  const ValueId images = op.Input(0);
  const std::vector<ValueId> corners = op.Split(op.Reshape(op.Input(1), op.Integers({-1, 1, 1, 4})), 4);
  const ValueId zero = Real(op, 0.0F);
  const ValueId half = Real(op, 0.5F);
  // Along the height and the width, as [boxes, rows or 1, 1 or columns, 1].
  ValueId places[2];
  ValueId inside[2];
  for (int a = 0; a < 2; ++a) {
    const ValueId count = op.Select(op.Input64(3), a);
    const ValueId gaps = Real(op, op(Op::Sub, {count, op.Integer(1)}));
    const ValueId last = Real(op, op(Op::Sub, {op.Length(images, 1 + a), op.Integer(1)}));
    const ValueId steps = op.Reshape(Real(op, CountFrom(op, op.Integer(0), count)),
                                     a == 0 ? op.Integers({-1, 1, 1}) : op.Integers({-1, 1}));
    const ValueId step = op(Op::Div, {op(Op::Mul, {op(Op::Sub, {corners[2 + a], corners[a]}), last}), gaps});
    const ValueId spread = op(Op::Add, {op(Op::Mul, {corners[a], last}), op(Op::Mul, {steps, step})});
    const ValueId middle = op(Op::Mul, {op(Op::Mul, {op(Op::Add, {corners[a], corners[2 + a]}), half}), last});
    const ValueId place = op(Op::Where, {op(Op::Equal, {gaps, zero}), middle, spread});
    inside[a] = op(Op::And, {op(Op::GreaterOrEqual, {place, zero}), op(Op::LessOrEqual, {place, last})});
    places[a] = op(Op::Where, {inside[a], place, zero});
  }
  const ValueId is_inside = op(Op::And, {inside[0], inside[1]});
  const auto read = [&](ValueId row, ValueId column) {
    std::vector<ValueId> parts = {op.Reshape(op.Input(2), op.Integers({-1, 1, 1, 1})), row, column};
    for (ValueId& part : parts) part = op(Op::Expand, {op.Cast(part, DType::kInt64), op(Op::Shape, {is_inside})});
    return Real(op, op(Op::GatherND, {images, op.Concat(std::move(parts), -1)}));
  };
  const auto blend = [&](ValueId place, const std::function<ValueId(ValueId)>& at) {
    if (method == "nearest") return at(op(Op::Floor, {op(Op::Add, {place, half})}));
    const ValueId before = op(Op::Floor, {place});
    const ValueId first = at(before);
    return op(Op::Add,
              {first, op(Op::Mul, {op(Op::Sub, {at(op(Op::Ceil, {place})), first}), op(Op::Sub, {place, before})})});
  };
  const ValueId y = blend(
      places[0], [&](ValueId row) { return blend(places[1], [&](ValueId column) { return read(row, column); }); });
  op.Yield(op(Op::Where, {is_inside, y, Real(op, op.Float("extrapolation_value", 0))}));
}

// The taps along the width join the channels, and then those along the height.
void ExtractImagePatches(OpImport& op) {
  const Images images(op, 4);
  const std::vector<int64_t> window = images.Spatial("ksizes");
  const std::vector<int64_t> strides = images.Spatial("strides");
  const std::vector<int64_t> rates = images.Spatial("rates");
  const bool pads = op.Text("padding") == "SAME";
  ValueId x = op.Input(0);
  for (const int a : {1, 0}) {
    if (std::min({window[a], strides[a], rates[a]}) < 1 || std::max({window[a], strides[a], rates[a]}) > kMaxOutputs) {
      return op.Fail(InvalidModel("its sizes, strides and rates must be from 1 to {}", kMaxOutputs));
    }
    const int64_t reach = (window[a] - 1) * rates[a];
    const ValueId axes = op.Integers({1 + a});
    if (pads) {
      const ValueId over = op(Op::Mod, {op(Op::Sub, {op.Length(x, 1 + a), op.Integer(1)}), op.Integer(strides[a])});
      const ValueId total = op(Op::Max, {op(Op::Sub, {op.Integer(reach), over}), op.Integer(0)});
      const ValueId before = op(Op::Div, {total, op.Integer(2)});
      x = op(Op::Pad, {x, op.List({before, op(Op::Sub, {total, before})}), kNoValue, axes});
    }
    std::vector<ValueId> taps;
    for (int64_t start = 0; start <= reach; start += rates[a]) {
      taps.push_back(op(Op::Slice, {x, op.Integers({start}), op.Integers({start < reach ? start - reach : INT64_MAX}),
                                    axes, op.Integers({strides[a]})}));
    }
    x = op.Concat(std::move(taps), 3);
  }
  op.Yield(x);
}

constexpr Rule kRules[] = {
    {"ResizeNearestNeighbor RESIZE_NEAREST_NEIGHBOR", ResizeNearest},
    {"ResizeBilinear", ResizeBilinear},
    {"RESIZE_BILINEAR", LiteResizeBilinear},
    {"ResizeBicubic", ResizeBicubic},
    {"CropAndResize", CropAndResize},
    {"ExtractImagePatches", ExtractImagePatches},
};

}  // namespace

std::span<const Rule> ResamplingRules() { return kRules; }

}  // namespace strida::tf
