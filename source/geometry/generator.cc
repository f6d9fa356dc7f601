// Shapes, and tensors that are made from numbers.

#include <algorithm>
#include <cmath>

#include "geometry/checks.h"
#include "geometry/maps.h"
#include "geometry/registry.h"
#include "geometry/tables.h"
#include "geometry/views.h"

namespace strida {
namespace {

Status LowerShape(Context& context) {
  const Value x = context.input(0);
  const auto bound = [&](std::string_view name, int fallback) {
    const int64_t axis = context.Int(name, fallback);
    return static_cast<int>(std::clamp<int64_t>(axis < 0 ? axis + x.rank() : axis, 0, x.rank()));
  };
  const int start = bound("start", 0);
  const Shape sizes = SubShape(x.shape(), start, std::max(start, bound("end", x.rank())));
  return context.SetOutput(context.program().AddIntegers(DType::kInt64, {sizes.size()}, sizes));
}

Status LowerSize(Context& context) {
  return context.SetOutput(Integer(context.program(), ElementCount(context.input(0).shape())));
}

Status LowerConstantOfShape(Context& context) {
  STRIDA_ASSIGN(const Shape shape, ReadList(context, 0, "shape"));
  STRIDA_TRY(CheckShape(shape));
  const Tensor* value = context.TensorAttribute("value");
  if (value == nullptr) return context.SetOutput(Fill(context.program(), DType::kFloat32, shape));
  STRIDA_TRY(CheckCount(value->count(), 1, "value"));
  return context.SetOutput(Fill(context.program(), value->type, shape, Load(value->type, value->data())));
}

Result<Extent> IntegerRangeLength(Extent start, Extent limit, Extent delta) {
  if (delta == 0) return InvalidArgument("'delta' is 0");
  const Extent distance = limit - start;
  if (distance >= INT64_MAX || distance <= INT64_MIN) {
    return Unsupported("the distance from {} to {} does not fit in int64", start, limit);
  }
  return Max(CeilDiv(distance, delta), 0);
}

Result<Extent> RealRangeLength(double start, double limit, double delta) {
  if (delta == 0) return InvalidArgument("'delta' is 0");
  const double length = std::ceil((limit - start) / delta);
  if (std::isnan(length) || length > kMaxElements) {
    return InvalidArgument("a range from {} to {} by {} has no length that a tensor can have", start, limit, delta);
  }
  return static_cast<int64_t>(std::max(length, 0.0));
}

// y[i] = start + i * delta.
Status SetRange(Context& context, Extent length) {
  STRIDA_ASSIGN(const Value positions, Iota(context.program(), length));
  const auto formula = [](Term i, Term start, Term delta) {
    return Cast(Widen(start) + Cast(i, Widened(start.type())) * Widen(delta), start.type());
  };
  return context.SetOutput(Apply(formula, positions, Reshape(context.input(0), {}), Reshape(context.input(2), {})));
}

Status LowerRange(Context& context) {
  constexpr int kMaxLiteral = 64;
  const Value first = context.input(0);
  STRIDA_TRY(CheckType(first, Types::kNumber));
  STRIDA_TRY(CheckSameType({first, context.input(1), context.input(2)}));
  STRIDA_TRY(CheckSingle(first, "start"));
  STRIDA_TRY(CheckSingle(context.input(1), "limit"));
  STRIDA_TRY(CheckSingle(context.input(2), "delta"));

  if (IsFloat(first.type())) {
    STRIDA_ASSIGN(const auto start, context.ReadReals(first));
    STRIDA_ASSIGN(const auto limit, context.ReadReals(context.input(1)));
    STRIDA_ASSIGN(const auto delta, context.ReadReals(context.input(2)));
    STRIDA_ASSIGN(const Extent length, RealRangeLength(start[0], limit[0], delta[0]));
    return SetRange(context, length);
  }
  STRIDA_ASSIGN(const Shape start, ReadList(context, 0, "start"));
  STRIDA_ASSIGN(const Shape limit, ReadList(context, 1, "limit"));
  STRIDA_ASSIGN(const Shape delta, ReadList(context, 2, "delta"));
  STRIDA_ASSIGN(const Extent length, IntegerRangeLength(start[0], limit[0], delta[0]));
  if (length.varies() || length > kMaxLiteral) return SetRange(context, length);

  Shape elements;
  for (int i = 0; i < length; ++i) elements.push_back(start[0] + delta[0] * i);
  return context.SetOutput(context.program().AddIntegers(first.type(), {elements.size()}, elements));
}

Status LowerTrilu(Context& context) {
  Program& program = context.program();
  const Value x = context.input(0);
  const Value k = context.input(1) ? context.input(1) : Constant(program, DType::kInt64, {});
  STRIDA_TRY(CheckMinRank(x, 2));
  STRIDA_TRY(CheckType(k, Types::kIndex));
  STRIDA_TRY(CheckSingle(k, "k"));
  if (IsEmpty(x.shape())) return context.SetOutput(x);

  STRIDA_ASSIGN(const Value rows, Iota(program, x.dim(-2)));
  STRIDA_ASSIGN(const Value columns, Iota(program, x.dim(-1)));
  const bool upper = context.Int("upper", 1) != 0;
  const auto formula = [upper](Term element, Term row, Term column, Term diagonal) {
    diagonal = Cast(diagonal, DType::kInt64);
    return Where(upper ? diagonal <= column - row : column - row <= diagonal, element, 0);
  };
  return context.SetOutput(Apply(formula, x, Unsqueeze(rows, 1), columns, Reshape(k, {})));
}

Status LowerEyeLike(Context& context) {
  Program& program = context.program();
  const Value x = context.input(0);
  STRIDA_TRY(CheckRank(x, 2, "input"));
  STRIDA_ASSIGN(const DType type, TypeAttribute(context, "dtype", x.type()));
  STRIDA_ASSIGN(const Value rows, Iota(program, x.dim(0)));
  STRIDA_ASSIGN(const Value columns, Iota(program, x.dim(1)));
  const auto formula = [type](Term row, Term column, Term k) { return Cast(Equal(column - row, k), type); };
  return context.SetOutput(Apply(formula, Unsqueeze(rows, 1), columns, Integer(program, context.Int("k", 0))));
}

Status LowerOneHot(Context& context) {
  const Value indices = context.input(0);
  const Value values = context.input(2);
  STRIDA_TRY(CheckType(indices, Types::kNumber));
  STRIDA_TRY(CheckSingle(context.input(1), "depth"));
  STRIDA_TRY(CheckHasShape(values, {2}, "values"));
  STRIDA_ASSIGN(const int axis, NormalizeAxis(context.Int("axis", -1), indices.rank() + 1));
  STRIDA_ASSIGN(const auto given, context.ReadReals(context.input(1)));
  const int64_t depth = Scalar::Of(DType::kInt64, given[0]).bits;
  if (depth < 0) return InvalidArgument("'depth' is {}, but must not be negative", depth);

  STRIDA_ASSIGN(const Value classes, Iota(context.program(), depth));
  const double wrap = context.Int("from_end", 1) != 0 ? static_cast<double>(depth) : 0;
  const Value chosen = Apply([wrap](Term i) { return Where(i < 0, i + wrap, i); }, Cast(indices, DType::kInt64));
  const auto formula = [](Term index, Term position, Term off, Term on) {
    return Where(Equal(index, position), on, off);
  };
  return context.SetOutput(Apply(formula, Unsqueeze(chosen, axis), AtAxis(classes, axis, indices.rank() + 1),
                                 Select(values, 0, 0), Select(values, 0, 1)));
}

constexpr GeometryComputer kComputers[] = {
    {.op = Op::Shape, .lower = LowerShape},
    {.op = Op::Size, .lower = LowerSize},
    {.op = Op::ConstantOfShape, .lower = LowerConstantOfShape},
    {.op = Op::Range, .lower = LowerRange, .min_inputs = 3, .max_inputs = 3},
    {.op = Op::EyeLike, .lower = LowerEyeLike},
    {.op = Op::OneHot, .lower = LowerOneHot, .min_inputs = 3, .max_inputs = 3},
    {.op = Op::Trilu, .lower = LowerTrilu, .max_inputs = 2},
};

}  // namespace

std::span<const GeometryComputer> GeneratorComputers() { return Kept<kComputers>(); }

}  // namespace strida
