// A raster, in units of 1 to 16 bytes. Neighbouring lanes write neighbouring units.

#include "params.inc"
PARAMS(RasterParams)
LOCAL(uint, 1)
#include "access.inc"
#include "regions.inc"

// All four loads are in flight before the first store.
void MoveVectors(const Context c, const int binding, const Places at) {
  const uvec4 first = LoadVector(c, binding, Int(at.from.x));
  const uvec4 second = LoadVector(c, binding, Int(at.from.y));
  const uvec4 third = LoadVector(c, binding, Int(at.from.z));
  const uvec4 fourth = LoadVector(c, binding, Int(at.from.w));
  VECTORS(c, 0)[at.to.x] = first;
  VECTORS(c, 0)[at.to.y] = second;
  VECTORS(c, 0)[at.to.z] = third;
  VECTORS(c, 0)[at.to.w] = fourth;
}

void Move(const Context c, const int binding, const int bytes, const Places at) {
  if (bytes == 16) {
    if (binding == 1) MoveVectors(c, 1, at);
    if (binding == 2) MoveVectors(c, 2, at);
  } else if (bytes == 8) {
    const uvec4 low = LoadUnits(c, binding, 4, 2u * at.from);
    const uvec4 high = LoadUnits(c, binding, 4, 2u * at.from + 1u);
    StoreUnits(c, 4, 2u * at.to, low);
    StoreUnits(c, 4, 2u * at.to + 1u, high);
  } else {
    StoreUnits(c, bytes, at.to, LoadUnits(c, binding, bytes, at.from));
  }
}

void Main(const Context c) {
  const RegionRecord region = FindRegion(c);
  // A lane takes narrow units that are side by side, from where a word of the target starts.
  const bool narrow = region.unit_bytes < 4;
  const int early = narrow ? region.to & 3 : 0;
  const int start = (c.group - region.first_group) * region.rounds * LANES * kUnitsPerLane - early;
  const int end = min(start + region.rounds * LANES * kUnitsPerLane, region.count);
  for (int p = start + (narrow ? 4 * c.lane : c.lane); p < end; p += LANES * kUnitsPerLane) {
    Move(c, region.binding, region.unit_bytes, Locate(c, region, Four(p, narrow ? 1 : LANES, region.count)));
  }
}
