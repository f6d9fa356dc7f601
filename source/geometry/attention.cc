// ONNX's Attention.

#include "geometry/attend.h"
#include "geometry/checks.h"
#include "geometry/heads.h"
#include "geometry/maps.h"
#include "geometry/registry.h"
#include "geometry/views.h"

namespace strida {
namespace {

enum Input { kQueries, kKeys, kValues, kMask, kPastKeys, kPastValues, kKeyCounts };

Result<Heads> ReadHeads(Context& context) {
  Heads heads;
  STRIDA_ASSIGN(heads.queries, SplitHeads(context, context.input(kQueries), "q_num_heads"));
  STRIDA_ASSIGN(heads.keys, SplitHeads(context, context.input(kKeys), "kv_num_heads"));
  STRIDA_ASSIGN(heads.values, SplitHeads(context, context.input(kValues), "kv_num_heads"));
  return WithPast(context, heads, context.input(kPastKeys), context.input(kPastValues));
}

Result<Value> ReadMask(Context& context, const Shape& scores) {
  Value mask = context.input(kMask);
  if (!mask) return mask;
  if (context.Int("pad_mask", 1) != 0 && mask.rank() > 0 && mask.dim(-1) < scores[3]) {
    if (IsInteger(mask.type())) mask = Cast(mask, DType::kFloat32);
    mask = Pad(Widen(mask), mask.rank() - 1, 0, scores[3] - mask.dim(-1), Lowest(Widened(mask.type())));
  }
  STRIDA_TRY(CheckBroadcastsTo(mask, scores, "attn_mask"));
  return mask;
}

Result<Sight> ReadSight(Context& context, const Shape& scores) {
  const Value past = context.input(kPastKeys);
  Sight sight = {.first = past ? past.dim(2) : 0,
                 .behind = context.Int("left_window_size", -1),
                 .ahead = context.Int("right_window_size", -1)};
  if (sight.behind < -1 || sight.ahead < -1) {
    return InvalidArgument("the window sizes, {} and {}, must be at least -1", sight.behind, sight.ahead);
  }
  if (context.Int("is_causal", 0) != 0) sight.ahead = 0;
  if (const Value counts = context.input(kKeyCounts)) {
    if (past) return InvalidArgument("nonpad_kv_seqlen cannot be given with past_key");
    STRIDA_TRY(CheckType(counts, Types::kIndex));
    STRIDA_TRY(CheckHasShape(counts, {scores[0]}, "nonpad_kv_seqlen"));
    sight.counts = Cast(counts, DType::kInt64);
    sight.firsts = Apply(MapOp::kSub, sight.counts, Integer(context.program(), scores[2]));
  }
  return sight;
}

Status LowerAttention(Context& context) {
  const int64_t shown = context.Int("qk_matmul_output_mode", 0);
  if (shown < 0 || shown > 3) return Unsupported("qk_matmul_output_mode must be from 0 to 3, but is {}", shown);
  STRIDA_ASSIGN(const Heads heads, ReadHeads(context));
  STRIDA_ASSIGN(const Shape scores, CheckHeads(heads));
  Scoring scoring = {.in_float64 = context.Int("softmax_precision", 0) == static_cast<int>(DType::kFloat64),
                     .cap = context.Float("softcap", 0),
                     .mask_may_hide_all = true};
  if (context.Has("scale")) scoring.scale = context.Float("scale", 1);
  STRIDA_ASSIGN(scoring.mask, ReadMask(context, scores));
  STRIDA_ASSIGN(scoring.sight, ReadSight(context, scores));
  STRIDA_ASSIGN(const Attended attended, Attend(heads, scoring));

  STRIDA_TRY(context.SetOutput(context.input(kQueries).rank() == 3 ? JoinHeads(attended.output) : attended.output));
  STRIDA_TRY(context.SetOutput(heads.keys, 1));
  STRIDA_TRY(context.SetOutput(heads.values, 2));
  return context.wants_output(3) ? context.SetOutput(attended.Scores(static_cast<Attended::Stage>(shown)), 3)
                                 : Status();
}

constexpr GeometryComputer kComputers[] = {
    {.op = Op::Attention, .lower = LowerAttention, .min_inputs = 3, .max_inputs = 7, .max_outputs = 4},
};

}  // namespace

std::span<const GeometryComputer> AttentionComputers() { return Kept<kComputers>(); }

}  // namespace strida
