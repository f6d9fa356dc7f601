// Pools: four channels at a time for float32, and one for other types and for positions.

#include "params.inc"
PARAMS(PoolParams)
LOCAL(uint, 1)
#include "access.inc"
#include "math.inc"
#include "values.inc"
#include "window.inc"

bool Counts(const WindowAxis axis, const int at) { return at >= axis.counted_first && at < axis.counted_end; }

void PoolQuad(const Context c, const Spot spot, const ivec4 origin) {
  const bool largest = P.op == kOpMax;
  vec4 result = Splat(largest ? -INFINITE : 0.0f);
  int counted = 0;
  for (int tap = 0; tap < P.window.taps; ++tap) {
    const ivec4 point = origin + TapOffset(c, tap);
    if (Counts(P.window.x, point.x) && Counts(P.window.y, point.y) && Counts(P.window.z, point.z)) ++counted;
    if (!IsInside(c, point)) continue;
    const vec4 x = LoadQuad(c, 1, point.w + spot.column * P.x.step, P.x.step, spot.count);
    result = largest ? QuadMax(result, x) : result + x;
  }
  StoreQuad(spot, P.y, largest ? result : result / Float(max(counted, 1)));
}

void FindLargest(const Context c, const Spot spot, const ivec4 origin) {
  uvec2 largest = Uvec2(P.lowest_low, P.lowest_high);
  int position = -1;
  for (int tap = 0; tap < P.window.taps; ++tap) {
    const ivec4 point = origin + TapOffset(c, tap);
    if (!IsInside(c, point)) continue;
    const uvec2 x = LoadValue(c, 1, P.x.type, point.w + spot.column * P.x.step);
    if (position >= 0 && !Beats(kOpMax, P.x.type, x, largest)) continue;
    largest = x;
    position = (point.z * P.window.y.size + point.y) * P.window.x.size + point.x;
  }
  const uvec2 result = P.gives_position != 0 ? Wide(max(position, 0)) : largest;
  StoreValue(c, P.y.type, Address(c, P.y, spot.row, spot.column), result);
}

void Main(const Context c) {
  const Spot spot = SpotInGrid(c, P.grid);
  if (spot.row >= P.grid.rows) return;
  const ivec4 origin = WindowOrigin(c, P.x, spot.row);
  if (P.grid.width == 4) {
    PoolQuad(c, spot, origin);
  } else {
    FindLargest(c, spot, origin);
  }
}
