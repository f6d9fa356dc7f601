// Attention, as two products and a softmax, which the planner joins again for a backend that has the primitive.

#include <cmath>
#include <limits>

#include "geometry/checks.h"
#include "geometry/heads.h"
#include "geometry/maps.h"
#include "geometry/matmul.h"
#include "geometry/reduction.h"
#include "geometry/registry.h"
#include "geometry/tables.h"
#include "geometry/views.h"

namespace strida {
namespace {

enum Input { kQueries, kKeys, kValues, kMask, kPastKeys, kPastValues, kKeyCounts };

constexpr double kMasked = -std::numeric_limits<double>::infinity();

// The keys or the values, behind those of the past.
Result<Value> WithPast(Context& context, Input input, Input past) {
  STRIDA_ASSIGN(const Value x, SplitHeads(context, input, "kv_num_heads"));
  return context.input(past) ? Concat(std::array{context.input(past), x}, 2) : x;
}

Status CheckOperands(Context& context, Value q, Value k, Value v) {
  if (!context.input(kPastKeys) != !context.input(kPastValues)) {
    return InvalidArgument("past_key and past_value must be given together");
  }
  if (context.input(kKeyCounts) && context.input(kPastKeys)) {
    return InvalidArgument("nonpad_kv_seqlen cannot be given with past_key");
  }
  STRIDA_TRY(CheckSameType({q, k}));
  STRIDA_TRY(CheckHasShape(k, {q.dim(0), k.dim(1), k.dim(2), q.dim(3)}, "K"));
  STRIDA_TRY(CheckHasShape(v, WithSize(k.shape(), 3, v.dim(3)), "V"));
  if (k.dim(1) > 0 && q.dim(1) % k.dim(1) == 0) return {};
  return InvalidArgument("{} heads of queries cannot be shared among {} heads of keys", q.dim(1), k.dim(1));
}

// What is added to the scores. It is only as large as the axes that it depends on.
struct Bias {
  Value value;                 // Of rank 4. Absent if it would be zero.
  bool may_mask_rows = false;  // Whether a query may be left with no key.

