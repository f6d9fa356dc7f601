// RotaryEmbedding, which turns pairs of a head's elements by angles that depend on their position.

#include "geometry/checks.h"
#include "geometry/heads.h"
#include "geometry/indexing.h"
#include "geometry/maps.h"
#include "geometry/registry.h"
#include "geometry/views.h"

namespace strida {
namespace {

// The cosines or the sines, as [batch, 1, length, pairs].
Result<Value> ReadCache(Context& context, int input, std::string_view what, Value x, Extent pairs) {
  Value cache = context.input(input);
  STRIDA_TRY(CheckSameType({x, cache}));
  if (const Value positions = context.input(3)) {
    STRIDA_TRY(CheckType(positions, Types::kIndex));
    STRIDA_TRY(CheckRank(positions, 2, "position_ids"));
    STRIDA_TRY(CheckRank(cache, 2, what));
    STRIDA_ASSIGN(cache, GatherAlong(context, cache, 0, positions));
  }
  STRIDA_TRY(CheckRank(cache, 3, what));
  STRIDA_TRY(CheckHasShape(cache, {cache.dim(0) == 1 ? 1 : x.dim(0), x.dim(2), pairs}, what));
  return Unsqueeze(Widen(cache), 1);
}

Status LowerRotaryEmbedding(Context& context) {
  STRIDA_ASSIGN(const Value x, SplitHeads(context, 0, "num_heads"));
  const int64_t asked = context.Int("rotary_embedding_dim", 0);
  const Extent turned = asked == 0 ? x.dim(3) : asked;
  if (turned < 0 || turned > x.dim(3) || turned % 2 != 0) {
    return InvalidArgument("cannot turn {} of a head's {} elements; use an even number of them", turned, x.dim(3));
  }
  const Extent pairs = turned / 2;
  STRIDA_ASSIGN(const Value cosines, ReadCache(context, 1, "cos_cache", x, pairs));
  STRIDA_ASSIGN(const Value sines, ReadCache(context, 2, "sin_cache", x, pairs));

  const bool interleaved = context.Int("interleaved", 0) != 0;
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
  const std::array parts = {Reshape(both, WithSize(x.shape(), 3, turned)), Narrow(x, 3, turned, x.dim(3) - turned)};
  STRIDA_ASSIGN(const Value y, Concat(parts, 3));
  return context.SetOutput(context.input(0).rank() == 3 ? JoinHeads(y) : y);
}

constexpr GeometryComputer kComputers[] = {
    {.op = Op::RotaryEmbedding, .lower = LowerRotaryEmbedding, .min_inputs = 3, .max_inputs = 4},
};

}  // namespace

std::span<const GeometryComputer> RotaryComputers() { return kComputers; }

}  // namespace strida
