// The table of regions that one dispatch of a raster works through.

RECORDS(RegionRecord)

// The one that this workgroup has a part of.
RegionRecord FindRegion(const Context c) {
  int first = P.first_vector >> 2;
  for (int count = P.regions; count > 1; count -= count >> 1) {
    if (Record(c, first + (count >> 1)).first_group <= c.group) first += count >> 1;
  }
  return Record(c, first);
}

// The addresses of four positions.
STRUCT(Places) {
  uvec4 from;
  uvec4 to;
};

Places Locate(const Context c, const RegionRecord region, const uvec4 positions) {
  Places at = {Uint(region.from) + positions * Uint(region.from_stride),
               Uint(region.to) + positions * Uint(region.to_stride)};
  uvec4 q = positions;
  for (int i = region.first_axis; i < region.end_axis; ++i) {
    const uvec4 axis = TableVector(c, P.first_vector + i);
    q = (Uvec4(mul_hi(q.x, axis.x), mul_hi(q.y, axis.x), mul_hi(q.z, axis.x), mul_hi(q.w, axis.x)) + q) >> axis.y;
    at.from += q * axis.z;
    at.to += q * axis.w;
  }
  return at;
}
