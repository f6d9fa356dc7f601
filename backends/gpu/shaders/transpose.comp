// A raster whose sides are contiguous along different axes. A workgroup turns one tile in local memory, so that both
// its reads and its writes are runs.

#include "params.inc"
PARAMS(RasterParams)
CONSTANT(kTileSide, TILE_SIDE(LANES))
LOCAL(uint, kTileSide* kTileSide)
#include "access.inc"
#include "regions.inc"

// Each row is rotated, which spreads a column over the banks without padding.
int Cell(const int row, const int column) { return row * kTileSide + ((row + column) & (kTileSide - 1)); }

void Main(const Context c) {
  const RegionRecord region = FindRegion(c);
  const int tile = c.group - region.first_group;
  const Places corner = Locate(c, region, Uvec4(Uint(tile), 0u, 0u, 0u));
  const int across = (region.columns + kTileSide - 1) / kTileSide;
  const int down = (region.rows + kTileSide - 1) / kTileSide;
  const int last_column = min(region.columns - tile % across * kTileSide, Int(kTileSide)) - 1;
  const int last_row = min(region.rows - tile / across % down * kTileSide, Int(kTileSide)) - 1;

  // Cells beyond the edges repeat others, so that no load waits for a branch.
  for (int i = c.lane; i < kTileSide * kTileSide / 4; i += LANES) {
    const int row = i & (kTileSide - 1);
    const int column = 4 * (i / kTileSide);
    const uvec4 columns = Four(min(column, last_column), 1, last_column + 1);
    const uvec4 at = corner.from.x + Uint(min(row, last_row)) + columns * Uint(region.from_column_stride);
    const uvec4 units = LoadUnits(c, region.binding, region.unit_bytes, at);
    Local(c, Cell(row, column)) = units.x;
    Local(c, Cell(row, column + 1)) = units.y;
    Local(c, Cell(row, column + 2)) = units.z;
    Local(c, Cell(row, column + 3)) = units.w;
  }
  Barrier();

  // As in a copy, narrow units go side by side from the start of a word. A row's first lane then has one more four.
  const bool narrow = region.unit_bytes < 4;
  for (int i = c.lane; i < (last_row + 1) * kTileSide / 4; i += LANES) {
    const int row = i / (kTileSide / 4);
    const int member = i & (kTileSide / 4 - 1);
    const uint line = corner.to.x + Uint(row * region.to_row_stride);
    for (int column = narrow ? 4 * member - Int(line & 3u) : member; column <= last_column; column += kTileSide) {
      const uvec4 at = Four(column, narrow ? 1 : kTileSide / 4, last_column + 1);
      const uvec4 units = Uvec4(Local(c, Cell(row, Int(at.x))), Local(c, Cell(row, Int(at.y))),
                                Local(c, Cell(row, Int(at.z))), Local(c, Cell(row, Int(at.w))));
      StoreUnits(c, region.unit_bytes, line + at, units);
    }
  }
}
