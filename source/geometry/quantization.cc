// Quantising and dequantising, and the products of quantised tensors, which are summed exactly in int32.

#include <algorithm>

#include "geometry/checks.h"
#include "geometry/codes.h"
#include "geometry/convolution.h"
#include "geometry/maps.h"
#include "geometry/matmul.h"
#include "geometry/products.h"
#include "geometry/reduction.h"
#include "geometry/registry.h"
#include "geometry/rounding.h"
#include "geometry/views.h"

namespace strida {
namespace {

Status CheckQuantized(Value x, int max_bits) {
  if (IsInteger(x.type()) && BitsOf(x.type()) <= max_bits) return {};
  return InvalidArgument("expected integers of at most {} bits, but got {}", max_bits, x);
}

bool IsQuantizedFloat(DType type) { return IsFloat(type) && BitsOf(type) <= 8; }

// The zero point that an input gives, or else 0.
Value ZeroPoint(Context& context, int input, DType type) {
  return context.input(input) ? context.input(input) : Constant(context.program(), type, {});
}

// Lines a scale or a zero point up with a shape. It has one number for all of that, for each index of `axis`, or for
// each block of such indices.
Result<Value> LineUp(Value parameter, std::string_view what, const Shape& shape, int64_t axis, int64_t block = 0) {
  if (parameter.rank() <= 1 && ElementCount(parameter.shape()) == 1) return Reshape(parameter, Shape(shape.size(), 1));
  STRIDA_ASSIGN(const int along, NormalizeAxis(axis, shape.size()));
  if (block < 0) return InvalidArgument("'block_size' is {}, but must not be negative", block);
  if (block == 0) {
    STRIDA_TRY(CheckHasShape(parameter, {shape[along]}, what));
    return AtAxis(parameter, along, shape.size());
  }
  STRIDA_TRY(CheckHasShape(parameter, WithSize(shape, along, CeilDiv(shape[along], block)), what));
  return parameter;
}

// All but the codes, of numbers that have this shape.
Result<Encoding> ReadEncoding(Context& context, const Shape& shape, DType quantized) {
  const int64_t axis = context.Int("axis", 1);
  const int64_t block = context.Int("block_size", 0);
  Encoding encoding;
  STRIDA_ASSIGN(encoding.scale, LineUp(context.input(1), "scale", shape, axis, block));
  STRIDA_ASSIGN(encoding.zero, LineUp(ZeroPoint(context, 2, quantized), "zero_point", shape, axis, block));
  if (encoding.zero.type() != quantized) {
    return InvalidArgument("the zero point must be {}, but is {}", quantized, context.input(2));
  }
  if (block > 0 && (ElementCount(encoding.scale.shape()) != 1 || ElementCount(encoding.zero.shape()) != 1)) {
    STRIDA_ASSIGN(encoding.axis, NormalizeAxis(axis, shape.size()));
    encoding.block = std::min(block, shape[encoding.axis].Pin());
  }
  return encoding;
}

Status LowerQuantize(Context& context) {
  const Value x = context.input(0);
  const DType of_scale = context.input(1).type();
  STRIDA_TRY(CheckType(x, Types::kNumber));
  STRIDA_ASSIGN(const DType type, TypeAttribute(context, "output_dtype", ZeroPoint(context, 2, DType::kUint8).type()));
  const bool computable = IsFloat(of_scale) && !IsQuantizedFloat(of_scale);
  STRIDA_ASSIGN(const DType precision, TypeAttribute(context, "precision", computable ? of_scale : DType::kFloat32));
  if (!IsFloat(precision)) return Unsupported("precision must be a floating-point type, but is {}", precision);
  STRIDA_ASSIGN(Encoding encoding, ReadEncoding(context, x.shape(), type));
  if (context.program().integer_products() && x.type() == DType::kFloat32 && precision == x.type()) {
    if (const std::optional<Grid> grid = GridOf(encoding.scale, encoding.zero, type)) {
      return context.SetOutput(type == DType::kInt8 ? ToSigned(Quantize(x, *grid)) : Quantize(x, *grid));
    }
  }
  for (Value* parameter : {&encoding.scale, &encoding.zero}) *parameter = Spread(*parameter, encoding, x.shape());
  const Value steps = Apply(MapOp::kDiv, Cast(x, precision), Cast(encoding.scale, precision));
  if (IsQuantizedFloat(type)) {
    const Value shifted = context.input(2) ? Apply(MapOp::kAdd, AsFloat32(steps), AsFloat32(encoding.zero)) : steps;
    STRIDA_ASSIGN(const Value y, CastByAttributes(context, shifted, type));
    return context.SetOutput(y);
  }
  STRIDA_TRY(CheckQuantized(encoding.zero, 16));
  return context.SetOutput(Saturate(steps, encoding.zero));
}

Status LowerDequantize(Context& context) {
  const Value x = context.input(0);
  if (!IsQuantizedFloat(x.type())) STRIDA_TRY(CheckQuantized(x, 32));
  STRIDA_TRY(CheckType(context.input(1), Types::kFloat));
  const DType of_scale = context.input(1).type();
  STRIDA_ASSIGN(const DType type,
                TypeAttribute(context, "output_dtype", IsQuantizedFloat(of_scale) ? DType::kFloat32 : of_scale));
  Shape shape = x.shape();
  const bool nibbles = context.Int("nibbles", 0) != 0;
  int axis = 0;
  if (nibbles) {
    if (x.type() != DType::kUint8) return InvalidArgument("pairs of codes must be uint8, but are {}", x);
    STRIDA_ASSIGN(axis, NormalizeAxis(context.Int("axis", 1), x.rank()));
    shape[axis] = shape[axis] * 2;
    STRIDA_TRY(CheckShape(x.shape().size() < kMaxRank ? shape : Joined(shape, {1})));
  }
  STRIDA_ASSIGN(Encoding encoding, ReadEncoding(context, shape, x.type()));
  encoding.codes = x;
  encoding.nibbles = nibbles;
  if (nibbles) encoding.axis = axis;
  if (x.type() == DType::kInt8 && !x->fixed && context.program().integer_products()) {
    encoding.codes = ToUnsigned(x);
    encoding.zero = ToUnsigned(encoding.zero);
  }
  return context.SetOutput(Decode(encoding, shape, type));
}

// The 255 steps of a uint8 span the elements and zero.
Status LowerDynamicQuantize(Context& context) {
  STRIDA_TRY(CheckType(context.input(0), Types::kFloat));
  const Value x = AsFloat32(context.input(0));
  const auto extreme = [x](Reduce::Kind kind) { return Reshape(Fold(kind, x, AllAxes(x.rank())), {}); };
  const Value depth = Apply([](Term lowest) { return Max(-lowest, 0); }, extreme(Reduce::kMin));
  const auto step = [](Term highest, Term below) {
    const Term range = Max(highest, 0) + below;
    return Where(Equal(range, 0), 1, range / 255);
  };
  const Value scale = Apply(step, extreme(Reduce::kMax), depth);
  const Value zero_point = Saturate(Apply(MapOp::kDiv, depth, scale), Constant(context.program(), DType::kUint8, {}));
  STRIDA_TRY(context.SetOutput(scale, 1));
  STRIDA_TRY(context.SetOutput(zero_point, 2));
  return context.SetOutput(Saturate(Apply(MapOp::kDiv, x, scale), zero_point));
}

// The operands of a product have one scale and zero point, or else one for each index of these axes.
constexpr int kRows = -2;
constexpr int kColumns = -1;
constexpr int kFilters = 0;

// Each matrix of a batch may have its own too.
Result<Value> LineUpWithFactor(Value parameter, std::string_view what, Value x, int axis) {
  if (parameter.rank() <= 1 || axis == kFilters) return LineUp(parameter, what, x.shape(), axis);
  STRIDA_TRY(CheckMinRank(x, 2));
  STRIDA_TRY(CheckBroadcastsTo(parameter, WithSize(x.shape(), x.rank() + (axis == kRows ? kColumns : kRows), 1), what));
  return parameter;
}

// An input less its zero point, as int32.
Result<Value> Centre(Context& context, int input, int zero_input, int axis) {
  const Value x = context.input(input);
  STRIDA_TRY(CheckQuantized(x, 8));
  STRIDA_TRY(CheckSameType({x, context.input(zero_input)}));
  STRIDA_ASSIGN(const Value zero, LineUpWithFactor(ZeroPoint(context, zero_input, x.type()), "zero_point", x, axis));
  return Centred{x, zero}.Difference();
}

// The output's scale and zero point are inputs 6 and 7.
Status SetRequantized(Context& context, Value sums, Value first_scale, Value second_scale) {
  const Value scale = context.input(6);
  const Value zero_point = context.input(7);
  STRIDA_TRY(CheckSingle(scale, "y_scale"));
  STRIDA_TRY(CheckSingle(zero_point, "y_zero_point"));
  STRIDA_TRY(CheckQuantized(zero_point, 8));
  STRIDA_TRY(CheckBroadcastsTo(first_scale, sums.shape(), "scale"));
  STRIDA_TRY(CheckBroadcastsTo(second_scale, sums.shape(), "scale"));
  const Value factor = Apply([](Term a, Term b, Term y) { return a * b / y; }, AsFloat32(first_scale),
                             AsFloat32(second_scale), AsFloat32(Reshape(scale, {})));
  return context.SetOutput(Saturate(Apply(MapOp::kMul, AsFloat32(sums), factor), Reshape(zero_point, {})));
}

// Where there is no integer kernel, float32 has the fast ones, and holds any sum of 256 such products exactly.
Result<Value> MultiplyCentred(Value a, Value b) {
  constexpr int64_t kExactDepth = 256;
  constexpr int64_t kMaxParts = 256;
  STRIDA_ASSIGN(const Value in_integers, Multiply(a, b));  // It checks the shapes, and is dropped if nothing reads it.
  const Extent depth = a.dim(-1);
  if (IsIntegerProduct(in_integers) || depth == 0 || depth > kMaxParts * kExactDepth) return in_integers;
  const Value left = AsFloat32(a);
  const Value right = AsFloat32(b);
  Value sums;
  for (int64_t start = 0; start < depth; start += kExactDepth) {
    const Extent count = Min(depth - start, kExactDepth);
    STRIDA_ASSIGN(const Value part, Multiply(Narrow(left, a.rank() - 1, start, count),
                                             Narrow(right, std::max(b.rank() - 2, 0), start, count)));
    sums = sums ? Apply(MapOp::kAdd, sums, Cast(part, DType::kInt32)) : Cast(part, DType::kInt32);
  }
  return sums;
}

Status LowerMatMulInteger(Context& context) {
  STRIDA_ASSIGN(const Value a, Centre(context, 0, 2, kRows));
  STRIDA_ASSIGN(const Value b, Centre(context, 1, 3, kColumns));
  STRIDA_ASSIGN(const Value sums, MultiplyCentred(a, b));
  return context.SetOutput(sums);
}

Status LowerQLinearMatMul(Context& context) {
  STRIDA_ASSIGN(const Value a, Centre(context, 0, 2, kRows));
  STRIDA_ASSIGN(const Value b, Centre(context, 3, 5, kColumns));
  STRIDA_ASSIGN(const Value a_scale, LineUpWithFactor(context.input(1), "a_scale", a, kRows));
  STRIDA_ASSIGN(const Value b_scale, LineUpWithFactor(context.input(4), "b_scale", b, kColumns));
  STRIDA_ASSIGN(const Value sums, MultiplyCentred(a, b));
  // A vector's axis is missing from the result, and so must be from the other operand's scales.
  const auto beside = [](Value scale, Value other, int axis) {
    if (ElementCount(scale.shape()) == 1) return Reshape(scale, {});
    return other.rank() == 1 && scale.rank() >= 2 ? Squeeze(scale, {scale.rank() + axis}) : scale;
  };
  return SetRequantized(context, sums, beside(a_scale, b, kColumns), beside(b_scale, a, kRows));
}

Result<Value> ConvolveIntegers(Context& context, int weights_input, int weights_zero_input, Value bias) {
  STRIDA_TRY(CheckSingle(context.input(2), "x_zero_point"));
  STRIDA_ASSIGN(const Value x, Centre(context, 0, 2, kFilters));
  STRIDA_ASSIGN(const Value weights, Centre(context, weights_input, weights_zero_input, kFilters));
  return ConvolveByAttributes(context, x, weights, bias);
}

Status LowerConvInteger(Context& context) {
  STRIDA_ASSIGN(const Value sums, ConvolveIntegers(context, 1, 3, {}));
  return context.SetOutput(sums);
}

Status LowerQLinearConv(Context& context) {
  STRIDA_TRY(CheckSingle(context.input(1), "x_scale"));
  STRIDA_ASSIGN(const Value sums, ConvolveIntegers(context, 3, 5, context.input(8)));
  STRIDA_ASSIGN(const Value weights_scale, LineUp(context.input(4), "w_scale", sums.shape(), 1));
  return SetRequantized(context, sums, Reshape(context.input(1), {}), weights_scale);
}

constexpr GeometryComputer kComputers[] = {
    {.op = Op::QuantizeLinear, .lower = LowerQuantize, .min_inputs = 2, .max_inputs = 3},
    {.op = Op::DequantizeLinear, .lower = LowerDequantize, .min_inputs = 2, .max_inputs = 3},
    {.op = Op::DynamicQuantizeLinear, .lower = LowerDynamicQuantize, .max_outputs = 3},
    {.op = Op::MatMulInteger, .lower = LowerMatMulInteger, .min_inputs = 2, .max_inputs = 4},
    {.op = Op::QLinearMatMul, .lower = LowerQLinearMatMul, .min_inputs = 8, .max_inputs = 8},
    {.op = Op::ConvInteger, .lower = LowerConvInteger, .min_inputs = 2, .max_inputs = 4},
    {.op = Op::QLinearConv, .lower = LowerQLinearConv, .min_inputs = 8, .max_inputs = 9},
};

}  // namespace

std::span<const GeometryComputer> QuantizationComputers() { return Kept<kComputers>(); }

}  // namespace strida
