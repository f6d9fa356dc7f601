// Sliding windows. A point is its coordinates in the input and, in w, its address, so that points add.

// Where the first tap of an output row is.
ivec4 WindowOrigin(const Context c, const Matrix images, const int row) {
  if (P.window.slides == 0) return Ivec4(0, 0, 0, RowAddress(c, images, row));
  const int line = Divide(row, P.window.x.positions);
  const int plane = Divide(line, P.window.y.positions);
  const int image = Divide(plane, P.window.z.positions);
  const int x = (row - line * P.window.x.positions.size) * P.window.x.stride - P.window.x.pad;
  const int y = (line - plane * P.window.y.positions.size) * P.window.y.stride - P.window.y.pad;
  const int z = (plane - image * P.window.z.positions.size) * P.window.z.stride - P.window.z.pad;
  return Ivec4(x, y, z, RowAddress(c, images, image) + x * P.window.x.step + y * P.window.y.step + z * P.window.z.step);
}

ivec4 TapOffset(const Context c, const int tap) {
  const int line = Divide(tap, P.window.x.taps);
  const int plane = Divide(line, P.window.y.taps);
  const int x = (tap - line * P.window.x.taps.size) * P.window.x.dilation;
  const int y = (line - plane * P.window.y.taps.size) * P.window.y.dilation;
  const int z = plane * P.window.z.dilation;
  return Ivec4(x, y, z, x * P.window.x.step + y * P.window.y.step + z * P.window.z.step);
}

bool IsInside(const Context c, const ivec4 point) {
  const uvec4 sizes = Uvec4(Uint(P.window.x.size), Uint(P.window.y.size), Uint(P.window.z.size), 0u);
  return Uint(point.x) < sizes.x && Uint(point.y) < sizes.y && Uint(point.z) < sizes.z;
}
