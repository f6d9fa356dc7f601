// A raster whose sides are contiguous along different axes. A workgroup turns one tile in local memory, so that both
// its reads and its writes are runs.

#include "params.inc"
PARAMS(RasterParams)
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
  const int columns = region.columns - tile % across * kTileSide;
  const int rows = region.rows - tile / across % down * kTileSide;

  for (int i = c.lane; i < kTileSide * kTileSide; i += LANES) {
    const int row = i % kTileSide;
    const int column = i / kTileSide;
    if (row >= rows || column >= columns) continue;
    const int at = Int(corner.from.x) + column * region.from_column_stride + row;
    Local(c, Cell(row, column)) = LoadBits(c, region.binding, region.unit_bytes, at);
  }
  Barrier();
  for (int i = c.lane; i < kTileSide * kTileSide; i += LANES) {
    const int row = i / kTileSide;
    const int column = i % kTileSide;
    if (row >= rows || column >= columns) continue;
    StoreBits(c, region.unit_bytes, Int(corner.to.x) + row * region.to_row_stride + column, Local(c, Cell(row, column)));
  }
}
