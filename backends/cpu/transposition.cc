#include "cpu/transposition.h"

#include <utility>

namespace strida::cpu {
namespace {

constexpr int kTo = 0;
constexpr int kFrom = 1;

constexpr int64_t kLongRun = 128;  // A side takes no more axes once it has this many elements.
constexpr int64_t kBlockRows = 512;
constexpr int64_t kBlockColumns = 160;

}  // namespace

Transposition::Transposition(const Context& context, const Operand& from, const Operand& to, Slots slots)
    : outer_(std::array{&to.layout, &from.layout}),
      size_(SizeOf(to.type)),
      transpose_(context.Transposer(size_)),
      from_(from),
      to_(to),
      slots_(slots) {
  if (outer_.inner_stride(kFrom) == 0 || !columns_.Extend(outer_, kTo)) return;
  // An axis may continue both runs, so the shorter one chooses first.
  for (bool extended = true; extended;) {
    extended = columns_.length < rows_.length ? columns_.Extend(outer_, kTo) || rows_.Extend(outer_, kFrom)
                                              : rows_.Extend(outer_, kFrom) || columns_.Extend(outer_, kTo);
  }
  rows_.Cut(kBlockRows);
  columns_.Cut(kBlockColumns);
  prefetch_ = IsFar(to) && rows_.length >= 4 * int64_t{kMaxLanes};
}

void Transposition::Run(int64_t begin, int64_t end) const {
  int64_t row_starts[kBlockRows + 2 * kMaxLanes];
  int64_t column_starts[kBlockColumns + 2 * kMaxLanes];
  TransposeArgs args = {.column_starts = column_starts, .row_starts = row_starts, .prefetch = prefetch_};
  const int64_t blocks = rows_.blocks * columns_.blocks;
  int64_t listed_row = -1;
  int64_t listed_column = -1;
  int64_t block = begin;
  outer_.ForEach(begin / blocks, CeilDiv(end, blocks), [&](const Walker::Offsets& at) {
    do {
      const int64_t row = block % blocks / columns_.blocks;
      const int64_t column = block % columns_.blocks;
      if (std::exchange(listed_row, row) != row) args.rows = rows_.List(row, row_starts);
      if (std::exchange(listed_column, column) != column) args.columns = columns_.List(column, column_starts);
      args.from = HostBase(from_, slots_) + (at[kFrom] + rows_.Start(row)) * size_;
      args.to = HostBase(to_, slots_) + (at[kTo] + columns_.Start(column)) * size_;
      transpose_(args);
    } while (++block < end && block % blocks != 0);
  });
}

bool Transposition::Side::Extend(Walker& walker, int operand) {
  for (int axis = 0; axis < walker.rank() && length < kLongRun; ++axis) {
    if (walker.stride(operand, axis) != length || walker.size(axis) == 1) continue;
    sizes[rank] = walker.size(axis);
    strides[rank++] = walker.stride(1 - operand, axis);
    length *= walker.size(axis);
    walker.RemoveAxis(axis);
    return true;
  }
  return false;
}

void Transposition::Side::Cut(int64_t block_length) { blocks = CeilDiv(length, block_length); }

// Blocks are nearly equal, and all but the last are whole vectors.
int64_t Transposition::Side::Start(int64_t block) const {
  return block == blocks ? length : length / kMaxLanes * block / blocks * kMaxLanes;
}

int64_t Transposition::Side::List(int64_t block, int64_t* starts) const {
  const int64_t first = Start(block);
  const int64_t count = Start(block + 1) - first;
  for (int64_t i = 0; i < count;) {
    int64_t start = 0;
    int64_t position = first + i;
    const int64_t stop = std::min(count, i + sizes[0] - position % sizes[0]);
    for (int axis = 0; axis < rank; position /= sizes[axis++]) start += position % sizes[axis] * strides[axis];
    for (; i < stop; ++i, start += strides[0]) starts[i] = start;
  }
  return count;
}

}  // namespace strida::cpu
