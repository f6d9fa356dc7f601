// Reductions of any type, and the matmuls that are not float32. A team of lanes folds each part of each result.

#include "params.inc"
PARAMS(ReduceParams)
LOCAL(uvec4, LANES)
#include "access.inc"
#include "math.inc"
#include "values.inc"

// What has been folded: a value in xy, and in z the position of the term that it is, or this if there was none.
#define NO_TERM 0xFFFFFFFFu

// The tail starts with the position of term 0, which may be in a later piece, and the high word of `mean_of`.
#define FIRST_TERM Tail(c, 0).x
#define MEAN_OF Uvec2(Uint(P.mean_of), Tail(c, 0).y)

uvec4 Folded(const uvec2 value, const uint position) { return Uvec4(value.x, value.y, position, 0u); }

uvec4 Merge(const Context c, const uvec4 a, const uvec4 b) {
  if (a.z == NO_TERM || b.z == NO_TERM) return a.z == NO_TERM ? b : a;
  if (P.op == kOpAdd || P.op == kOpMul) return Folded(Combine(P.op, P.x.type, a.xy, b.xy), 0u);
  const uvec4 earlier = a.z < b.z ? a : b;
  const uvec4 later = a.z < b.z ? b : a;
  return Beats(P.op, P.x.type, later.xy, earlier.xy) ? later : earlier;
}

uvec4 FoldTerms(const Context c, const int result, const int first, const int end) {
  const int at = RowAddress(c, P.x, result);
  if (P.op == kOpAdd && P.x.type == kReal + 4 && P.reads_parts == 0) {
    float sum = 0.0f;
    for (int t = first; t < end; t += P.team) sum += AsFloat(WORDS(c, 1)[at + RowAddress(c, P.x_terms, t)]);
    return Folded(Real(sum), 0u);
  }
  const int factor_at = RowAddress(c, P.factor, result);
  uvec4 folded = Folded(Wide(0), NO_TERM);
  for (int t = first; t < end; t += P.team) {
    const int term_at = at + RowAddress(c, P.x_terms, t);
    uvec4 term = P.reads_parts != 0 ? LoadVector(c, 1, term_at)
                                    : Folded(LoadValue(c, 1, P.x.type, term_at), FIRST_TERM + Uint(t));
    if (P.factor.type != 0) {
      const uvec2 factor = LoadValue(c, 2, P.x.type, factor_at + RowAddress(c, P.factor_terms, t));
      term.xy = Combine(kOpMul, P.x.type, term.xy, factor);
    }
    folded = Merge(c, folded, term);
  }
  return folded;
}

uvec2 Finish(const Context c, const uvec4 folded) {
  if (P.gives_position != 0) return Wide(Int(folded.z));
  if (IsZero(MEAN_OF)) return folded.xy;
  if (IsReal(P.x.type)) return Real(AsFloat(folded.x) / WideToFloat(false, MEAN_OF));
  return WideDivide(P.x.type != 8, folded.xy, MEAN_OF).xy;
}

void Main(const Context c) {
  const int member = c.lane / P.team_step & (P.team - 1);
  const int team = (c.lane & (P.team_step - 1)) + c.lane / (P.team_step * P.team) * P.team_step;
  const int item = c.group * (LANES / P.team) + team;
  const int part = Divide(item, P.results);
  const int result = item - part * P.results.size;
  const int first = part * P.part_terms;
  uvec4 folded = FoldTerms(c, result, first + member, part < P.parts ? min(first + P.part_terms, P.terms) : 0);

  for (int bit = P.team_step; bit < P.team_step * P.team; bit <<= 1) {
    Local(c, c.lane) = folded;
    Barrier();
    folded = Merge(c, folded, Local(c, c.lane ^ bit));
    Barrier();
  }
  if (member > 0 || part >= P.parts) return;
  const int at = RowAddress(c, P.y, result);
  if (P.y.type == 0) {  // It takes parts.
    VECTORS(c, 0)[at + part] = folded;
  } else {
    StoreValue(c, P.y.type, at, Finish(c, folded));
  }
}
