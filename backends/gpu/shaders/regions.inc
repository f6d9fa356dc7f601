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

// Four positions from `first` on. Each that is negative, or not below `count`, repeats the one before it, or is 0.
uvec4 Four(const int first, const int apart, const int count) {
  const int x = max(first, 0);
  const int y = Uint(first + apart) < Uint(count) ? first + apart : x;
  const int z = Uint(first + 2 * apart) < Uint(count) ? first + 2 * apart : y;
  const int w = Uint(first + 3 * apart) < Uint(count) ? first + 3 * apart : z;
  return Uvec4(Uint(x), Uint(y), Uint(z), Uint(w));
}

uvec4 LoadFourWords(const Context c, const int binding, const uvec4 at) {
  return Uvec4(LoadWord(c, binding, Int(at.x)), LoadWord(c, binding, Int(at.y)), LoadWord(c, binding, Int(at.z)),
               LoadWord(c, binding, Int(at.w)));
}

// Four units of up to four bytes, whose loads are all in flight at once.
uvec4 LoadUnits(const Context c, const int binding, const int bytes, const uvec4 at) {
  const uvec4 places = at * Uint(bytes);
  const uvec4 words = binding == 1 ? LoadFourWords(c, 1, places >> 2) : LoadFourWords(c, 2, places >> 2);
  return words >> ((places & 3u) << 3) & 0xFFFFFFFFu >> (32 - 8 * bytes);
}

// Narrow units that fill words are stored as words, since a store to a part of one takes atomics in Vulkan.
void StoreUnits(const Context c, const int bytes, const uvec4 at, const uvec4 units) {
  const bool fill = (at.x & 3u) == 0u && at.y == at.x + 1u && at.z == at.x + 2u && at.w == at.x + 3u;
  if (bytes == 4) {
    WORDS(c, 0)[at.x] = units.x;
    WORDS(c, 0)[at.y] = units.y;
    WORDS(c, 0)[at.z] = units.z;
    WORDS(c, 0)[at.w] = units.w;
  } else if (fill && bytes == 2) {
    WORDS(c, 0)[at.x >> 1] = units.x | units.y << 16;
    WORDS(c, 0)[at.z >> 1] = units.z | units.w << 16;
  } else if (fill) {
    WORDS(c, 0)[at.x >> 2] = units.x | units.y << 8 | units.z << 16 | units.w << 24;
  } else {
    StoreNarrow(c, bytes, Int(at.x), units.x);
    if (at.y != at.x) StoreNarrow(c, bytes, Int(at.y), units.y);
    if (at.z != at.y) StoreNarrow(c, bytes, Int(at.z), units.z);
    if (at.w != at.z) StoreNarrow(c, bytes, Int(at.w), units.w);
  }
}
