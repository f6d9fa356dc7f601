#include "geometry/products.h"

#include "core/kept.h"
#include "geometry/codes.h"
#include "geometry/maps.h"
#include "geometry/views.h"
#include "graph/narrow_groups.h"
#include "program/axis_view.h"
#include "region/compose.h"

namespace strida {
namespace {

constexpr bool kKeepsCoded = KeepsKernel("coded");
constexpr bool kKeepsIntegers = KeepsKernel("integer");
constexpr int kMaxViews = 16;

bool IsByte(DType type) { return type == DType::kUint8 || type == DType::kInt8; }

// The float16 value that this one only widens, or null.
Value NarrowSource(Value x) {
  const MapProgram* program = x.type() == DType::kFloat32 ? ProgramOf(x) : nullptr;
  if (program == nullptr || program->size() != 2 || program->code[1].op != MapOp::kCast) return {};
  const std::vector<Value>& inputs = ProducerOf(x)->inputs;
  return inputs.size() == 1 && inputs[0].type() == DType::kFloat16 ? inputs[0] : Value();
}

std::optional<Encoding> ViewEncoding(Encoding encoding, const View& view, Value decoded) {
  const std::optional<AxisView> axes = AxisView::Of(view, decoded);
  if (!axes) return std::nullopt;
  if (encoding.nibbles || encoding.block != 0) encoding.axis = axes->FindWhole(encoding.axis);
  if (encoding.axis < 0) return std::nullopt;
  for (Value* part : {&encoding.codes, &encoding.scale, &encoding.zero}) {
    if (*part) *part = axes->Apply(*part);
  }
  return encoding;
}

// The axes of a product's weights and of its result.
struct Roles {
  Roles(const Primitive& product, int rank)
      : convolution(std::get_if<Convolution>(&product)),
        depth(convolution != nullptr ? 1 : rank - 2),
        column(convolution != nullptr ? 0 : rank - 1),
        result_column(convolution != nullptr ? 1 : rank - 1) {}

  // Whether each column has one scale and one zero: its own, or that of all.
  bool IsOnePerColumn(const Encoding& weights) const {
    const bool shares_blocks = weights.block != 0 && weights.axis == column;
    return std::ranges::all_of(std::array{weights.scale, weights.zero}, [&](Value parameter) {
      return !parameter || ElementCount(parameter.shape()) == (shares_blocks ? 1 : parameter.dim(column));
    });
  }
  bool HasOneMatrix(Value weights) const {
    return convolution != nullptr || ElementCount(weights.shape()) == weights.dim(depth) * weights.dim(column);
  }
  bool HasWideGroups(Value weights) const {
    return convolution == nullptr || !HasNarrowGroups(weights.dim(0), convolution->groups);
  }
  bool IsDepthwise(Value weights) const {
    return convolution != nullptr && weights.dim(0) == convolution->groups && weights.dim(1) == 1;
  }

