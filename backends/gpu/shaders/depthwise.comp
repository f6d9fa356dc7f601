// A convolution with one filter for each channel. A lane takes four channels of four pixels, which share its weights.

#include "params.inc"
PARAMS(DepthwiseParams)
LOCAL(vec4, 1)
#include "access.inc"
#include "block.inc"
#include "four_windows.inc"
#include "math.inc"
#include "program.inc"

void Main(const Context c) {
  Spot spot = SpotInGrid(c, P.grid);
  if (spot.row >= P.grid.rows) return;
  spot.row *= 4;
  const Origins origins = FindOrigins(c, P.x, spot.row, P.rows - spot.row);
  Block sum = Filled(0.0f);
  for (int tap = 0; tap < P.window.taps; ++tap) {
    const ivec4 at = TapAddresses(c, origins, tap) + spot.column * P.x.step;
    const Block x = LoadBlock(c, 1, P.x.aligned != 0, at, P.x.step, spot.count);
    const vec4 w = LoadQuad(c, 2, Address(c, P.weights, tap, spot.column), P.weights.step, spot.count);
    sum = BlockOf(sum.r0 + x.r0 * w, sum.r1 + x.r1 * w, sum.r2 + x.r2 * w, sum.r3 + x.r3 * w);
  }
  const int end = min(spot.row + 4, P.rows);
  for (; spot.row < end; ++spot.row, sum = Shifted(sum, sum.r0)) {
    StoreQuad(spot, P.y, Program(spot, sum.r0));
  }
}
