// A lane takes four columns if they have the same taps.

#include "params.inc"
PARAMS(ResampleParams)
LOCAL(uint, 1)
#include "access.inc"

void Main(const Context c) {
  Spot spot = SpotInGrid(c, P.grid);
  if (spot.row >= P.grid.rows) return;
  spot.count = min(spot.count, P.grid.width);
  const int x_at = Address(c, P.x, spot.row, spot.column);
  const int taps_at = Address(c, P.taps, spot.row, spot.column);
  const int weights_at = Address(c, P.weights, spot.row, spot.column);
  vec4 sum = Splat(0.0f);
  for (int t = 0; t < P.tap_count; ++t) {
    const float weight = AsFloat(WORDS(c, 3)[weights_at + t * P.weights_stride]);
    const int tap = Int(WORDS(c, 2)[taps_at + t * P.taps_stride]);
    if (weight != 0.0f) sum += weight * LoadQuad(c, 1, x_at + tap * P.x_stride, P.x.step, spot.count);
  }
  StoreQuad(spot, P.y, sum);
}
