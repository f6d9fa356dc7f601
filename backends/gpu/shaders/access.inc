// Finding, loading and storing the floats of a Matrix, four columns at a time. The output is always binding 0.

#define INFINITE AsFloat(0x7F800000u)

// The min keeps a compiler from narrowing this to four bits, which Oclgrind gets wrong.
int BytesOf(const int type) { return min(type & 15, 8); }
bool IsReal(const int type) { return (type & kReal) != 0; }
bool IsSigned(const int type) { return (type & kSigned) != 0; }

int Divide(const int n, const Divisor divisor) { return Int((mul_hi(Uint(n), divisor.magic) + Uint(n)) >> divisor.shift); }

int RowAddress(const Context c, const Matrix matrix, const int row) {
  uint quotient = Uint(row);
  uint at = Uint(matrix.offset) + quotient * Uint(matrix.stride);
  for (int i = matrix.first_axis; i < matrix.end_axis; ++i) {
    const uvec4 axis = Tail(c, i);
    quotient = (mul_hi(quotient, axis.x) + quotient) >> axis.y;
    at += quotient * axis.z;
  }
  return Int(at);
}

int Address(const Context c, const Matrix matrix, const int row, const int column) {
  return RowAddress(c, matrix, row) + column * matrix.step;
}

// Where a lane is in a matrix, and how many columns there are from it on.
STRUCT(Spot) {
  Context c;
  int row;
  int column;
  int count;
};

Spot SpotAt(const Context c, const int row, const int column, const int columns) {
  const Spot spot = {c, row, column, columns - column};
  return spot;
}

// Lanes beyond the end get a row beyond the last.
Spot SpotInGrid(const Context c, const Grid grid) {
  const int item = c.group * LANES + c.lane;
  const int row = Divide(item, grid.pieces);
  return SpotAt(c, row, (item - row * grid.pieces.size) * grid.width, grid.columns);
}

bool IsVector(const int at, const int step, const int count) { return step == 1 && count >= 4 && (at & 3) == 0; }

// If there are fewer than four, the last is repeated.
uvec4 LoadWords(const Context c, const int binding, const int at, const int step, const int count) {
  if (IsVector(at, step, count)) return LoadVector(c, binding, at >> 2);
  return Uvec4(LoadWord(c, binding, at), LoadWord(c, binding, at + min(1, count - 1) * step),
               LoadWord(c, binding, at + min(2, count - 1) * step),
               LoadWord(c, binding, at + min(3, count - 1) * step));
}

vec4 LoadQuad(const Context c, const int binding, const int at, const int step, const int count) {
  return AsVec4(LoadWords(c, binding, at, step, count));
}

void StoreWords(const Context c, const int at, const int step, const int count, const uvec4 words) {
  if (IsVector(at, step, count)) {
    VECTORS(c, 0)[at >> 2] = words;
    return;
  }
  WORDS(c, 0)[at] = words.x;
  if (count > 1) WORDS(c, 0)[at + step] = words.y;
  if (count > 2) WORDS(c, 0)[at + 2 * step] = words.z;
  if (count > 3) WORDS(c, 0)[at + 3 * step] = words.w;
}

void StoreQuad(const Spot spot, const Matrix y, const vec4 quad) {
  StoreWords(spot.c, Address(spot.c, y, spot.row, spot.column), y.step, spot.count, AsUvec4(quad));
}

// An element of one, two or four bytes.
uint LoadBits(const Context c, const int binding, const int bytes, const int at) {
  return bytes == 4 ? LoadWord(c, binding, at) : LoadNarrow(c, binding, bytes, at);
}

void StoreBits(const Context c, const int bytes, const int at, const uint bits) {
  if (bytes == 4) {
    WORDS(c, 0)[at] = bits;
  } else {
    StoreNarrow(c, bytes, at, bits);
  }
}

// An element of any size, as it is.
uvec2 LoadRaw(const Context c, const int binding, const int bytes, const int at) {
  if (bytes == 8) return Uvec2(LoadWord(c, binding, 2 * at), LoadWord(c, binding, 2 * at + 1));
  return Uvec2(LoadBits(c, binding, bytes, at), 0u);
}

void StoreRaw(const Context c, const int bytes, const int at, const uvec2 bits) {
  if (bytes == 8) {
    WORDS(c, 0)[2 * at] = bits.x;
    WORDS(c, 0)[2 * at + 1] = bits.y;
  } else {
    StoreBits(c, bytes, at, bits.x);
  }
}

// The first `count` components, of at least one, and then `filler`.
vec4 Masked(const vec4 quad, const int count, const float filler) {
  return Vec4(quad.x, count > 1 ? quad.y : filler, count > 2 ? quad.z : filler, count > 3 ? quad.w : filler);
}
