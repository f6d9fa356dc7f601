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

// In the source and in the target.
uvec2 Locate(const Context c, const RegionRecord region, const int position) {
  uint quotient = Uint(position);
  uvec2 at = Uvec2(Uint(region.from), Uint(region.to)) + quotient * Uvec2(Uint(region.from_stride), Uint(region.to_stride));
  for (int i = region.first_axis; i < region.end_axis; ++i) {
    const uvec4 axis = VECTORS(c, 3)[P.first_vector + i];
    quotient = (mul_hi(quotient, axis.x) + quotient) >> axis.y;
    at += quotient * axis.zw;
  }
  return at;
}
