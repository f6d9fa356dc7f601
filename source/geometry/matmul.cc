// Matrix products.

#include "geometry/matmul.h"

#include <algorithm>

#include "geometry/checks.h"
#include "geometry/maps.h"
#include "geometry/products.h"
#include "geometry/registry.h"
#include "geometry/views.h"

namespace strida {
namespace {

Status LowerMatMul(Context& context) {
  STRIDA_ASSIGN(const Value y, Multiply(context.input(0), context.input(1)));
  return context.SetOutput(Cast(y, context.input(0).type()));
}

Value SwapLastAxes(Value x) { return x.rank() >= 2 ? SwapAxes(x, x.rank() - 2, x.rank() - 1) : x; }

Value Scale(Value x, DType type, float factor) {
  return Apply([=](Term term) { return factor == 1 ? Cast(term, type) : Cast(term, type) * factor; }, x);
}

// y = alpha * a b + beta * c.
Status LowerGemm(Context& context) {
  const Value a = context.input(0);
  const Value b = context.input(1);
  const Value c = context.input(2);
  if (b.rank() != 2) return InvalidArgument("'B' must be a matrix, but is {}", b);
  STRIDA_ASSIGN(Value y, Multiply(context.Int("transA", 0) != 0 ? SwapLastAxes(a) : a,
                                  context.Int("transB", 0) != 0 ? SwapLastAxes(b) : b));
  STRIDA_TRY(CheckSameType({a, c}));
  STRIDA_TRY(CheckBroadcastsTo(c, y.shape(), "C"));

  const float alpha = context.Float("alpha", 1);
  const float beta = c ? context.Float("beta", 1) : 0;
  const bool scales_integers = !IsFloat(y.type()) && (alpha != 1 || (beta != 0 && beta != 1));
  const DType type = scales_integers ? DType::kFloat64 : y.type();
  y = Scale(y, type, alpha);
  if (beta != 0) y = Apply(MapOp::kAdd, y, Scale(c, type, beta));
  return context.SetOutput(Cast(y, a.type()));
}

constexpr GeometryComputer kComputers[] = {
    {.op = Op::MatMul, .lower = LowerMatMul, .min_inputs = 2, .max_inputs = 2},
    {.op = Op::Gemm, .lower = LowerGemm, .min_inputs = 2, .max_inputs = 3},
};

}  // namespace

Result<Value> Multiply(Value a, Value b) {
  STRIDA_TRY(CheckType(a, Types::kNumber));
  STRIDA_TRY(CheckSameType({a, b}));
  STRIDA_TRY(CheckMinRank(a, 1));
  STRIDA_TRY(CheckMinRank(b, 1));
  const int rank = std::max({a.rank(), b.rank(), 2});
  const Value left = WithRank(Widen(a), rank);
  const Value right = WithRank(b.rank() == 1 ? Unsqueeze(Widen(b), 1) : Widen(b), rank);
  if (left.dim(-1) != right.dim(-2)) {
    return InvalidArgument("the inner sizes of {} and {} differ ({} and {})", a, b, left.dim(-1), right.dim(-2));
  }
  const Result<Shape> batch =
      BroadcastShapes(SubShape(left.shape(), 0, rank - 2), SubShape(right.shape(), 0, rank - 2));
  if (!batch.ok()) return batch.status().In(Format("the batch axes of {} and {}", a, b));
  const Shape shape = Joined(*batch, {left.dim(-2), right.dim(-1)});
  STRIDA_TRY(CheckShape(shape));

  Program& program = a.program();
  const Value y = left.dim(-1) > 0 ? AddProduct(MatMul{}, left, right, shape) : Fill(program, left.type(), shape);
  Axes of_vectors;
  if (a.rank() == 1) of_vectors.push_back(rank - 2);
  if (b.rank() == 1) of_vectors.push_back(rank - 1);
  return Squeeze(y, of_vectors);
}

std::span<const GeometryComputer> MatMulComputers() { return Kept<kComputers>(); }

}  // namespace strida
