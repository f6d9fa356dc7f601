// MultiHeadAttention of com.microsoft.

#include "geometry/attend.h"
#include "geometry/checks.h"
#include "geometry/heads.h"
#include "geometry/maps.h"
#include "geometry/registry.h"
#include "geometry/tables.h"
#include "geometry/views.h"

namespace strida {
namespace {

enum Input { kQueries, kKeys, kValues, kBias, kPadding, kScoreBias, kPastKeys, kPastValues };

using Projections = std::array<Value, 3>;

// One input of [batch, length, heads, parts, size] may stand for itself and those after it.
Result<Projections> ReadProjections(Context& context, int64_t heads) {
  Projections parts = {context.input(kQueries), context.input(kKeys), context.input(kValues)};
  const int last = parts[kValues] ? kValues : parts[kKeys] ? kKeys : kQueries;
  if (!parts[kKeys] && parts[kValues]) return InvalidArgument("'value' cannot be given without 'key'");
  if (last == kValues) return parts;
  const Value packed = parts[last];
  const std::string_view what = last == kKeys ? "key" : "query";
  STRIDA_TRY(CheckRank(packed, 5, what).In("without 'value'"));
  STRIDA_TRY(CheckHasShape(packed, {packed.dim(0), packed.dim(1), heads, 3 - last, packed.dim(4)}, what));
  for (int i = last; i <= kValues; ++i) {
    parts[i] = Reshape(Select(packed, 3, i - last), {packed.dim(0), packed.dim(1), packed.dim(4) * heads});
  }
  return parts;
}

// Keys and values that come as heads were projected earlier, and have their bias already.
Result<Heads> ReadHeads(Context& context) {
  STRIDA_ASSIGN(const int64_t count, HeadCount(context, "num_heads"));
  STRIDA_ASSIGN(Projections parts, ReadProjections(context, count));
  const Value bias = context.input(kBias);
  STRIDA_TRY(CheckRank(parts[kQueries], 3, "query"));
  STRIDA_TRY(CheckSameType({parts[kQueries], parts[kKeys], parts[kValues], bias}));
  std::array<Extent, 4> starts;
  for (size_t i = 0; i < parts.size(); ++i) {
    STRIDA_ASSIGN(const Value split, SplitHeads(parts[i], count));
    STRIDA_TRY(CheckHasShape(split, WithSize(split.shape(), 1, count), i == kKeys ? "key" : "value"));
    starts[i + 1] = starts[i] + split.dim(3) * count;
  }
  STRIDA_TRY(CheckHasShape(bias, {starts.back()}, "bias"));
  for (size_t i = 0; i < parts.size(); ++i) {
    if (bias && parts[i].rank() == 3)
      parts[i] = Apply(MapOp::kAdd, parts[i], Narrow(bias, 0, starts[i], parts[i].dim(2)));
    STRIDA_ASSIGN(parts[i], SplitHeads(parts[i], count));
  }
  const Heads heads = {parts[kQueries], parts[kKeys], parts[kValues]};
  return WithPast(context, heads, context.input(kPastKeys), context.input(kPastValues));
}

// A list starts with where each item's keys end. If it is twice as long as the batch, it goes on with where they start.
Result<Value> KeptByList(Value list, const Shape& scores) {
  const Extent batch = scores[0];
  const bool has_starts = list.dim(0) == batch * 2;
  if (!has_starts && list.dim(0) != batch * 3 + 2) STRIDA_TRY(CheckHasShape(list, {batch}, "key_padding_mask"));
  const auto part = [&](Extent first) { return AtAxis(Cast(Narrow(list, 0, first, batch), DType::kInt64), 0, 4); };
  STRIDA_ASSIGN(const Value keys, Iota(list.program(), scores[3]));
  const Value kept = Apply(MapOp::kLess, keys, part(0));
  return has_starts ? Apply(MapOp::kAnd, kept, Apply(MapOp::kLessEqual, part(batch), keys)) : kept;
}

// Which scores are not of padding.
Result<Value> Kept(Value mask, const Shape& scores) {
  STRIDA_TRY(CheckType(mask, Types::kIndex));
  if (mask.rank() == 1) return KeptByList(mask, scores);
  if (mask.rank() != 2 && mask.rank() != 3) return Unsupported("the mask must have rank 1, 2 or 3, but is {}", mask);
  const Shape shape = mask.rank() == 2 ? Shape{scores[0], scores[3]} : Shape{scores[0], scores[2], scores[3]};
  STRIDA_TRY(CheckBroadcastsTo(mask, shape, "key_padding_mask"));
  return Apply([](Term x) { return 0 < x; }, Unsqueeze(mask.rank() == 2 ? Unsqueeze(mask, 1) : mask, 1));
}

// Padding only lowers a score, so an item that is all padding still attends to it.
Result<Value> ReadMask(Context& context, const Shape& scores) {
  const Value bias = context.input(kScoreBias);
  STRIDA_TRY(CheckSameType({context.input(kQueries), bias}));
  STRIDA_TRY(CheckBroadcastsTo(bias, scores, "attention_bias"));
  if (!context.input(kPadding)) return bias;
  STRIDA_ASSIGN(const Value kept, Kept(context.input(kPadding), scores));
  const float filter = context.Float("mask_filter_value", -10000);
  const Value open = bias ? Widen(bias) : Constant(context.program(), DType::kFloat32, {});
  return Apply([filter](Term is, Term x) { return Where(is, x, x + filter); }, kept, open);
}

Status LowerMultiHeadAttention(Context& context) {
  STRIDA_ASSIGN(const Heads heads, ReadHeads(context));
  STRIDA_ASSIGN(const Shape scores, CheckHeads(heads));
  Scoring scoring;
  if (context.Float("scale", 0) != 0) scoring.scale = context.Float("scale", 0);
  STRIDA_ASSIGN(scoring.mask, ReadMask(context, scores));
  // A lone query sees all keys, even new ones beyond its own.
  if (context.Int("unidirectional", 0) != 0 && scores[2] > 1) {
    scoring.sight = {.first = context.input(kPastKeys) ? context.input(kPastKeys).dim(2) : 0, .ahead = 0};
  }
  STRIDA_ASSIGN(const Attended attended, Attend(heads, scoring));
  STRIDA_TRY(context.SetOutput(JoinHeads(attended.output)));
  STRIDA_TRY(context.SetOutput(heads.keys, 1));
  STRIDA_TRY(context.SetOutput(heads.values, 2));
  return context.wants_output(3) ? context.SetOutput(attended.Scores(Attended::kMasked), 3) : Status();
}

constexpr GeometryComputer kComputers[] = {
    {.op = Op::MultiHeadAttention, .lower = LowerMultiHeadAttention, .max_inputs = 8, .max_outputs = 4},
};

}  // namespace

std::span<const GeometryComputer> MultiHeadAttentionComputers() { return Kept<kComputers>(); }

}  // namespace strida
