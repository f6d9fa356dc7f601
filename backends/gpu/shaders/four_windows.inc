// The windows of four consecutive output rows, which a lane slides together.

#include "window.inc"

STRUCT(Origins) {
  ivec4 r0;
  ivec4 r1;
  ivec4 r2;
  ivec4 r3;
};

// Rows from `count` on lie outside the input.
Origins FindOrigins(const Context c, const Matrix images, const int row, const int count) {
  const ivec4 outside = Ivec4(kAbsent, 0, 0, 0);
  Origins origins = {outside, outside, outside, outside};
  for (int i = 0; i < 4; ++i) {
    const Origins moved = {origins.r1, origins.r2, origins.r3, i < count ? WindowOrigin(c, images, row + i) : outside};
    origins = moved;
  }
  return origins;
}

int AddressIfInside(const Context c, const ivec4 point) { return IsInside(c, point) ? point.w : kAbsent; }

ivec4 TapAddresses(const Context c, const Origins origins, const int tap) {
  const ivec4 offset = TapOffset(c, tap);
  return Ivec4(AddressIfInside(c, origins.r0 + offset), AddressIfInside(c, origins.r1 + offset),
               AddressIfInside(c, origins.r2 + offset), AddressIfInside(c, origins.r3 + offset));
}
