#include "params.inc"
PARAMS(LineParams)
LOCAL(vec4, LANES)
#include "line.inc"

void Main(const Context c) {
  const Line line = FindLine(c);
  vec4 tops = Splat(-INFINITE);
  FOR_EACH_QUAD(column, line) tops = fmax(tops, LoadLine(c, line, column));
  tops = FoldTeam(c, true, tops, 1, P.team);
  const float top = fmax(fmax(tops.x, tops.y), fmax(tops.z, tops.w));

  // The largest elements are counted apart, which keeps a rest that is too small to change 1.
  vec4 rests = Splat(0.0f);
  vec4 ties = Splat(0.0f);
  FOR_EACH_QUAD(column, line) {
    EXACT vec4 shifted = Masked(LoadLine(c, line, column) - top, P.columns - column, -INFINITE);
    const vec4 tied = QuadEqual(shifted, Splat(0.0f));
    rests += QuadExp(shifted) * (1.0f - tied);
    ties += tied;
  }
  const vec4 sums = FoldTeam(c, false, Vec4(Total(rests), Total(ties), 0.0f, 0.0f), 1, P.team);
  EXACT float rest = sums.x + (sums.y - 1.0f);

  const float scale = P.variant != 0 ? Log1p(rest) : 1.0f / (1.0f + rest);
  FOR_EACH_QUAD(column, line) {
    EXACT vec4 shifted = LoadLine(c, line, column) - top;
    StoreQuad(SpotAt(c, line.row, column, P.columns), P.y, P.variant != 0 ? shifted - scale : QuadExp(shifted) * scale);
  }
}
