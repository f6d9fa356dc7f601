// Attention whose scores never reach global memory. A team takes four queries through the keys, a stretch at a time.
// First each lane scores four keys, and the team rescales what it has to the largest score so far. Then each lane adds
// some of the stretch's values into four columns.

#include "params.inc"
PARAMS(AttentionParams)
LOCAL(vec4, 4 * LANES)
#include "access.inc"
#include "block.inc"
#include "math.inc"
#include "program.inc"
#include "team.inc"

// The binding is chosen once for all four loads.
Block LoadQueries(const Context c, const ivec4 at, const int count) {
  const int binding = P.q.binding;
  if (P.q.aligned == 0) return LoadBlock(c, binding, false, at, P.q.step, count);
  if (binding < 2) return binding == 0 ? LoadAlignedBlock(c, 0, at) : LoadAlignedBlock(c, 1, at);
  return binding == 2 ? LoadAlignedBlock(c, 2, at) : LoadAlignedBlock(c, 3, at);
}

// A row for each of four keys, and a column for each query.
Block Score(const Context c, const int batch, const int row, const ivec4 queries, const int key) {
  if (key >= P.keys) return Filled(-INFINITE);
  const int at = Address(c, P.k, batch, key);
  Block scores = Filled(0.0f);
  for (int d = 0; d < P.depth; d += 4) {
    const Block q = LoadQueries(c, queries + d * P.q.step, P.depth - d);
    const Block k = LoadFactor(c, 1, P.k, P.k_depth_step, at + d * P.k_depth_step, P.depth - d, P.keys - key);
    scores = AddProduct(scores, q, k);
  }
  for (int i = 0; i < 4; ++i) {
    const Spot spot = SpotAt(c, batch * P.rows + min(row + i, P.rows - 1), key, P.keys);
    scores = Shifted(scores, Masked(Program(spot, scores.r0), spot.count, -INFINITE));
  }
  return Transposed(scores);
}

void Main(const Context c) {
  const int member = c.lane & (P.team - 1);
  const int item = (c.group * LANES + c.lane) / P.team;
  const int band = Divide(item, P.column_tiles);
  const int wanted_batch = Divide(band, P.row_tiles);
  const int row = 4 * (band - wanted_batch * P.row_tiles.size);
  const int batch = min(wanted_batch, P.batches - 1);  // A team beyond the end must still join the barriers.
  const int column = 4 * ((item - band * P.column_tiles.size) * P.across + (member & (P.across - 1)));
  const int values_at = Address(c, P.v, batch, column);
  ivec4 queries = Ivec4(0, 0, 0, 0);
  for (int i = 0; i < 4; ++i) {
    const int at = row + i < P.rows ? RowAddress(c, P.q, batch * P.rows + row + i) : kAbsent;
    queries = Ivec4(queries.y, queries.z, queries.w, at);
  }

  vec4 top = Splat(-3.40282347e38f);  // Finite, so that a stretch that is all masked gives zeros.
  vec4 total = Splat(0.0f);
  Block sum = Filled(0.0f);
  for (int first = 0; first < P.keys; first += 4 * P.team) {
    Block weights = Score(c, batch, row, queries, first + 4 * member);
    const vec4 before = top;
    top = FoldTeam(c, true, fmax(fmax(fmax(weights.r0, weights.r1), fmax(weights.r2, weights.r3)), top), 1, P.team);
    for (int i = 0; i < 4; ++i) weights = Shifted(weights, QuadExp(weights.r0 - top));
    const vec4 scale = QuadExp(before - top);
    total = total * scale + (weights.r0 + weights.r1 + (weights.r2 + weights.r3));
    sum = BlockOf(sum.r0 * scale.x, sum.r1 * scale.y, sum.r2 * scale.z, sum.r3 * scale.w);

    StashBlock(c, c.lane, LANES, Transposed(weights));
    Barrier();
    for (int other = member / P.across; other < P.team; other += P.team / P.across) {
      const int key = first + 4 * other;
      const int at = values_at + key * P.v_key_step;
      const Block values = LoadFactor(c, 2, P.v, P.v_key_step, at, P.keys - key, P.columns - column);
      sum = AddProduct(sum, FetchBlock(c, c.lane - member + other, LANES), values);
    }
    Barrier();
  }

  total = FoldTeam(c, false, total, 1, P.team);
  const bool stores = wanted_batch == batch && member < P.across && column < P.columns;
  for (int i = 0; i < 4; ++i, sum = Shifted(sum, sum.r0), total = total.yzwx) {
    const vec4 result = FoldTeam(c, false, sum.r0, P.across, P.team) / total.x;
    const bool undefined = IsNan(total.x) || total.x == 0.0f;
    // Lanes meet again after an `if`, but need not after a `continue`, and the next turn has barriers.
    if (stores && row + i < P.rows) {
      StoreQuad(SpotAt(c, batch * P.rows + row + i, column, P.columns), P.y,
                undefined ? Splat(P.nan_is_zero != 0 ? 0.0f : NOT_A_NUMBER) : result);
    }
  }
}
