// The losses of classifiers, whose classes lie along axis 1.

#include "geometry/checks.h"
#include "geometry/indexing.h"
#include "geometry/maps.h"
#include "geometry/reduction.h"
#include "geometry/registry.h"
#include "geometry/views.h"

namespace strida {
namespace {

// Sets the first output to the weighted negative of each label's score, reduced as the node says.
Status SetLoss(Context& context, Value scores) {
  enum class Reduction { kMean, kSum, kNone };
  Program& program = context.program();
  STRIDA_ASSIGN(const auto reduction, Choose<Reduction>(context, "reduction", {"mean", "sum", "none"}));
  STRIDA_TRY(CheckType(context.input(1), Types::kIndex));
  STRIDA_TRY(CheckSameType({context.input(0), context.input(2)}));
  STRIDA_TRY(CheckHasShape(context.input(2), {scores.dim(1)}, "weight"));
  Shape shape = scores.shape();
  shape.Erase(1);
  STRIDA_TRY(CheckHasShape(context.input(1), shape, "target"));

  const Value labels = Cast(context.input(1), DType::kInt64);
  const Value ignored = context.Has("ignore_index")
                            ? Apply(MapOp::kEqual, labels, Integer(program, context.Int("ignore_index", 0)))
                            : Fill(program, DType::kBool, shape);
  const auto unless_ignored = [&](Value x) {
    return Apply([](Term skip, Term term) { return Where(skip, 0, term); }, ignored, x);
  };
  // A negative label must be out of range, and not count from the end.
  const Value classes = Apply([](Term label, Term count) { return Where(label < 0, label - count, label); },
                              unless_ignored(labels), Integer(program, scores.dim(1)));
  STRIDA_ASSIGN(const Value picked, GatherElements(scores, 1, Unsqueeze(classes, 1)));
  STRIDA_ASSIGN(const Value weights, context.input(2) ? GatherAlong(context, Widen(context.input(2)), 0, classes)
                                                      : Constant(program, scores.type(), Scalar::Real(1)));
  Value loss = unless_ignored(Apply([](Term score, Term by) { return -score * by; }, Squeeze(picked, {1}), weights));

  const auto total = [](Value x) { return Reshape(Fold(Reduce::kSum, x, AllAxes(x.rank())), {}); };
  if (reduction != Reduction::kNone) loss = total(loss);
  if (reduction == Reduction::kMean) loss = Apply(MapOp::kDiv, loss, total(unless_ignored(weights)));
  return context.SetOutput(Cast(loss, context.input(0).type()));
}

Status LowerLoss(Context& context) {
  Value scores = Widen(context.input(0));
  STRIDA_TRY(CheckType(scores, Types::kFloat));
  STRIDA_TRY(CheckMinRank(scores, 2));
  if (context.op() == Op::SoftmaxCrossEntropyLoss) {
    scores = context.program().Add(Softmax{.axis = 1, .log = true}, {scores}, scores.type(), scores.shape());
    STRIDA_TRY(context.SetOutput(Cast(scores, context.input(0).type()), 1));
  }
  return SetLoss(context, scores);
}

constexpr GeometryComputer kComputers[] = {
    {.op = Op::NegativeLogLikelihoodLoss, .lower = LowerLoss, .min_inputs = 2, .max_inputs = 3},
    {.op = Op::SoftmaxCrossEntropyLoss, .lower = LowerLoss, .min_inputs = 2, .max_inputs = 3, .max_outputs = 2},
};

}  // namespace

std::span<const GeometryComputer> LossComputers() { return Kept<kComputers>(); }

}  // namespace strida
