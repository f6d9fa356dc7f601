// A raster, in units of 1 to 16 bytes. Neighbouring lanes write neighbouring units.

#include "params.inc"
PARAMS(RasterParams)
LOCAL(uint, 1)
#include "access.inc"
#include "regions.inc"

void Main(const Context c) {
  const RegionRecord region = FindRegion(c);
  const int first = (c.group - region.first_group) * LANES * kUnitsPerLane + c.lane;
  if (region.unit_bytes == 16 && first + (kUnitsPerLane - 1) * LANES < region.count) {
    // All the loads are in flight before the first store.
    uvec4 units[kUnitsPerLane];
    uint targets[kUnitsPerLane];
    UNROLL for (int i = 0; i < kUnitsPerLane; ++i) {
      const uvec2 at = Locate(c, region, first + i * LANES);
      units[i] = LoadVector(c, region.binding, Int(at.x));
      targets[i] = at.y;
    }
    UNROLL for (int i = 0; i < kUnitsPerLane; ++i) VECTORS(c, 0)[targets[i]] = units[i];
    return;
  }
  for (int position = first; position < min(first + kUnitsPerLane * LANES, region.count); position += LANES) {
    const uvec2 at = Locate(c, region, position);
    if (region.unit_bytes == 16) {
      VECTORS(c, 0)[at.y] = LoadVector(c, region.binding, Int(at.x));
    } else {
      StoreRaw(c, region.unit_bytes, Int(at.y), LoadRaw(c, region.binding, region.unit_bytes, Int(at.x)));
    }
  }
}
