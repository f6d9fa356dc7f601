#include <hwy/cache_control.h>

#include <cstdlib>
#include <cstring>

#include "cpu/simd/vectors.h"

HWY_BEFORE_NAMESPACE();
namespace strida::cpu::STRIDA_ISA {
namespace {

// A copy between matrices that do not overlap. Vectors never reach past an edge: the last one of a row moves back to
// end with it, and copies some elements again. The usual loops take a block by reference and then copy it into
// registers: passed by value, it is reloaded as whole vectors, which wait for the stores of its fields to finish.
template <typename T>
struct Block {
  const T* from;
  int64_t from_row;
  int64_t from_column;
  T* to;
  int64_t to_row;
  int64_t to_column;
  int64_t rows;
  int64_t columns;
  int64_t upcoming = 0;

  Block Turned() const { return {from, from_column, from_row, to, to_column, to_row, columns, rows, upcoming}; }
  const T* Column(int64_t c) const { return from + c * from_column; }
  T* Row(int64_t r) const { return to + r * to_row; }
};

// A transposition whose lines start wherever its tables say.
template <typename T>
struct ListedBlock : TransposeArgs {
  const T* Column(int64_t c) const { return reinterpret_cast<const T*>(from) + column_starts[c]; }
  T* Row(int64_t r) const { return reinterpret_cast<T*>(to) + row_starts[r]; }
};

// Calls visit(start) for spans of `width` that cover [0, size), which is no shorter.
template <typename Visit>
HWY_INLINE void Cover(int64_t size, int64_t width, const Visit& visit) {
  for (int64_t i = 0; i < size; i += width) visit(std::min(i, size - width));
}

template <typename T>
void CopyElements(const Block<T>& block) {
  const Block<T> b = block.columns < 8 && block.rows > block.columns ? block.Turned() : block;
  for (int64_t r = 0; r < b.rows; ++r) {
    const T* from = b.from + r * b.from_row;
    T* to = b.to + r * b.to_row;
#pragma GCC unroll 4
    for (int64_t c = 0; c < b.columns; ++c) std::memcpy(to + c * b.to_column, from + c * b.from_column, sizeof(T));
  }
}

// Rows that are contiguous on both sides.
template <typename T>
void CopyRuns(const Block<T>& b) {
  for (int64_t r = 0; r < b.rows; ++r) std::memcpy(b.Row(r), b.from + r * b.from_row, b.columns * sizeof(T));
}

#if HWY_TARGET != HWY_SCALAR

template <typename Tag>
HWY_INLINE hn::Vec<Tag> Reversed(Tag tag, hn::Vec<Tag> lanes) {
  if constexpr (sizeof(hn::TFromD<Tag>) > 1) {
    return hn::Reverse(tag, lanes);
  } else {
    const hn::Repartition<uint16_t, Tag> pair_tag;
    auto pairs = hn::BitCast(pair_tag, lanes);
    if constexpr (hn::MaxLanes(Tag()) > 2) pairs = hn::Reverse(pair_tag, pairs);
    return hn::BitCast(tag, hn::Or(hn::ShiftLeft<8>(pairs), hn::ShiftRight<8>(pairs)));
  }
}

// Rows that are contiguous in the target, and in the source are contiguous, one value or reversed. The vectors are the
// widest that fit in a row.
template <typename T, int kWidth = HWY_LANES(T)>
void CopyRows(const Block<T>& block) {
  if (block.columns < kWidth) {
    if constexpr (kWidth > 2) return CopyRows<T, kWidth / 2>(block);
    return CopyElements(block);
  }
  const Block<T> b = block;
  const hn::FixedTag<T, kWidth> tag;
  const int64_t last = b.columns - kWidth;
  const auto each = [&](const auto& load) STRIDA_INLINE_LAMBDA {
    for (int64_t r = 0; r < b.rows; ++r) {
      const T* from = b.from + r * b.from_row;
      T* to = b.Row(r);
      hn::StoreU(load(from, 0), tag, to);
      if constexpr (kWidth == HWY_LANES(T)) {
        // The stores in between are aligned, so that none straddles two cache lines.
        const auto skew = static_cast<int64_t>(reinterpret_cast<uintptr_t>(to) / sizeof(T) % kWidth);
        for (int64_t c = kWidth - skew; c < last; c += kWidth) hn::StoreU(load(from, c), tag, to + c);
      }
      if (last > 0) hn::StoreU(load(from, last), tag, to + last);
    }
  };
  if (b.from_column == 0) {
    each([&](const T* row, int64_t /*c*/) STRIDA_INLINE_LAMBDA { return hn::Set(tag, *row); });
  } else if (b.from_column == -1) {
    each([&](const T* row, int64_t c)
             STRIDA_INLINE_LAMBDA { return Reversed(tag, hn::LoadU(tag, row - c - (kWidth - 1))); });
  } else if (kWidth == HWY_LANES(T) && b.upcoming != 0) {
    each([&](const T* row, int64_t c) STRIDA_INLINE_LAMBDA {
      __builtin_prefetch(row + c + b.upcoming, 0, 2);  // The second level has room for more misses under way.
      return hn::LoadU(tag, row + c);
    });
  } else {
    each([&](const T* row, int64_t c) STRIDA_INLINE_LAMBDA { return hn::LoadU(tag, row + c); });
  }
}

template <int kSide, typename Tag>
HWY_INLINE void TransposeLines(Tag tag, hn::Vec<Tag>* lines) {
  // Each round swaps one bit of the line's number with one bit of the lane's.
  STRIDA_UNROLL
  for (int bit = 1; bit < kSide; bit *= 2) {
    STRIDA_UNROLL
    for (int i = 0; i < kSide; ++i) {
      if ((i & bit) != 0) continue;
      const auto even = hn::ConcatEven(tag, lines[i + bit], lines[i]);
      lines[i + bit] = hn::ConcatOdd(tag, lines[i + bit], lines[i]);
      lines[i] = even;
    }
  }
}

// The source is contiguous along rows and the target along columns. Neither side is shorter than kMinSide.
template <typename T, int kMinSide, typename AnyBlock, int kSide = std::min<int>(HWY_LANES(T), 16)>
void Transpose(const AnyBlock& block, bool prefetch) {
  if constexpr (kSide > kMinSide) {
    if (block.rows < kSide || block.columns < kSide)
      return Transpose<T, kMinSide, AnyBlock, kSide / 2>(block, prefetch);
  }
  const AnyBlock b = block;
  constexpr int64_t kCacheLine = 64 / sizeof(T);
  const hn::FixedTag<T, kSide> tag;
  Cover(b.rows, kSide, [&](int64_t r) STRIDA_INLINE_LAMBDA {
    const int64_t next_r = std::min(r + kSide, b.rows - kSide);
    Cover(b.columns, kSide, [&](int64_t c) STRIDA_INLINE_LAMBDA {
      // There are more lines under way than the hardware's prefetchers follow.
      if (prefetch && r % kCacheLine < kSide) {
        STRIDA_UNROLL
        for (int i = 0; i < kSide; ++i) __builtin_prefetch(b.Column(c + i) + r + 2 * kCacheLine, 0, 2);
      }
      if (prefetch) {
        STRIDA_UNROLL
        for (int i = 0; i < kSide; ++i) __builtin_prefetch(b.Row(next_r + i) + c + kSide - 1, 0, 2);
      }
      hn::Vec<decltype(tag)> lines[kSide];
      STRIDA_UNROLL
      for (int i = 0; i < kSide; ++i) lines[i] = hn::LoadU(tag, b.Column(c + i) + r);
      TransposeLines<kSide>(tag, lines);
      STRIDA_UNROLL
      for (int i = 0; i < kSide; ++i) hn::StoreU(lines[i], tag, b.Row(r + i) + c);
    });
  });
}

template <typename T>
void TransposeListed(const TransposeArgs& args) {
  Transpose<T, TransposeArgs::kMinSide>(ListedBlock<T>{args}, args.prefetch);
}

// A transposition to two, three or four columns that leave no gaps in the target.
template <typename T>
void Interleave(const Block<T> b) {
  const hn::ScalableTag<T> tag;
  Cover(b.rows, HWY_LANES(T), [&](int64_t r) STRIDA_INLINE_LAMBDA {
    const auto column = [&](int c) STRIDA_INLINE_LAMBDA { return hn::LoadU(tag, b.from + c * b.from_column + r); };
    T* to = b.to + r * b.columns;
    if (b.columns == 2) hn::StoreInterleaved2(column(0), column(1), tag, to);
    if (b.columns == 3) hn::StoreInterleaved3(column(0), column(1), column(2), tag, to);
    if (b.columns == 4) hn::StoreInterleaved4(column(0), column(1), column(2), column(3), tag, to);
  });
}

// A transposition from two, three or four rows that leave no gaps in the source.
template <typename T>
void Deinterleave(const Block<T> b) {
  const hn::ScalableTag<T> tag;
  Cover(b.columns, HWY_LANES(T), [&](int64_t c) STRIDA_INLINE_LAMBDA {
    hn::Vec<decltype(tag)> rows[4] = {hn::Zero(tag), hn::Zero(tag), hn::Zero(tag), hn::Zero(tag)};
    const T* from = b.from + c * b.rows;
    if (b.rows == 2) hn::LoadInterleaved2(tag, from, rows[0], rows[1]);
    if (b.rows == 3) hn::LoadInterleaved3(tag, from, rows[0], rows[1], rows[2]);
    if (b.rows == 4) hn::LoadInterleaved4(tag, from, rows[0], rows[1], rows[2], rows[3]);
    STRIDA_UNROLL
    for (int r = 0; r < 4; ++r) {
      if (r < b.rows) hn::StoreU(rows[r], tag, b.to + r * b.to_row + c);
    }
  });
}

#if HWY_TARGET == HWY_AVX3
// Between `count` contiguous words, and groups of `width` words that start `period` apart, as in a channel shuffle or
// the columns of boxes. Masks leave the words between alone.
template <bool kSpreads>
void CopySpaced(const uint32_t* from, uint32_t* to, int64_t count, int64_t width, int64_t period) {
  const int64_t groups = kLanes / period;
  uint32_t spaced = 0;
  for (int64_t g = 0; g < groups; ++g) spaced |= ((1U << width) - 1) << (g * period);
  const auto move = [&](uint32_t apart, uint32_t together) STRIDA_INLINE_LAMBDA {
    const __m512i words = _mm512_maskz_loadu_epi32(kSpreads ? together : apart, from);
    const __m512i moved =
        kSpreads ? _mm512_maskz_expand_epi32(apart, words) : _mm512_maskz_compress_epi32(apart, words);
    _mm512_mask_storeu_epi32(to, kSpreads ? apart : together, moved);
  };
  const int64_t step = groups * width;
  for (; count >= step; count -= step) {
    move(spaced, (1U << step) - 1);
    from += kSpreads ? step : groups * period;
    to += kSpreads ? groups * period : step;
  }
  if (count > 0) move(spaced & ((1U << (count / width * period)) - 1), (1U << count) - 1);
}

// Whether the block is such a copy, and has been made.
bool TryCopySpaced(const Block<uint32_t>& b) {
  const auto is_near = [](int64_t period, int64_t width) { return period > width && period <= kLanes / 2; };
  const auto copy = [](const uint32_t* from, int64_t from_period, uint32_t* to, int64_t to_period, int64_t groups,
                       int64_t width) {
    (from_period == width ? CopySpaced<true> : CopySpaced<false>)(from, to, groups * width, width,
                                                                  std::max(from_period, to_period));
  };
  const auto suits = [&](int64_t from_period, int64_t to_period, int64_t groups, int64_t width) {
    return groups >= 8 && std::min(from_period, to_period) == width && is_near(std::max(from_period, to_period), width);
  };
  if (b.from_column == 1 && b.to_column == 1 && suits(b.from_row, b.to_row, b.rows, b.columns)) {
    copy(b.from, b.from_row, b.to, b.to_row, b.rows, b.columns);
    return true;
  }
  // Rows that fill each other's gaps are better transposed together.
  const bool transposes = b.rows > 1 && b.from_row == 1 && b.to_column == 1 && (b.rows == b.from_column || b.rows >= 4);
  if (transposes || !suits(b.from_column, b.to_column, b.columns, 1)) return false;
  for (int64_t r = 0; r < b.rows; ++r)
    copy(b.from + r * b.from_row, b.from_column, b.Row(r), b.to_column, b.columns, 1);
  return true;
}
#endif

template <typename T>
void CopyBlock(const Block<T>& b) {
  // In a row this long, memcpy may write whole cache lines without reading them first, which vector stores cannot.
  constexpr int64_t kLongRow = 2048 / sizeof(T);
  constexpr int64_t kWidth = HWY_LANES(T);
  constexpr int kMinSide = sizeof(T) >= 4 ? 2 : 4;
#if HWY_TARGET == HWY_AVX3
  if constexpr (sizeof(T) == 4) {
    if (TryCopySpaced(b)) return;
  }
#endif
  if (b.to_column != 1) return CopyElements(b);
  // A source with gaps gains more from the prefetches of CopyRows.
  const bool reads_one_run = b.from_column == 1 && (b.rows == 1 || b.from_row == b.columns);
  if (reads_one_run && b.columns >= kLongRow) return CopyRuns(b);
  if (std::abs(b.from_column) <= 1) return CopyRows(b);
  if (b.from_row != 1 || b.rows == 1) return CopyElements(b);
  if (b.columns >= 2 && b.columns <= 4 && b.to_row == b.columns && b.rows >= kWidth) return Interleave(b);
  if (b.rows <= 4 && b.from_column == b.rows && b.columns >= kWidth) return Deinterleave(b);
  if (b.rows < kMinSide || b.columns < kMinSide) return CopyElements(b);
  Transpose<T, kMinSide>(b, /*prefetch=*/false);
}

#else

template <typename T>
void CopyBlock(const Block<T>& b) {
  if (b.from_column != 1 || b.to_column != 1 || b.columns < 8) return CopyElements(b);
  CopyRuns(b);
}

template <typename T>
void TransposeListed(const TransposeArgs& args) {
  const ListedBlock<T> b{args};
  for (int64_t r = 0; r < b.rows; ++r) {
    for (int64_t c = 0; c < b.columns; ++c) std::memcpy(b.Row(r) + c, b.Column(c) + r, sizeof(T));
  }
}

#endif

template <typename T>
void Copy(const Strided& from, const Strided& to, int64_t rows, int64_t columns) {
  Block<T> b{reinterpret_cast<const T*>(from.data),
             from.row_stride,
             from.column_stride,
             reinterpret_cast<T*>(to.data),
             to.row_stride,
             to.column_stride,
             rows,
             columns,
             from.upcoming};
  if (b.to_column != 1 && b.to_row == 1 && rows > 1) b = b.Turned();
  if (b.to_column < 0) {
    b.from += (b.columns - 1) * b.from_column;
    b.to += (b.columns - 1) * b.to_column;
    b.from_column = -b.from_column;
    b.to_column = -b.to_column;
  }
  // Reversed channels are transposed like any others.
  if (b.from_row == -1 && b.from_column > 1) {
    b.from -= b.rows - 1;
    b.to += (b.rows - 1) * b.to_row;
    b.from_row = 1;
    b.to_row = -b.to_row;
  }
  CopyBlock(b);
}

void Stream(const std::byte* from, std::byte* to, int64_t size) {
  // Only whole cache lines go past the caches, since the others must be read anyway.
  constexpr int64_t kLine = 64;
  const hn::ScalableTag<uint8_t> tag;
  const auto head = static_cast<int64_t>(-reinterpret_cast<uintptr_t>(to) % kLine);
  const int64_t end = size - (size - head) % kLine;
  std::memcpy(to, from, head);
  for (int64_t i = head; i < end; i += HWY_LANES(uint8_t)) {
    hn::Stream(hn::LoadU(tag, reinterpret_cast<const uint8_t*>(from + i)), tag, reinterpret_cast<uint8_t*>(to + i));
  }
  std::memcpy(to + end, from + end, size - end);
}

}  // namespace

void AddCopies(Microkernels& table) {
  table.stream = Stream;
  table.end_streams = hwy::FlushStream;
  table.copy[0] = Copy<uint8_t>;
  table.copy[1] = Copy<uint16_t>;
  table.copy[2] = Copy<uint32_t>;
  table.copy[3] = Copy<uint64_t>;
  table.transpose[0] = TransposeListed<uint8_t>;
  table.transpose[1] = TransposeListed<uint16_t>;
  table.transpose[2] = TransposeListed<uint32_t>;
  table.transpose[3] = TransposeListed<uint64_t>;
}

}  // namespace strida::cpu::STRIDA_ISA
HWY_AFTER_NAMESPACE();
