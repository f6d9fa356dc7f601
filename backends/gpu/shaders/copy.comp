// A raster, in units of 1 to 16 bytes. Neighbouring lanes write neighbouring units.

#include "params.inc"
PARAMS(RasterParams)
LOCAL(uint, 1)
#include "access.inc"
#include "regions.inc"

// All four loads are in flight before the first store.
#define MOVE_FOUR(Type, SOURCE, TARGET)      \
  {                                          \
    const Type first = SOURCE[at.from.x];    \
    const Type second = SOURCE[at.from.y];   \
    const Type third = SOURCE[at.from.z];    \
    const Type fourth = SOURCE[at.from.w];   \
    TARGET[at.to.x] = first;                 \
    TARGET[at.to.y] = second;                \
    TARGET[at.to.z] = third;                 \
    TARGET[at.to.w] = fourth;                \
    return;                                  \
  }

void Main(const Context c) {
  const RegionRecord region = FindRegion(c);
  const int position = (c.group - region.first_group) * LANES * kUnitsPerLane + c.lane;
  Places at = Locate(c, region, Uint(position) + Uvec4(0u, 1u, 2u, 3u) * Uint(LANES));
  const int units = min((region.count - position + LANES - 1) / LANES, kUnitsPerLane);
  const int bytes = region.unit_bytes;
  if (units == kUnitsPerLane) {
    if (bytes == 16 && region.binding == 1) MOVE_FOUR(uvec4, VECTORS(c, 1), VECTORS(c, 0))
    if (bytes == 16) MOVE_FOUR(uvec4, VECTORS(c, 2), VECTORS(c, 0))
    if (bytes == 4 && region.binding == 1) MOVE_FOUR(uint, WORDS(c, 1), WORDS(c, 0))
    if (bytes == 4) MOVE_FOUR(uint, WORDS(c, 2), WORDS(c, 0))
  }
  for (int i = 0; i < units; ++i, at.from = at.from.yzwx, at.to = at.to.yzwx) {
    if (bytes == 16) {
      VECTORS(c, 0)[at.to.x] = LoadVector(c, region.binding, Int(at.from.x));
    } else {
      StoreRaw(c, bytes, Int(at.to.x), LoadRaw(c, region.binding, bytes, Int(at.from.x)));
    }
  }
}
