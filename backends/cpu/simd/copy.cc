#include <cstdlib>
#include <cstring>

#include "cpu/simd/vectors.h"

HWY_BEFORE_NAMESPACE();
namespace strida::cpu::STRIDA_ISA {
namespace {

// A copy between matrices that do not overlap. Vectors never reach past an edge: the last one of a row moves back to
// end with it, and copies some elements again.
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

  Block Turned() const { return {from, from_column, from_row, to, to_column, to_row, columns, rows}; }
};

// Calls visit(start) for spans of `width` that cover [0, size), which is no shorter.
template <typename Visit>
HWY_INLINE void Cover(int64_t size, int64_t width, const Visit& visit) {
  for (int64_t i = 0; i < size; i += width) visit(std::min(i, size - width));
}

template <typename T>
void CopyElements(Block<T> b) {
  if (b.columns < 8 && b.rows > b.columns) b = b.Turned();
  for (int64_t r = 0; r < b.rows; ++r) {
    const T* from = b.from + r * b.from_row;
    T* to = b.to + r * b.to_row;
#pragma GCC unroll 4
    for (int64_t c = 0; c < b.columns; ++c) std::memcpy(to + c * b.to_column, from + c * b.from_column, sizeof(T));
  }
}

#if HWY_TARGET != HWY_SCALAR

// Rows that are contiguous in the target, and in the source are contiguous, one value or reversed.
template <typename T, int kWidth = HWY_LANES(T)>
void CopyRows(const Block<T> b) {
  if (b.columns < kWidth) {
    if constexpr (kWidth * sizeof(T) > 16 || (kWidth > 2 && sizeof(T) == 4)) return CopyRows<T, kWidth / 2>(b);
    return CopyElements(b);
  }
  const hn::FixedTag<T, kWidth> tag;
  const auto each = [&](const auto& load) STRIDA_INLINE_LAMBDA {
    for (int64_t r = 0; r < b.rows; ++r) {
      const T* from = b.from + r * b.from_row;
      T* to = b.to + r * b.to_row;
      Cover(b.columns, kWidth, [&](int64_t c) STRIDA_INLINE_LAMBDA { hn::StoreU(load(from, c), tag, to + c); });
    }
  };
  if (b.from_column == 1) {
    return each([&](const T* row, int64_t c) STRIDA_INLINE_LAMBDA { return hn::LoadU(tag, row + c); });
  }
  if (b.from_column == 0) {
    return each([&](const T* row, int64_t /*c*/) STRIDA_INLINE_LAMBDA { return hn::Set(tag, *row); });
  }
  if constexpr (sizeof(T) >= 4) {
    if (b.from_column == -1) {
      return each([&](const T* row, int64_t c)
                      STRIDA_INLINE_LAMBDA { return hn::Reverse(tag, hn::LoadU(tag, row - c - (kWidth - 1))); });
    }
  }
  CopyElements(b);
}

// The source is contiguous along rows and the target along columns.
template <typename T, int kSide = std::min<int>(HWY_LANES(T), 16)>
void Transpose(const Block<T> b) {
  if (b.rows < kSide || b.columns < kSide) {
    if constexpr (kSide * sizeof(T) > 16) return Transpose<T, kSide / 2>(b);
    return CopyElements(b);
  }
  const hn::FixedTag<T, kSide> tag;
  Cover(b.rows, kSide, [&](int64_t r) STRIDA_INLINE_LAMBDA {
    Cover(b.columns, kSide, [&](int64_t c) STRIDA_INLINE_LAMBDA {
      hn::Vec<decltype(tag)> lines[kSide];
      STRIDA_UNROLL
      for (int i = 0; i < kSide; ++i) lines[i] = hn::LoadU(tag, b.from + (c + i) * b.from_column + r);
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
      STRIDA_UNROLL
      for (int i = 0; i < kSide; ++i) hn::StoreU(lines[i], tag, b.to + (r + i) * b.to_row + c);
    });
  });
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
// Between contiguous rows and every other element, as in a channel shuffle. Masks leave the elements between alone.
void CopyAlternate(const Block<uint32_t> b) {
  for (int64_t r = 0; r < b.rows; ++r) {
    const uint32_t* from = b.from + r * b.from_row;
    uint32_t* to = b.to + r * b.to_row;
    Cover(b.columns, 8, [&](int64_t c) STRIDA_INLINE_LAMBDA {
      constexpr __mmask16 kEven = 0x5555;
      if (b.to_column == 2) {
        const __m256i values = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(from + c));
        _mm512_mask_storeu_epi32(to + 2 * c, kEven, _mm512_maskz_cvtepu32_epi64(0xff, values));
      } else {
        const __m512i values = _mm512_maskz_loadu_epi32(kEven, from + 2 * c);
        _mm256_storeu_si256(reinterpret_cast<__m256i*>(to + c), _mm512_maskz_cvtepi64_epi32(0xff, values));
      }
    });
  }
}
#endif

template <typename T>
void CopyBlock(const Block<T>& b) {
  constexpr int64_t kWidth = HWY_LANES(T);
#if HWY_TARGET == HWY_AVX3
  if constexpr (sizeof(T) == 4) {
    if (b.columns >= 8 && b.from_column > 0 && b.from_column * b.to_column == 2) return CopyAlternate(b);
  }
#endif
  if (b.to_column != 1) return CopyElements(b);
  if (std::abs(b.from_column) <= 1 || b.from_row != 1 || b.rows == 1) return CopyRows(b);
  if constexpr (sizeof(T) == 4 || sizeof(T) == 1) {
    if (b.columns >= 2 && b.columns <= 4 && b.to_row == b.columns && b.rows >= kWidth) return Interleave(b);
    if (b.rows <= 4 && b.from_column == b.rows && b.columns >= kWidth) return Deinterleave(b);
  }
  Transpose(b);
}

#else

template <typename T>
void CopyBlock(const Block<T>& b) {
  if (b.from_column != 1 || b.to_column != 1 || b.columns < 8) return CopyElements(b);
  for (int64_t r = 0; r < b.rows; ++r) std::memcpy(b.to + r * b.to_row, b.from + r * b.from_row, b.columns * sizeof(T));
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
             columns};
  if (b.to_column != 1 && b.to_row == 1 && rows > 1) b = b.Turned();
  if (b.to_column < 0) {
    b.from += (b.columns - 1) * b.from_column;
    b.to += (b.columns - 1) * b.to_column;
    b.from_column = -b.from_column;
    b.to_column = -b.to_column;
  }
  CopyBlock(b);
}

}  // namespace

void AddCopies(Microkernels& table) {
  table.copy[0] = Copy<uint8_t>;
  table.copy[1] = Copy<uint16_t>;
  table.copy[2] = Copy<uint32_t>;
  table.copy[3] = Copy<uint64_t>;
}

}  // namespace strida::cpu::STRIDA_ISA
HWY_AFTER_NAMESPACE();
