#include "params.inc"
PARAMS(LineParams)
LOCAL(vec4, LANES)
#include "line.inc"

void Main(const Context c) {
  const Line line = FindLine(c);
  vec4 tops = Splat(-INFINITE);
  FOR_EACH_QUAD(column, line) tops = max(tops, LoadLine(c, line, column));
  tops = FoldTeam(c, true, tops, 1, P.team);
  const float top = max(max(tops.x, tops.y), max(tops.z, tops.w));

  vec4 sums = Splat(0.0f);
  FOR_EACH_QUAD(column, line) sums += Masked(QuadExp(LoadLine(c, line, column) - top), P.columns - column, 0.0f);
  const float sum = LineSum(c, sums);

  const float scale = P.variant != 0 ? Log(sum) : 1.0f / sum;
  FOR_EACH_QUAD(column, line) {
    EXACT vec4 shifted = LoadLine(c, line, column) - top;
    StoreQuad(SpotAt(c, line.row, column, P.columns), P.y, P.variant != 0 ? shifted - scale : QuadExp(shifted) * scale);
  }
}
