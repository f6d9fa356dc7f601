// Matmul and convolution. Each lane sums a block of the output, taking four k at a time. Windows are read where they
// lie, so there is no im2col buffer.

#include "access.inc"
#include "block.inc"
#include "four_windows.inc"
#include "math.inc"
#include "program.inc"

// Where a lane is along the sum: in one tap, for which it has its addresses.
STRUCT(Cursor) {
  ivec4 at;
  int k;
};

// Each cursor goes to a quad of the whole sum. Beyond the end it finds zeros.
Cursor SeekA(const Context c, const Origins origins, const int batch, const int quad) {
  const int tap = Divide(quad, P.depth_quads);
  const ivec4 at = tap < P.window.taps ? TapAddresses(c, origins, tap) : Ivec4(kAbsent, kAbsent, kAbsent, kAbsent);
  const Cursor cursor = {at + batch * P.batch_depth * P.a.step, 4 * (quad - tap * P.depth_quads.size)};
  return cursor;
}

// The address is in x, and the columns that it has in y.
Cursor SeekB(const Context c, const int column, const int batch, const int quad) {
  const int tap = Divide(quad, P.depth_quads);
  const int at = Address(c, P.b, batch * P.window.taps + tap, column);
  const Cursor cursor = {Ivec4(at, tap < P.window.taps ? P.columns - column : 0, 0, 0),
                         4 * (quad - tap * P.depth_quads.size)};
  return cursor;
}

void Main(const Context c) {
  const int x = c.lane & (P.across - 1);
  const int y = c.lane / P.across;
  const int down = LANES / P.across;
  const bool split = P.method == kSplit;
  const bool staged = STAGES != 0 && P.method == kStaged;

  const int band = Divide(c.group, P.column_tiles);
  const int batch = Divide(band, P.row_tiles);
  const int column = 4 * ((c.group - band * P.column_tiles.size) * P.across + x);
  const int row_tile = band - batch * P.row_tiles.size;
  const int row = 4 * (split ? row_tile : row_tile * down + y);
  const Origins origins = FindOrigins(c, P.a, batch * P.batch_rows + row, P.rows - row);

  // Staged lanes form a square. Each loads one block of either factor, and uses those of its row and its column.
  const int slices = P.method == kDirect ? 1 : down;
  const int a_slice = staged ? x : y & (slices - 1);
  const int b_slice = y & (slices - 1);
  Cursor a = {Ivec4(0, 0, 0, 0), P.depth};
  Cursor b = a;
  Block sum = Filled(0.0f);
  for (int quad = 0; quad < P.window.taps * P.depth_quads.size; quad += slices) {
    if (a.k >= P.depth) a = SeekA(c, origins, batch, quad + a_slice);
    if (b.k >= P.depth) b = SeekB(c, column, batch, quad + b_slice);
    const Block left = LoadBlock(c, 1, P.a.aligned != 0, a.at + a.k * P.a.step, P.a.step, P.depth - a.k);
    const Block right = LoadFactor(c, 2, P.b, P.depth_step, b.at.x + b.k * P.depth_step, P.depth - b.k, b.at.y);
    a.k += 4 * slices;
    b.k += 4 * slices;
#if STAGES
    if (staged) {
      StashBlock(c, 8 * x + y, 64, left);
      StashBlock(c, 256 + c.lane, 64, right);
      Barrier();
      for (int i = 0; i < 8; ++i) {
        sum = AddProduct(sum, FetchBlock(c, 8 * i + y, 64), FetchBlock(c, 256 + 8 * i + x, 64));
      }
      Barrier();
      continue;
    }
#endif
    if (P.rows == 1) {
      sum.r0 = AddRowProduct(sum.r0, left.r0, right);
    } else {
      sum = AddProduct(sum, left, right);
    }
  }

  if (split) StashBlock(c, c.lane, LANES, sum);
  Barrier();
  if (column >= P.columns || (split && y > 0)) return;
  const int first_column = batch * P.batch_columns;
  for (int i = 0; i < min(P.rows - row, 4); ++i, sum = Shifted(sum, sum.r0)) {
    for (int other = x + P.across; other < (split ? LANES : 0); other += P.across) sum.r0 += Local(c, i * LANES + other);
    const Spot spot = SpotAt(c, batch * P.batch_rows + row + i, first_column + column, first_column + P.columns);
    StoreQuad(spot, P.y, Program(spot, sum.r0));
  }
}
