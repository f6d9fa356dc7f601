// RotaryEmbedding, which turns pairs of a head's elements by angles that depend on their position.

#include "geometry/rotary.h"

#include "geometry/checks.h"
#include "geometry/heads.h"
#include "geometry/indexing.h"
#include "geometry/maps.h"
#include "geometry/registry.h"
#include "geometry/tables.h"
#include "geometry/views.h"

namespace strida {
namespace {

// Without a number of heads, the angles cover a whole head.
Result<Value> ReadHeads(Context& context) {
  const Value x = context.input(0);
  const Value cosines = context.input(1);
  STRIDA_TRY(CheckMinRank(cosines, 2));
  const bool whole = context.Int("num_heads", 0) == 0 && context.Int("rotary_embedding_dim", 0) == 0;
  if (!whole || x.rank() != 3 || cosines.dim(-1) == 0) return SplitHeads(context, x, "num_heads");
  return SplitHeads(x, (x.dim(2) / (cosines.dim(-1) * 2)).Pin());
}

Status LowerRotaryEmbedding(Context& context) {
  STRIDA_ASSIGN(const Value x, ReadHeads(context));
  const int64_t asked = context.Int("rotary_embedding_dim", 0);
  const Extent turned = asked == 0 ? x.dim(3) : asked;
  if (turned < 0 || turned > x.dim(3) || turned % 2 != 0) {
    return InvalidArgument("cannot turn {} of a head's {} elements; use an even number of them", turned, x.dim(3));
  }
  Angles angles = {context.input(1), context.input(2)};
  STRIDA_TRY(CheckHasShape(angles.cosines, WithSize(angles.cosines.shape(), angles.cosines.rank() - 1, turned / 2),
                           "cos_cache"));
  if (Value positions = context.input(3)) {
    if (positions.rank() < 2) {
      STRIDA_TRY(CheckSingle(positions, "position_ids"));
      STRIDA_ASSIGN(positions, PositionsFrom(positions, x.dim(2)));
    }
    STRIDA_ASSIGN(angles, AnglesAt(context, angles, positions));
  }
  STRIDA_ASSIGN(const Value y, Rotate(x, angles, context.Int("interleaved", 0) != 0));
  return context.SetOutput(context.input(0).rank() == 3 ? JoinHeads(y) : y);
}

constexpr GeometryComputer kComputers[] = {
    {.op = Op::RotaryEmbedding, .lower = LowerRotaryEmbedding, .min_inputs = 3, .max_inputs = 4},
};

}  // namespace

Result<Value> PositionsFrom(Value first, Extent count) {
  STRIDA_TRY(CheckType(first, Types::kIndex));
  STRIDA_ASSIGN(const Value steps, Iota(first.program(), count));
  return Apply(MapOp::kAdd, AtAxis(Cast(first, DType::kInt64), 0, 2), steps);
}

Result<Angles> AnglesAt(Context& context, const Angles& tables, Value positions) {
  STRIDA_TRY(CheckType(positions, Types::kIndex));
  STRIDA_TRY(CheckRank(positions, 2, "position_ids"));
  STRIDA_TRY(CheckRank(tables.cosines, 2, "cos_cache"));
  STRIDA_TRY(CheckHasShape(tables.sines, tables.cosines.shape(), "sin_cache"));
  STRIDA_ASSIGN(const Value rows, RefuseNegative(context, positions, tables.cosines.dim(0), "position_ids"));
  STRIDA_ASSIGN(const Value cosines, GatherAlong(context, tables.cosines, 0, rows));
  STRIDA_ASSIGN(const Value sines, GatherAlong(context, tables.sines, 0, rows));
  return Angles{cosines, sines};
}

Result<Value> Rotate(Value x, const Angles& angles, bool interleaved) {
  STRIDA_TRY(CheckSameType({x, angles.cosines, angles.sines}));
  STRIDA_TRY(CheckRank(angles.cosines, 3, "cos_cache"));
  const Extent pairs = Min(angles.cosines.dim(2), x.dim(3) / 2);
  const Extent turned = pairs * 2;
  STRIDA_TRY(CheckHasShape(angles.cosines, {angles.cosines.dim(0) == 1 ? 1 : x.dim(0), x.dim(2), pairs}, "cos_cache"));
  STRIDA_TRY(CheckHasShape(angles.sines, angles.cosines.shape(), "sin_cache"));
  const Value cosines = Unsqueeze(Widen(angles.cosines), 1);
  const Value sines = Unsqueeze(Widen(angles.sines), 1);

  const Value first = Narrow(x, 3, 0, pairs, interleaved ? 2 : 1);
  const Value second = interleaved ? Narrow(x, 3, 1, pairs, 2) : Narrow(x, 3, pairs, pairs);
  const auto turn = [&](MapOp op, Value along, Value across) {
    const auto formula = [op](Term a, Term b, Term cosine, Term sine) {
      return Cast(Call(op, Widen(a) * cosine, Widen(b) * sine), a.type());
    };
    return Unsqueeze(Apply(formula, along, across, cosines, sines), interleaved ? 4 : 3);
  };
  const std::array halves = {turn(MapOp::kSub, first, second), turn(MapOp::kAdd, second, first)};
  STRIDA_ASSIGN(const Value both, Concat(halves, interleaved ? 4 : 3));
  return Concat(std::array{Reshape(both, WithSize(x.shape(), 3, turned)), Narrow(x, 3, turned, x.dim(3) - turned)}, 3);
}

std::span<const GeometryComputer> RotaryComputers() { return Kept<kComputers>(); }

}  // namespace strida
