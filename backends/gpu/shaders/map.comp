// A map of floats and bools, as straight-line code on four columns.

#include "params.inc"
PARAMS(MapParams)
LOCAL(uint, 1)
#include "access.inc"
#include "math.inc"
#include "program.inc"

void Main(const Context c) {
  const Spot spot = SpotInGrid(c, P.grid);
  if (spot.row >= P.grid.rows) return;
  vec4 quad = Program(spot, Splat(0.0f));
  if (IsReal(P.y.type)) {
    StoreQuad(spot, P.y, quad);
    return;
  }
  const int at = Address(c, P.y, spot.row, spot.column);
  if (IsVector(at, P.y.step, spot.count)) {
    WORDS(c, 0)[at >> 2] = Uint(quad.x) | Uint(quad.y) << 8 | Uint(quad.z) << 16 | Uint(quad.w) << 24;
    return;
  }
  for (int i = 0; i < min(spot.count, 4); ++i, quad = quad.yzwx) StoreNarrow(c, 1, at + i * P.y.step, Uint(quad.x));
}
