// Matmul and convolution. Each lane sums a block of the output, taking four k at a time. Windows are read where they
// lie, so there is no im2col buffer.

#include "access.inc"
#include "block.inc"
#include "math.inc"
#include "program.inc"
#include "window.inc"
#if CODED
#include "coded.inc"
#endif

// Of four consecutive output rows.
STRUCT(Origins) {
  ivec4 r0;
  ivec4 r1;
  ivec4 r2;
  ivec4 r3;
};

// Rows from `count` on lie outside the input.
Origins FindOrigins(const Context c, const int row, const int count) {
  const ivec4 outside = Ivec4(kAbsent, 0, 0, 0);
  Origins origins = {outside, outside, outside, outside};
  for (int i = 0; i < 4; ++i) {
    const Origins moved = {origins.r1, origins.r2, origins.r3, i < count ? WindowOrigin(c, P.a, row + i) : outside};
    origins = moved;
  }
  return origins;
}

int AddressIfInside(const Context c, const ivec4 point) { return IsInside(c, point) ? point.w : kAbsent; }

// What a lane multiplies in one tap.
STRUCT(Tap) {
  ivec4 a;
  int b;
  int columns;
};

Block LoadA(const Context c, const Tap tap, const int k) {
  const ivec4 at = k < P.depth ? tap.a + k * P.a.step : Ivec4(kAbsent, kAbsent, kAbsent, kAbsent);
  return LoadBlock(c, 1, P.a.aligned != 0, at, P.a.step, P.depth - k);
}

#if CODED
#define AddressOfB(c, row, column) (row) * P.depth
#define QuadOf(tap) ((P.columns - (tap).columns) >> 2)
Block LoadB(const Context c, const Tap tap, const int k) { return LoadCoded(c, tap.b + k, QuadOf(tap), P.depth - k); }
#else
#define AddressOfB(c, row, column) Address(c, P.b, row, column)
Block LoadB(const Context c, const Tap tap, const int k) {
  return LoadFactor(c, 2, P.b, P.depth_step, tap.b + k * P.depth_step, P.depth - k, tap.columns);
}
#endif

Tap TapAt(const Context c, const Origins origins, const int batch, const int column, const int t) {
  ivec4 offset = TapOffset(c, t);
  offset.w += batch * P.batch_depth * P.a.step;
  const Tap tap = {Ivec4(AddressIfInside(c, origins.r0 + offset), AddressIfInside(c, origins.r1 + offset),
                         AddressIfInside(c, origins.r2 + offset), AddressIfInside(c, origins.r3 + offset)),
                   AddressOfB(c, batch * P.window.taps + t, column), P.columns - column};
  return tap;
}

#if HALVES
#include "halves.inc"
#endif

// The usual case, in which the loop has only loads and multiplications: both factors are rows of whole vectors. Absent
// rows are summed from the place of one that is there, and then put back as they were.
Block AddVectors(const Context c, const bool one_row, const Block before, const Tap tap, const int first,
                 const int slices) {
  const int present = max(max(tap.a.x, tap.a.y), max(tap.a.z, tap.a.w));
  if (present < 0 || tap.columns <= 0) return before;
  const ivec4 a = Ivec4(tap.a.x < 0 ? present : tap.a.x, tap.a.y < 0 ? present : tap.a.y,
                        tap.a.z < 0 ? present : tap.a.z, tap.a.w < 0 ? present : tap.a.w) >> 2;
  const int apart = P.depth_step >> 2;
  const int quads = P.depth >> 2;
  Block sum = before;
  for (int quad = first, b = (tap.b >> 2) + 4 * first * apart; quad < quads; quad += slices, b += 4 * slices * apart) {
    const Block right = BlockOf(AsVec4(VECTORS(c, 2)[b]), AsVec4(VECTORS(c, 2)[b + apart]),
                                AsVec4(VECTORS(c, 2)[b + 2 * apart]), AsVec4(VECTORS(c, 2)[b + 3 * apart]));
    sum.r0 = AddRowProduct(sum.r0, AsVec4(VECTORS(c, 1)[a.x + quad]), right);
    if (one_row) continue;
    sum.r1 = AddRowProduct(sum.r1, AsVec4(VECTORS(c, 1)[a.y + quad]), right);
    sum.r2 = AddRowProduct(sum.r2, AsVec4(VECTORS(c, 1)[a.z + quad]), right);
    sum.r3 = AddRowProduct(sum.r3, AsVec4(VECTORS(c, 1)[a.w + quad]), right);
  }
  return BlockOf(tap.a.x < 0 ? before.r0 : sum.r0, tap.a.y < 0 ? before.r1 : sum.r1, tap.a.z < 0 ? before.r2 : sum.r2,
                 tap.a.w < 0 ? before.r3 : sum.r3);
}

