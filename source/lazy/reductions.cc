#include <algorithm>

#include "lazy/operators.h"
#include "region/view.h"
#include "schema/op_generated.h"

namespace strida::lazy {
namespace {

struct Rule {
  enum Kind {
    kTotal,    // Integers become int64.
    kReal,     // It takes only floats.
    kToFloat,  // Integers become float32.
    kExtreme,  // It needs an element.
    kSearch,   // So does this, along one axis.
    kLogic,
  };
  std::string_view name;
  Op op;
  Kind kind;
};

// In the order of strida_reduce_op.
constexpr int kFirstRule = 1001;
constexpr Rule kRules[] = {
    {"sum", Op::ReduceSum, Rule::kTotal},
    {"mean", Op::ReduceMean, Rule::kReal},
    {"prod", Op::ReduceProd, Rule::kTotal},
    {"amax", Op::ReduceMax, Rule::kExtreme},
    {"amin", Op::ReduceMin, Rule::kExtreme},
    {"argmax", Op::ArgMax, Rule::kSearch},
    {"argmin", Op::ArgMin, Rule::kSearch},
    {"any", Op::ReduceMax, Rule::kLogic},
    {"all", Op::ReduceMin, Rule::kLogic},
    {"norm", Op::ReduceL2, Rule::kReal},
    {"logsumexp", Op::ReduceLogSumExp, Rule::kToFloat},
};

Result<Axes> FoldedAxes(const Tensor& x, Integers axes) {
  STRIDA_ASSIGN(Axes named, ToAxes(axes, x.rank()));
  return named.empty() || x.rank() == 0 ? AllAxes(x.rank()) : named;
}

Dims FoldedShape(const Dims& shape, const Axes& axes, bool keep_axes) {
  Dims result;
  for (int a = 0; a < shape.size(); ++a) {
    const bool folded = std::count(axes.begin(), axes.end(), a) > 0;
    if (!folded || keep_axes) result.push_back(folded ? 1 : shape[a]);
  }
  return result;
}

int64_t FoldedCount(const Dims& shape, const Axes& axes) {
  int64_t count = 1;
  for (const int axis : axes) count *= shape[axis];
  return count;
}

Status CheckFloat(const Tensor& x) {
  return IsFloat(x.type()) ? Status() : InvalidArgument("it takes floats, not {}; convert the tensor with `to`", x);
}

Expr Search(Op op, Expr x, const Axes& axes) {
  if (x.type() == DType::kBool) x = Cast(std::move(x), DType::kUint8);
  if (axes.size() != 1) x = Reshape(x, {x.layout.count()});
  const int axis = axes.size() == 1 ? axes[0] : 0;
  const Dims shape = FoldedShape(x.shape(), {axis}, true);
  return Record(op, {std::move(x)}, DType::kInt64, shape, {.attributes = {Int("axis", axis)}});
}

Result<Tensor> Reduce(const Rule& rule, const Tensor& x, Integers named, bool keep_axes) {
  STRIDA_ASSIGN(const Axes axes, FoldedAxes(x, named));
  if (rule.kind == Rule::kReal) STRIDA_TRY(CheckFloat(x));
  if (rule.kind == Rule::kSearch && named.size() > 1)
    return InvalidArgument("it takes one axis, not [{}]", Join(named));
  if ((rule.kind == Rule::kExtreme || rule.kind == Rule::kSearch) && FoldedCount(x.shape(), axes) == 0) {
    return InvalidArgument("{} has no element to choose along the axes {}", x, axes);
  }
  STRIDA_ASSIGN(Expr value, x.Read());
  if (rule.kind == Rule::kTotal && !IsFloat(x.type())) value = Cast(std::move(value), DType::kInt64);
  if (rule.kind == Rule::kToFloat && !IsFloat(x.type())) value = Cast(std::move(value), DType::kFloat32);
  if (rule.kind == Rule::kLogic) value = Cast(std::move(value), DType::kBool);
  value = (rule.kind == Rule::kSearch ? Search : Fold)(rule.op, std::move(value), axes);
  if (rule.kind == Rule::kLogic && x.type() == DType::kUint8) value = Cast(std::move(value), DType::kUint8);
  return NewTensor(Reshape(std::move(value), FoldedShape(x.shape(), axes, keep_axes)));
}

}  // namespace

Expr Fold(Op op, Expr x, const Axes& axes) {
  const DType type = x.type();
  const Dims shape = FoldedShape(x.shape(), axes, true);
  return Record(op, {std::move(x)}, type, shape, {.integers = Dims(axes.begin(), axes.end())});
}

Result<Tensor> Reduction(int op, const Tensor& x, Integers axes, bool keep_axes) {
  if (op < kFirstRule || op - kFirstRule >= std::ssize(kRules))
    return InvalidArgument("no reduction has the number {}", op);
  const Rule& rule = kRules[op - kFirstRule];
  Result<Tensor> result = Reduce(rule, x, axes, keep_axes);
  return result.ok() ? result : result.status().In(rule.name);
}

Result<Tensor> Variance(const Tensor& x, Integers axes, double correction, bool keep_axes) {
  STRIDA_ASSIGN(const Axes folded, FoldedAxes(x, axes));
  STRIDA_TRY(CheckFloat(x));
  STRIDA_ASSIGN(Expr value, x.Read());
  if (x.type() == DType::kFloat16) value = Cast(std::move(value), DType::kFloat32);
  value = Apply(Op::Sub, {value, Fold(Op::ReduceMean, value, folded)});
  value = Fold(Op::ReduceSumSquare, std::move(value), folded);
  const double freedom = std::max(static_cast<double>(FoldedCount(x.shape(), folded)) - correction, 0.0);
  value = Cast(Apply(Op::Div, {value, Like(value, freedom)}), x.type());
  return NewTensor(Reshape(std::move(value), FoldedShape(x.shape(), folded, keep_axes)));
}

}  // namespace strida::lazy
