// A row that a team of neighbouring lanes goes through together, for softmax and norm.

#include "access.inc"
#include "math.inc"
#include "team.inc"

STRUCT(Line) {
  int row;
  int at;
  int first;  // This lane's first column. A team beyond the last row has none, and only joins the barriers.
};

#define FOR_EACH_QUAD(column, line) for (int column = line.first; column < P.columns; column += 4 * P.team)

Line FindLine(const Context c) {
  const int row = (c.group * LANES + c.lane) / P.team;
  const Line line = {row, RowAddress(c, P.x, row), row < P.rows ? 4 * (c.lane & (P.team - 1)) : P.columns};
  return line;
}

vec4 LoadLine(const Context c, const Line line, const int column) {
  return LoadQuad(c, 1, line.at + column * P.x.step, P.x.step, P.columns - column);
}

float Total(const vec4 quad) { return quad.x + quad.y + (quad.z + quad.w); }
