#include "geometry/attend.h"

#include <cmath>
#include <limits>

#include "geometry/append.h"
#include "geometry/checks.h"
#include "geometry/maps.h"
#include "geometry/matmul.h"
#include "geometry/reduction.h"
#include "geometry/tables.h"
#include "geometry/views.h"

namespace strida {
namespace {

constexpr double kHidden = -std::numeric_limits<double>::infinity();

// What is added to the scores. It is only as large as the axes that it depends on.
struct Bias {
  DType type;
  Value value;                // Of rank 4. Absent if it would be zero.
  bool may_hide_all = false;  // Whether a query may be left with no key.

  void Allow(Value allowed) {
    const Value open = value ? value : Constant(allowed.program(), type, {});
    value = WithRank(Apply([](Term is, Term bias) { return Where(is, bias, kHidden); }, allowed, open), 4);
  }
};

// A limit that hides nothing, as causality does for one new token, is left out.
Status Limit(Bias& bias, const Sight& sight, Program& program, Extent query_count, Extent key_count) {
  const Extent last = sight.first + query_count - 1;
  const bool ahead = sight.ahead >= 0 && (sight.firsts || key_count - 1 - sight.first > sight.ahead);
  const bool behind = sight.behind >= 0 && (sight.firsts || last > sight.behind);
  if (!ahead && !behind && !sight.counts) return {};

  STRIDA_ASSIGN(const Value queries, Iota(program, query_count));
  STRIDA_ASSIGN(const Value keys, Iota(program, key_count));
  if (sight.counts) bias.Allow(Apply(MapOp::kLess, keys, AtAxis(sight.counts, 0, 4)));
  const Value first = sight.firsts ? AtAxis(sight.firsts, 0, 4) : Integer(program, sight.first);
  const Value positions = Apply(MapOp::kAdd, first, Unsqueeze(queries, 1));
  const auto limit = [&](Value later, Value earlier, int64_t most) {
    bias.Allow(Apply(MapOp::kLessEqual, Apply(MapOp::kSub, later, earlier), Integer(program, most)));
  };
  if (ahead) limit(keys, positions, sight.ahead);
  if (behind) limit(positions, keys, sight.behind);
  bias.may_hide_all = bias.may_hide_all || sight.counts || (behind && last - key_count >= sight.behind);
  return {};
}

Result<Bias> BiasOf(const Heads& heads, const Scoring& scoring, DType type) {
  Bias bias = {.type = type, .may_hide_all = scoring.mask && scoring.mask_may_hide_all};
  if (scoring.mask && scoring.mask.type() == DType::kBool) {
    bias.Allow(scoring.mask);
  } else if (scoring.mask) {
    bias.value = WithRank(Cast(scoring.mask, type), 4);
  }
  STRIDA_TRY(Limit(bias, scoring.sight, heads.queries.program(), heads.queries.dim(2), heads.keys.dim(2)));
  return bias;
}

// Makes the heads [groups, heads in each], so that a group's keys and values broadcast.
Value Grouped(Value x, Extent groups) {
  if (x.dim(1) == 1) return Unsqueeze(x, 1);
  return Reshape(x, {x.dim(0), groups, x.dim(1) / groups, x.dim(2), x.dim(3)});
}

// The softmax. A sink adds a term to its denominator.
Value Weigh(Value scores, Value sinks) {
  if (!sinks) return scores.program().Add(Softmax{4}, {scores}, scores.type(), scores.shape());
  const Value shift = Apply(MapOp::kMax, Fold(Reduce::kMax, scores, {4}), sinks);
  const auto raise = [](Term x, Term most) { return Exp(x - most); };
  const Value terms = Apply(raise, scores, shift);
  return Apply(MapOp::kDiv, terms, Apply(MapOp::kAdd, Fold(Reduce::kSum, terms, {4}), Apply(raise, sinks, shift)));
}

}  // namespace

Result<Shape> CheckHeads(const Heads& heads) {
  const auto [q, k, v] = heads;
  STRIDA_TRY(CheckSameType({q, k}));
  STRIDA_TRY(CheckHasShape(k, {q.dim(0), k.dim(1), k.dim(2), q.dim(3)}, "K"));
  STRIDA_TRY(CheckHasShape(v, WithSize(k.shape(), 3, v.dim(3)), "V"));
  if (k.dim(1) <= 0 || q.dim(1) % k.dim(1) != 0) {
    return InvalidArgument("{} heads of queries cannot be shared among {} heads of keys", q.dim(1), k.dim(1));
  }
  const Shape scores = WithSize(q.shape(), 3, k.dim(2));
  STRIDA_TRY(CheckShape(scores));
  return scores;
}

Result<Heads> WithPast(Context& context, Heads heads, Value past_keys, Value past_values) {
  if (!past_keys && !past_values) return heads;
  if (!past_keys || !past_values) return InvalidArgument("past_key and past_value must be given together");
  STRIDA_ASSIGN(heads.keys, Append(context.environment(), std::array{past_keys, heads.keys}, 2));
  STRIDA_ASSIGN(heads.values, Append(context.environment(), std::array{past_values, heads.values}, 2));
  return heads;
}

Value Attended::Scores(Stage stage) const {
  return Reshape(Cast(stages[stage], output.type()), WithSize(output.shape(), 3, stages[stage].dim(4)));
}

Result<Attended> Attend(const Heads& heads, const Scoring& scoring) {
  const Value q = heads.queries;
  const DType type = scoring.in_float64 ? DType::kFloat64 : Widened(q.type());
  const auto grouped = [&](Value x) { return Grouped(Cast(x, type), heads.keys.dim(1)); };

  STRIDA_ASSIGN(const Value products, Multiply(grouped(q), SwapAxes(grouped(heads.keys), 3, 4)));
  const double scale = scoring.scale ? *scoring.scale : 1 / std::sqrt(std::max<double>(q.dim(3).Pin(), 1));
  const Value scaled = Apply([scale](Term x) { return x * scale; }, products);
  const float cap = scoring.cap;
  const Value capped = cap > 0 ? Apply([cap](Term x) { return Tanh(x / cap) * cap; }, scaled) : scaled;

  // The bias tells which queries have no key, so that a NaN in the operands still shows.
  STRIDA_ASSIGN(const Bias bias, BiasOf(heads, scoring, type));
  const Value biased = bias.value ? Apply(MapOp::kAdd, capped, grouped(bias.value)) : capped;
  const Value best = bias.may_hide_all ? Fold(Reduce::kMax, grouped(bias.value), {4}) : Value();
  const auto unless_hidden = [&](Value x) {
    return best ? Apply([](Term most, Term term) { return Where(Equal(most, kHidden), 0, term); }, best, x) : x;
  };
  const Value weights = Weigh(biased, scoring.sinks ? grouped(AtAxis(scoring.sinks, 1, 4)) : Value());
  STRIDA_ASSIGN(const Value mixed, Multiply(weights, grouped(heads.values)));
  return Attended{.output = Reshape(Cast(unless_hidden(mixed), q.type()), WithSize(q.shape(), 3, heads.values.dim(3))),
                  .stages = {scaled, capped, biased, unless_hidden(weights)}};
}

}  // namespace strida