  const Convolution* convolution;
  int depth;
  int column;
  int result_column;
};

Primitive WithCoding(Primitive product, Coding coding) {
  auto* convolution = std::get_if<Convolution>(&product);
  (convolution != nullptr ? convolution->coding : std::get<MatMul>(product).coding) = coding;
  return product;
}

Value ZeroOf(const Encoding& encoding) {
  if (encoding.zero) return encoding.zero;
  return WithRank(Constant(encoding.codes.program(), encoding.codes.type(), {}), encoding.codes.rank());
}

bool CanSumIntegers(const Encoding& weights, const Roles& roles) {
  return kKeepsIntegers && weights.codes.program().integer_products() && IsByte(weights.codes.type()) &&
         !weights.nibbles && roles.IsOnePerColumn(weights);
}

Value SumIntegers(const Primitive& product, Value codes, Value zero, const Encoding& weights, const Shape& shape) {
  const Roles roles(product, shape.size());
  const Value zeros = Broadcast(ZeroOf(weights), WithSize(weights.codes.shape(), roles.depth, 1));
  return codes.program().Add(WithCoding(product, Coding::kIntegers),
                             {codes, weights.codes, Reshape(zero, Shape(shape.size(), 1)), zeros}, DType::kInt32,
                             shape);
}

// Null unless both factors are differences of bytes, as Centred gives them.
Value MultiplyDifferences(const Primitive& product, Value x, const Encoding& weights, const Shape& shape) {
  const Encoding* found = x.program().EncodingOf(x);
  if (found == nullptr || ElementCount(found->zero.shape()) != 1) return {};
  const Encoding input = *found;
  return SumIntegers(product, ToUnsigned(input.codes), ToUnsigned(input.zero), weights, shape);
}

// Null unless x lies on a grid.
Value MultiplyDecoded(const Primitive& product, Value x, const Encoding& weights, const Shape& shape) {
  const Roles roles(product, shape.size());
  // Longer sums could leave the range of int32.
  constexpr int64_t kMaxDepth = INT32_MAX / (255 * 255);
  const std::optional<Grid> grid = GridOf(x);
  if (!grid || ElementCount(weights.codes.shape()) > weights.codes.dim(roles.column) * kMaxDepth) return {};
  const Value zero = Constant(x.program(), DType::kUint8, {grid->zero});
  const Value sums = SumIntegers(product, Quantize(x, *grid), zero, weights, shape);
  const Value scale = Apply([&](Term step) { return Cast(step, DType::kFloat32) * grid->scale; }, weights.scale);
  const Shape per_column = WithSize(Shape(shape.size(), 1), roles.result_column, scale.dim(roles.column));
  return Decode({.codes = sums, .scale = Reshape(scale, per_column)}, shape);
}

// Null unless kernels can read weights of this form.
Value MultiplyByCodes(const Primitive& product, Value x, const Encoding& weights, const Shape& shape) {
  Program& program = x.program();
  if (!weights.scale) return program.Add(WithCoding(product, Coding::kHalves), {x, weights.codes}, x.type(), shape);
  const Roles roles(product, shape.size());
  const int64_t depth = weights.codes.dim(roles.depth).Pin() * (weights.nibbles ? 2 : 1);
  const bool per_column = roles.IsOnePerColumn(weights);
  const int64_t block = per_column ? depth : weights.block;
  const bool has_blocks = weights.axis == roles.depth && block > 0 && block % 8 == 0 && depth % block == 0;
  const bool plain_scale = weights.scale.type() == DType::kFloat32 || weights.scale.type() == DType::kFloat16;
  if (!IsByte(weights.codes.type()) || !plain_scale || !(has_blocks || (per_column && !weights.nibbles))) return {};
  const Shape blocks = WithSize(weights.codes.shape(), roles.depth, depth / block);
  return program.Add(WithCoding(product, weights.nibbles ? Coding::kNibbles : Coding::kBytes),
                     {x, weights.codes, Broadcast(weights.scale, blocks), Broadcast(ZeroOf(weights), blocks)}, x.type(),
                     shape);
}

// Null if the product must be plain.
Value AddCodedProduct(const Primitive& product, Value x, Value weights, const Shape& shape) {
  const Roles roles(product, shape.size());
  if (x->fixed || !weights->fixed || IsEmpty(shape) || !roles.HasOneMatrix(weights)) return {};
  const std::optional<Encoding> encoding = FindEncoding(weights);
  if (!encoding) return {};
  if (x.type() == DType::kInt32) {
    return CanSumIntegers(*encoding, roles) ? MultiplyDifferences(product, x, *encoding, shape) : Value();
  }
  if (x.type() != DType::kFloat32) return {};
  if (CanSumIntegers(*encoding, roles) && (roles.HasWideGroups(weights) || roles.IsDepthwise(weights))) {
    if (const Value y = MultiplyDecoded(product, x, *encoding, shape)) return y;
  }
  return kKeepsCoded && roles.HasWideGroups(weights) ? MultiplyByCodes(product, x, *encoding, shape) : Value();
}

}  // namespace

std::optional<Encoding> FindEncoding(Value weights, DType* decoded) {
  Program& program = weights.program();
  std::optional<Encoding> halves;
  View view = weights.view();
  Value source = weights;
  for (int views = 0; source->fixed && views < kMaxViews; ++views) {
    if (const Encoding* encoding = program.EncodingOf(source)) {
      if (decoded != nullptr) *decoded = source.type();
      return ViewEncoding(*encoding, view, source);
    }
    if (const Value narrow = NarrowSource(source)) {
      source = narrow;
      halves = {.codes = ViewOf(source, view)};
      continue;
    }
    if (source->regions.size() != 1) break;
    const std::optional<Region> inner = Through(view, std::array{Simplify(source->regions[0])});
    if (!inner) break;
    view = inner->from;
    source = program.value(inner->source);
  }
  return halves;
}

Value AddProduct(Primitive product, Value x, Value weights, const Shape& shape) {
  if constexpr (kKeepsCoded || kKeepsIntegers) {
    if (const Value y = AddCodedProduct(product, x, weights, shape)) return y;
  }
  return x.program().Add(std::move(product), {x, weights}, x.type(), shape);
}

Value Centred::Difference() const {
  const auto formula = [](Term code, Term origin) { return Cast(code, DType::kInt32) - Cast(origin, DType::kInt32); };
  const Value difference = Apply(formula, codes, zero);
  if (IsByte(codes.type()) && !IsEmpty(codes.shape()) && Identical(difference.shape(), codes.shape())) {
    codes.program().SetEncoding(difference, {.codes = codes, .zero = WithRank(zero, codes.rank())});
  }
  return difference;
}

bool IsIntegerProduct(Value y) {
  while (y->regions.size() == 1) y = y.program().value(y->regions[0].source);
  return ProducerOf(y) != nullptr && CodingOf(ProducerOf(y)->primitive) == Coding::kIntegers;
}

}  // namespace strida
