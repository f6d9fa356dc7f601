// GroupQueryAttention of com.microsoft. Its cache may be longer than what it holds, and its items of unequal lengths.

#include "geometry/attend.h"
#include "geometry/checks.h"
#include "geometry/heads.h"
#include "geometry/indexing.h"
#include "geometry/maps.h"
#include "geometry/registry.h"
#include "geometry/rotary.h"
#include "geometry/tables.h"
#include "geometry/views.h"

namespace strida {
namespace {

enum Input {
  kLeastLast,
  kGreatestLast,
  kQueries,
  kKeys,
  kValues,
  kPastKeys,
  kPastValues,
  kLastPositions,
  kTotalLength,
  kCosines,
  kSines,
  kPositions,
  kScoreBias,
  kSinks,
  kInputCount,
};

// Without keys, the queries' input holds the heads of all three.
Result<Heads> ReadHeads(Context& context) {
  STRIDA_ASSIGN(const int64_t count, HeadCount(context, "num_heads"));
  STRIDA_ASSIGN(const int64_t shared, HeadCount(context, "kv_num_heads"));
  const Value queries = context.input(kQueries);
  const Value keys = context.input(kKeys);
  const Value values = context.input(kValues);
  STRIDA_TRY(CheckRank(queries, 3, "query"));
  if (!keys != !values) return InvalidArgument("key and value must be given together");
  if (!keys) {
    STRIDA_ASSIGN(const Value all, SplitHeads(queries, count + 2 * shared));
    return Heads{Narrow(all, 1, 0, count), Narrow(all, 1, count, shared), Narrow(all, 1, count + shared, shared)};
  }
  Heads heads;
  STRIDA_ASSIGN(heads.queries, SplitHeads(queries, count));
  STRIDA_TRY(CheckSameType({queries, keys, values}));
  STRIDA_TRY(CheckHasShape(keys, WithSize(queries.shape(), 2, heads.queries.dim(3) * shared), "key"));
  STRIDA_TRY(CheckHasShape(values, keys.shape(), "value"));
  STRIDA_ASSIGN(heads.keys, SplitHeads(keys, shared));
  STRIDA_ASSIGN(heads.values, SplitHeads(values, shared));
  return heads;
}

// Where the new tokens go.
struct Step {
  Extent total;  // The length of an item with its padding.
  bool prompt;   // Whether there are no earlier tokens. Only then may the new ones end in padding.
  Sight sight;   // Its `first` is that of the longest item.
};

Result<Step> ReadStep(Context& context, Extent batch, Extent added, Extent held) {
  const Value last = context.input(kLastPositions);
  if (!last || !context.input(kTotalLength)) {
    return InvalidModel("it needs the inputs seqlens_k and total_sequence_length");
  }
  STRIDA_TRY(CheckType(last, Types::kIndex));
  if (ElementCount(last.shape()) != batch) STRIDA_TRY(CheckHasShape(last, {batch}, "seqlens_k"));
  STRIDA_ASSIGN(const Extent total, ReadInteger(context, kTotalLength, "total_sequence_length", 0));
  Step step = {.total = total, .prompt = total == added};
  if (batch == 0) return step;

  STRIDA_ASSIGN(const Extent least, ReadInteger(context, kLeastLast, "seqlens_k", 0));
  STRIDA_ASSIGN(const Extent greatest, ReadInteger(context, kGreatestLast, "seqlens_k", 0));
  if (least > greatest) return InvalidModel("the least of seqlens_k, {}, is above the greatest, {}", least, greatest);
  if (greatest >= total) {
    return InvalidArgument("seqlens_k holds {}, but must be below total_sequence_length, {}", greatest, total);
  }
  const Value lengths = Apply([](Term x) { return Cast(x, DType::kInt64) + 1; }, Reshape(last, {batch}));
  if (step.prompt) {
    if (least + 1 < added) step.sight.counts = lengths;
    return step;
  }
  if (least + 1 < added) {
    return InvalidArgument("seqlens_k holds {}, but must count all {} new tokens, less one", least, added);
  }
  step.sight.first = greatest + 1 - added;
  if (step.sight.first > held) {
    return InvalidArgument("seqlens_k holds {}, so there are {} earlier tokens, but past_key has {}", greatest,
                           step.sight.first, held);
  }
  if (least != greatest) {
    step.sight.firsts = Apply(MapOp::kSub, lengths, Integer(context.program(), added));
    step.sight.counts = lengths;
  }
  return step;
}

// A prompt's positions run on from the first that is given.
Result<Value> ReadPositions(Context& context, const Step& step, Extent batch, Extent added) {
  const Value given = context.input(kPositions);
  if (!given) {
    return PositionsFrom(step.sight.firsts ? step.sight.firsts : Integer(context.program(), step.sight.first), added);
  }
  STRIDA_TRY(CheckHasShape(given, {batch, added}, "position_ids"));
  if (!step.prompt || IsEmpty(given.shape())) return given;
  return PositionsFrom(Select(Select(given, 0, 0), 0, 0), added);
}

Result<Heads> Rotated(Context& context, Heads heads, const Step& step) {
  const Angles tables = {context.input(kCosines), context.input(kSines)};
  if (!tables.cosines || !tables.sines) return InvalidArgument("do_rotary needs cos_cache and sin_cache");
  STRIDA_ASSIGN(const Value positions, ReadPositions(context, step, heads.keys.dim(0), heads.keys.dim(2)));
  STRIDA_ASSIGN(const Angles angles, AnglesAt(context, tables, positions));
  const bool interleaved = context.Int("rotary_interleaved", 0) != 0;
  STRIDA_ASSIGN(heads.queries, Rotate(heads.queries, angles, interleaved));
  STRIDA_ASSIGN(heads.keys, Rotate(heads.keys, angles, interleaved));
  return heads;
}

// Zeros lengthen it. One that is long enough stays the same value, so that it can grow in place.
Value WithLength(Value cache, Extent length) {
  if (cache.dim(2) == length) return cache;
  return cache.dim(2) > length ? Narrow(cache, 2, 0, length) : Pad(cache, 2, 0, length - cache.dim(2));
}

// Each item's new rows follow its own past, and zeros follow those.
Result<Value> InsertRagged(Value past, Value added, const Sight& sight) {
  const Value room = WithLength(past, sight.first + added.dim(2));
  STRIDA_ASSIGN(const Value rows, Iota(past.program(), room.dim(2)));
  const Value kept = Apply([](Term x, Term row, Term first) { return Where(row < first, x, 0); }, room,
                           Unsqueeze(rows, 1), AtAxis(sight.firsts, 0, 4));
  if (IsEmpty(added.shape())) return kept;
  STRIDA_ASSIGN(const Value positions, PositionsFrom(sight.firsts, added.dim(2)));
  return AddScatter(Scatter::kReplace, kept, added, PickAlong(2, Unsqueeze(Unsqueeze(positions, 2), 1), added.shape()));
}

// The keys and the values, up to the end of the longest item.
Result<Heads> WithCache(Context& context, Heads heads, const Sight& sight) {
  const Value keys = context.input(kPastKeys);
  const Value values = context.input(kPastValues);
  if (!keys) return heads;
  if (!sight.firsts) return WithPast(context, heads, WithLength(keys, sight.first), WithLength(values, sight.first));
  STRIDA_ASSIGN(heads.keys, InsertRagged(keys, heads.keys, sight));
  STRIDA_ASSIGN(heads.values, InsertRagged(values, heads.values, sight));
  return heads;
}

// The length of the past.
Result<Extent> CheckPast(Context& context, Value keys) {
  const Value past = context.input(kPastKeys);
  if (!past != !context.input(kPastValues)) return InvalidArgument("past_key and past_value must be given together");
  if (!past) return Extent(0);
  STRIDA_TRY(CheckSameType({keys, past, context.input(kPastValues)}));
  STRIDA_TRY(CheckRank(past, 4, "past_key"));
  STRIDA_TRY(CheckHasShape(past, WithSize(keys.shape(), 2, past.dim(2)), "past_key"));
  STRIDA_TRY(CheckHasShape(context.input(kPastValues), past.shape(), "past_value"));
  return past.dim(2);
}

Result<Scoring> ReadScoring(Context& context, const Step& step, const Shape& scores) {
  Scoring scoring = {.cap = context.Float("softcap", 0), .sight = step.sight, .sinks = context.input(kSinks)};
  if (context.Float("scale", 0) != 0) scoring.scale = context.Float("scale", 0);
  const int64_t window = context.Int("local_window_size", -1);
  const bool causal = context.Int("causal", 1) != 0;
  if (window != -1 && (window < 1 || !causal)) {
    return InvalidArgument("local_window_size is {}, but must be -1, or positive in causal attention", window);
  }
  if (causal) scoring.sight.ahead = 0;
  if (window > 0) scoring.sight.behind = window - 1;

  const Value bias = context.input(kScoreBias);
  STRIDA_TRY(CheckSameType({context.input(kQueries), bias, scoring.sinks}));
  STRIDA_TRY(CheckHasShape(scoring.sinks, {scores[1]}, "head_sink"));
  if (!scoring.sinks && context.Int("smooth_softmax", 0) == 1) {
    scoring.sinks = Fill(context.program(), DType::kFloat32, {1});
  }
  if (bias) {
    const Shape whole = WithSize(scores, 3, step.total);
    STRIDA_TRY(CheckRank(bias, 4, "attention_bias"));
    STRIDA_TRY(CheckBroadcastsTo(bias, whole, "attention_bias"));
    scoring.mask = Narrow(Broadcast(bias, WithSize(bias.shape(), 3, step.total)), 3, 0, scores[3]);
  }
  return scoring;
}

// Keys that are behind every query's window are not read, so a step's cost stops growing.
void SkipUnseen(Heads& heads, Scoring& scoring) {
  Sight& sight = scoring.sight;
  if (sight.behind < 0 || sight.counts || sight.first <= sight.behind) return;
  const Extent seen = heads.queries.dim(2) + sight.behind;
  const auto last = [seen](Value x, int axis) { return x ? Narrow(x, axis, x.dim(axis) - seen, seen) : x; };
  heads = {heads.queries, last(heads.keys, 2), last(heads.values, 2)};
  scoring.mask = last(scoring.mask, 3);
  sight.first = sight.behind;
}

Status LowerGroupQueryAttention(Context& context) {
  STRIDA_ASSIGN(Heads heads, ReadHeads(context));
  STRIDA_ASSIGN(const Extent held, CheckPast(context, heads.keys));
  STRIDA_ASSIGN(const Step step, ReadStep(context, heads.keys.dim(0), heads.keys.dim(2), held));
  if (context.Int("do_rotary", 0) != 0) {
    STRIDA_ASSIGN(heads, Rotated(context, heads, step));
  }
  STRIDA_ASSIGN(heads, WithCache(context, heads, step.sight));
  STRIDA_TRY(context.SetOutput(WithLength(heads.keys, Max(held, step.total)), 1));
  STRIDA_TRY(context.SetOutput(WithLength(heads.values, Max(held, step.total)), 2));

  STRIDA_ASSIGN(const Shape scores, CheckHeads(heads));
  STRIDA_ASSIGN(Scoring scoring, ReadScoring(context, step, scores));
  SkipUnseen(heads, scoring);
  STRIDA_ASSIGN(const Attended attended, Attend(heads, scoring));
  return context.SetOutput(JoinHeads(attended.output));
}

constexpr GeometryComputer kComputers[] = {
    {.op = Op::GroupQueryAttention,
     .lower = LowerGroupQueryAttention,
     .min_inputs = kQueries + 1,
     .max_inputs = kInputCount,
     .max_outputs = 3},
};

}  // namespace

std::span<const GeometryComputer> GroupQueryAttentionComputers() { return Kept<kComputers>(); }

}  // namespace strida
