#include "params.inc"
PARAMS(LineParams)
LOCAL(vec4, LANES)
#include "line.inc"
#include "program.inc"

float LineSum(const Context c, const vec4 own) { return Total(FoldTeam(c, false, own, 1, P.team)); }

void Main(const Context c) {
  const Line line = FindLine(c);
  vec4 sums = Splat(0.0f);
  if (P.variant != 0) {
    FOR_EACH_QUAD(column, line) sums += Masked(LoadLine(c, line, column), P.columns - column, 0.0f);
  }
  const float mean = LineSum(c, sums) / Float(P.columns);

  // A second pass, since the mean square less the square of a large mean would cancel.
  vec4 squares = Splat(0.0f);
  FOR_EACH_QUAD(column, line) {
    const vec4 apart = Masked(LoadLine(c, line, column) - mean, P.columns - column, 0.0f);
    squares += apart * apart;
  }
  const float scale = 1.0f / sqrt(LineSum(c, squares) / Float(P.columns) + P.epsilon);

  FOR_EACH_QUAD(column, line) {
    const Spot spot = SpotAt(c, line.row, column, P.columns);
    StoreQuad(spot, P.y, Program(spot, (LoadLine(c, line, column) - mean) * scale));
  }
}
