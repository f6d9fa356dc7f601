// Gather and scatter.

#include "params.inc"
PARAMS(IndexingParams)
LOCAL(uint, 1)
#include "access.inc"
#include "math.inc"
#include "values.inc"

// Atomics have only 32 bits, and the host wants the whole index at the first position that has a bad one. So each word
// holds two of its bits below the complement of the position, and the same lane wins them all.
void Report(const Context c, const int operand, const int position, const uvec2 index) {
  for (int i = 0; i < kFaultWords; ++i) {
    const uint bits = (i < 16 ? index.x : index.y) >> (2 * i & 31) & 3u;
    AtomicMax(WORDS(c, 3)[4 * P.first_vector + operand * kFaultWords + i], ~Uint(position) << 2 | bits);
  }
}

// The address in the data, or -1 if an index is out of range. In another piece of a gather's data it may be negative too.
int Pick(const Context c, const int row, const int column) {
  int at = Address(c, P.data, row, column);
  for (int i = 0; i < P.index_count; ++i) {
    const Matrix values = P.indices[i].values;
    const int size = P.indices[i].size;
    const uvec2 index = LoadValue(c, values.binding, values.type, Address(c, values, row, column));
    const int low = Int(index.x);
    if (!WideEqual(index, Wide(low)) || low < -size || low >= size) {
      Report(c, i, Address(c, P.order, row, column), index);
      return -1;
    }
    at += (low < 0 ? low + size : low) * P.indices[i].stride;
  }
  return at;
}

void Act(const Context c, const int row, const int column, const int count) {
  const int picked = Pick(c, row, column);
  if (picked < 0) return;
  const int at = Address(c, P.walked, row, column);
  const int type = P.data.type;
  const int bytes = BytesOf(type);
  if (P.action == kGather) {
    if (picked < P.first || picked >= P.end) return;
    if (P.grid.width == 4) {
      StoreWords(c, at, P.walked.step, count, LoadWords(c, 1, picked, P.data.step, count));
    } else {
      StoreRaw(c, bytes, at, LoadRaw(c, 1, bytes, picked));
    }
    return;
  }

  const int ticket_at = P.tickets.offset + picked;
  const uint ticket = Uint(Address(c, P.order, row, column));
  if (P.action == kClearTickets) {
    WORDS(c, 0)[ticket_at] = 0u;
  } else if (P.action == kTakeTickets) {
    AtomicMax(WORDS(c, 0)[ticket_at], ticket);
  } else if (P.op != kOpInput) {
    const uvec2 update = LoadValue(c, P.walked.binding, type, at);
    StoreValue(c, type, picked, Combine(P.op, type, LoadValue(c, 0, type, picked), update));
  } else if (P.action == kCombine || LoadWord(c, P.tickets.binding, ticket_at) == ticket) {
    StoreRaw(c, bytes, picked, LoadRaw(c, P.walked.binding, bytes, at));
  }
}

// To combine, the grid has a row for each lane, and each is a run of rows of the operands.
void Main(const Context c) {
  const bool in_order = P.action == kCombine;
  const Spot spot = SpotInGrid(c, P.grid);
  if (spot.row >= P.grid.rows) return;
  for (int i = in_order ? P.first : 0; i < (in_order ? P.end : 1); ++i) {
    Act(c, in_order ? spot.row * P.grid.columns + i : spot.row, spot.column, spot.count);
  }
}
