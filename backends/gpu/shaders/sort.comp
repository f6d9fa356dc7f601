// One pass of a merge sort. The first ranks each element within a short run, and the last writes the indices.

#include "params.inc"
#include "sort.inc"
PARAMS(SortParams)
LOCAL(uvec4, LANES)
#include "access.inc"

// An unsigned number, with its low word first, that ascends as the elements do. It takes no float arithmetic, so it
// serves float64, and devices that flush subnormal numbers.
uvec2 KeyOf(const int type, const uvec2 bits) {
  const int bytes = BytesOf(type);
  const uint low = bytes == 8 ? bits.x : 0u;
  const uint high = bytes == 8 ? bits.y : bits.x << (32 - 8 * bytes);
  const uint top = 0x80000000u;
  if ((type & kTruth) != 0) return Uvec2(0u, min(high, 1u));
  if (!IsReal(type)) return Uvec2(low, IsSigned(type) ? high ^ top : high);
  const uint infinite = bytes == 8 ? 0x7FF00000u : bytes == 4 ? 0x7F800000u : 0x7C000000u;
  const uint magnitude = high & ~top;
  if ((magnitude | min(low, 1u)) > infinite) return Uvec2(0u, ~0u);
  return high >= top && (magnitude | low) != 0u ? Uvec2(~low, ~high) : Uvec2(low, magnitude | top);
}

// What the subtraction a - b - borrow takes from the next word.
uint Borrow(const uint a, const uint b, const uint borrow) { return ((~a & b) | (~(a ^ b) & (a - b - borrow))) >> 31; }

// 1 if a comes first, or else 0. No two items of a line are equal. It takes no comparison, whose result Oclgrind can
// make 255.
int Precedes(const uvec4 a, const uvec4 b) { return Int(Borrow(a.y, b.y, Borrow(a.x, b.x, Borrow(a.z, b.z, 0u)))); }
bool Before(const uvec4 a, const uvec4 b) { return Precedes(a, b) != 0; }

void Put(const Context c, const int line, const int run, const int place, const uvec4 item) {
  if (P.span >= P.columns) {
    StoreRaw(c, 8, Address(c, P.y, line, place), Uvec2(item.z, 0u));
  } else {
    VECTORS(c, 0)[line * P.to_pitch + run * min(P.span, P.k) + place] = item;
  }
}

bool IsInside(const Context c, const Spot spot) { return spot.row < P.grid.rows && spot.column < P.columns; }

// What lies beyond the line ranks last.
uvec4 ItemAt(const Context c, const Spot spot) {
  uvec2 key = Uvec2(~0u, ~0u);
  if (IsInside(c, spot)) {
    key = KeyOf(P.x.type, LoadRaw(c, 1, BytesOf(P.x.type), Address(c, P.x, spot.row, spot.column)));
    if (P.descending != 0) key = ~key;
  }
  return Uvec4(key.x, key.y, Uint(spot.column), 0u);
}

// A row of the grid is whole runs, and so is a workgroup, whose items are in local memory.
void Rank(const Context c, const Spot spot) {
  const uvec4 item = Local(c, c.lane);
  const int first = c.lane & -P.span;
  int rank = 0;
  for (int i = first; i < first + P.span; ++i) rank += Precedes(Local(c, i), item);
  if (rank < P.k) Put(c, spot.row, spot.column / P.span, rank, item);
}

// A lane finds how many of the items before its chunk come from each run, and merges on from there.
void Merge(const Context c, const Spot spot) {
  const int run = Divide(spot.column, P.chunks);
  const int first = (spot.column - run * P.chunks.size) * kSortChunk;
  const int kept = min(P.span >> 1, P.k);
  const int a_count = min(P.columns - run * P.span, kept);
  const int b_count = clamp(P.columns - run * P.span - (P.span >> 1), 0, kept);
  const int end = min(first + kSortChunk, min(a_count + b_count, P.k));
  if (spot.row >= P.grid.rows || first >= end) return;

  const int a = spot.row * P.from_pitch + 2 * run * kept;
  const int b = a + kept;
  int i = max(first - b_count, 0);
  for (int most = min(first, a_count); i < most;) {
    const int middle = (i + most) >> 1;
    if (Before(VECTORS(c, 1)[a + middle], VECTORS(c, 1)[b + first - 1 - middle])) {
      i = middle + 1;
    } else {
      most = middle;
    }
  }
  for (int place = first; place < end; ++place) {
    const int j = place - i;
    const bool from_a = j >= b_count || (i < a_count && Before(VECTORS(c, 1)[a + i], VECTORS(c, 1)[b + j]));
    Put(c, spot.row, run, place, VECTORS(c, 1)[from_a ? a + i : b + j]);
    i += from_a ? 1 : 0;
  }
}

void Main(const Context c) {
  const Spot spot = SpotInGrid(c, P.grid);
  if (P.merges == 0) Local(c, c.lane) = ItemAt(c, spot);
  Barrier();  // PoCL miscompiles what follows one that is in a branch.
  if (P.merges != 0) {
    Merge(c, spot);
  } else if (IsInside(c, spot)) {
    Rank(c, spot);
  }
}