  void Allow(Value allowed, DType type) {
    const Value open = value ? value : Constant(allowed.program(), type, {});
    value = WithRank(Apply([](Term is, Term bias) { return Where(is, bias, kMasked); }, allowed, open), 4);
  }
};

Result<Bias> ReadMask(Context& context, const Shape& scores, DType type) {
  Value mask = context.input(kMask);
  if (!mask) return Bias();
  const bool allows = mask.type() == DType::kBool;
  if (!allows) mask = Cast(mask, type);
  if (context.Int("pad_mask", 1) != 0 && mask.rank() > 0 && mask.dim(-1) < scores[3]) {
    mask = Pad(mask, mask.rank() - 1, 0, scores[3] - mask.dim(-1), Lowest(mask.type()));
  }
  STRIDA_TRY(CheckBroadcastsTo(mask, scores, "attn_mask"));
  Bias bias = {.value = allows ? Value() : WithRank(mask, 4), .may_mask_rows = true};
  if (allows) bias.Allow(mask, type);
  return bias;
}

// Adds to the mask what follows from positions: the padding of the keys, causality and the windows.
Result<Bias> ReadBias(Context& context, const Shape& scores, DType type) {
  STRIDA_ASSIGN(Bias bias, ReadMask(context, scores, type));
  const int64_t behind = context.Int("left_window_size", -1);
  int64_t ahead = context.Int("right_window_size", -1);
  if (behind < -1 || ahead < -1)
    return InvalidArgument("the window sizes, {} and {}, must be at least -1", behind, ahead);
  if (context.Int("is_causal", 0) != 0) ahead = 0;
  Value counts = context.input(kKeyCounts);
  if (!counts && behind < 0 && ahead < 0) return bias;

  Program& program = context.program();
  STRIDA_ASSIGN(const Value queries, Iota(program, scores[2]));
  STRIDA_ASSIGN(const Value keys, Iota(program, scores[3]));
  Value first = Integer(program, context.input(kPastKeys) ? context.input(kPastKeys).dim(2) : 0);
  if (counts) {
    STRIDA_TRY(CheckType(counts, Types::kIndex));
    STRIDA_TRY(CheckHasShape(counts, {scores[0]}, "nonpad_kv_seqlen"));
    counts = AtAxis(Cast(counts, DType::kInt64), 0, 4);
    bias.Allow(Apply(MapOp::kLess, keys, counts), type);
    first = Apply(MapOp::kSub, counts, Integer(program, scores[2]));
  }
  const Value positions = Apply(MapOp::kAdd, first, Unsqueeze(queries, 1));
  const auto limit = [&](Value later, Value earlier, int64_t most) {
    if (most >= 0)
      bias.Allow(Apply(MapOp::kLessEqual, Apply(MapOp::kSub, later, earlier), Integer(program, most)), type);
  };
  limit(keys, positions, ahead);
  limit(positions, keys, behind);
  bias.may_mask_rows = bias.may_mask_rows || counts || behind >= 0;
  return bias;
}

// Makes the heads [groups, heads in each], so that a group's keys and values broadcast.
Value Grouped(Value x, Extent groups) {
  if (x.dim(1) == 1) return Unsqueeze(x, 1);
  return Reshape(x, {x.dim(0), groups, x.dim(1) / groups, x.dim(2), x.dim(3)});
}

Status LowerAttention(Context& context) {
  STRIDA_ASSIGN(const Value q, SplitHeads(context, kQueries, "q_num_heads"));
  STRIDA_ASSIGN(const Value k, WithPast(context, kKeys, kPastKeys));
  STRIDA_ASSIGN(const Value v, WithPast(context, kValues, kPastValues));
  STRIDA_TRY(CheckOperands(context, q, k, v));
  const int64_t shown = context.Int("qk_matmul_output_mode", 0);
  if (shown < 0 || shown > 3) return Unsupported("qk_matmul_output_mode must be from 0 to 3, but is {}", shown);
  const bool doubles = context.Int("softmax_precision", 0) == static_cast<int>(DType::kFloat64);
  const DType type = doubles ? DType::kFloat64 : Widened(q.type());
  const Shape shape = WithSize(q.shape(), 3, k.dim(2));
  STRIDA_TRY(CheckShape(shape));
  const auto grouped = [&](Value x) { return Grouped(Cast(x, type), k.dim(1)); };

  STRIDA_ASSIGN(const Value products, Multiply(grouped(q), SwapAxes(grouped(k), 3, 4)));
  const double scale =
      context.Has("scale") ? context.Float("scale", 1) : 1 / std::sqrt(std::max<double>(q.dim(3).Pin(), 1));
  const Value scaled = Apply([scale](Term x) { return x * scale; }, products);
  const float cap = context.Float("softcap", 0);
  const Value capped = cap > 0 ? Apply([cap](Term x) { return Tanh(x / cap) * cap; }, scaled) : scaled;

  // A query with no key gives zeros. The bias tells which those are, so that a NaN in the operands still shows.
  STRIDA_ASSIGN(const Bias bias, ReadBias(context, shape, type));
  const Value biased = bias.value ? Apply(MapOp::kAdd, capped, grouped(bias.value)) : capped;
  const Value best = bias.may_mask_rows ? Fold(Reduce::kMax, grouped(bias.value), {4}) : Value();
  const auto unless_masked = [&](Value x) {
    return best ? Apply([](Term most, Term term) { return Where(Equal(most, kMasked), 0, term); }, best, x) : x;
  };
  const Value weights = context.program().Add(Softmax{4}, {biased}, type, biased.shape());
  STRIDA_ASSIGN(const Value mixed, Multiply(weights, grouped(v)));

  const Value y = Reshape(Cast(unless_masked(mixed), q.type()), WithSize(q.shape(), 3, v.dim(3)));
  STRIDA_TRY(context.SetOutput(context.input(kQueries).rank() == 3 ? JoinHeads(y) : y));
  STRIDA_TRY(context.SetOutput(k, 1));
  STRIDA_TRY(context.SetOutput(v, 2));
  if (!context.wants_output(3)) return {};
  const std::array stages = {scaled, capped, biased, unless_masked(weights)};
  return context.SetOutput(Reshape(Cast(stages[shown], q.type()), shape), 3);
}

constexpr GeometryComputer kComputers[] = {
    {.op = Op::Attention, .lower = LowerAttention, .min_inputs = 3, .max_inputs = 7, .max_outputs = 4},
};

}  // namespace

std::span<const GeometryComputer> AttentionComputers() { return kComputers; }

}  // namespace strida