#if STAGES
// Staged lanes form a square. Each loads one block of either factor, and uses those of its row and its column.
Block AddStaged(const Context c, const Block before, const Block left, const Block right, const int quads) {
  const int x = c.lane & 7;
  const int y = c.lane >> 3;
  StashBlock(c, 8 * x + y, 64, left);
  StashBlock(c, 256 + c.lane, 64, right);
  Barrier();
  Block sum = before;
  for (int i = 0; i < quads; ++i) {
    sum = AddProduct(sum, FetchBlock(c, 8 * i + y, 64), FetchBlock(c, 256 + 8 * i + x, 64));
  }
  Barrier();
  return sum;
}
#else
#define AddStaged(c, before, left, right, quads) before
#endif

void Main(const Context c) {
  const int x = c.lane & (P.across - 1);
  const int y = c.lane / P.across;
  const int down = LANES / P.across;
  const bool split = P.slices > 1;
  const bool staged = STAGES != 0 && P.staged != 0;
  const bool vectors = CODED == 0 && !staged && P.a.aligned != 0 && P.b.aligned != 0 && P.b.step == 1;
  const int slices = staged ? down : P.slices;
  const int slice = y & (slices - 1);

  const int band = Divide(c.group, P.column_tiles);
  const int batch = Divide(band, P.row_tiles);
  const int column = 4 * ((c.group - band * P.column_tiles.size) * P.across + x);
  const int row_tile = band - batch * P.row_tiles.size;
  const int row = 4 * ((row_tile * down + y) / P.slices);
  const Origins origins = FindOrigins(c, batch * P.batch_rows + row, P.rows - row);

  Block sum = Filled(0.0f);
  int taps = P.window.taps;
#if HALVES
  const HalfSums halves = SumInHalves(c, origins, batch, column, slice, slices);
  if (halves.valid) {
    sum = halves.sum;
    taps = 0;
  }
#endif
  for (int t = 0; t < taps; ++t) {
    const Tap tap = TapAt(c, origins, batch, column, t);
    if (vectors && P.rows == 1) sum = AddVectors(c, true, sum, tap, slice, slices);
    if (vectors && P.rows > 1) sum = AddVectors(c, false, sum, tap, slice, slices);
    for (int k = 0; k < (vectors ? 0 : P.depth); k += 4 * slices) {
      const Block left = LoadA(c, tap, k + 4 * (staged ? x : slice));
      const Block right = LoadB(c, tap, k + 4 * slice);
      sum = staged ? AddStaged(c, sum, left, right, min((P.depth - k + 3) >> 2, 8)) : AddProduct(sum, left, right);
    }
  }

  if (split) StashBlock(c, c.lane, LANES, sum);
  Barrier();
  if (column >= P.columns) return;
  const int first_column = batch * P.batch_columns;
  // The slices of a block finish different rows of it.
  for (int i = split ? slice : 0; i < min(P.rows - row, 4); i += P.slices, sum = Shifted(sum, sum.r0)) {
    if (split) sum.r0 = Splat(0.0f);
    for (int other = 0; other < (split ? slices : 0); ++other) {
      sum.r0 += Local(c, i * LANES + c.lane + (other - slice) * P.across);
    }
    const Spot spot = SpotAt(c, batch * P.batch_rows + row + i, first_column + column, first_column + P.columns);
    StoreQuad(spot, P.y, Program(spot, sum.r0));
  }
}
