#include <cmath>
#include <type_traits>

#include "cpu/simd/folds.h"

// Folds and searches of any type, as plain loops that the compiler vectorises.
HWY_BEFORE_NAMESPACE();
namespace strida::cpu::STRIDA_ISA {
namespace {

using enum MapOp;

// Whether `a` takes the place of `best`, which came first. The first NaN wins.
template <MapOp kOp, typename T>
HWY_INLINE bool Beats(T a, T best) {
  return !(kOp == kMax ? a <= best : a >= best) & !std::isnan(best);
}

template <MapOp kOp, typename Total>
HWY_INLINE Total Combine(Total a, Total b) {
  if constexpr (kOp == kAdd) return a + b;
  if constexpr (kOp == kMul) return a * b;
  if constexpr (kOp == kMax) return std::isnan(a) ? a : a > b ? a : b;
  if constexpr (kOp == kMin) return std::isnan(a) ? a : a < b ? a : b;
}

template <MapOp kOp, typename T, typename Total>
HWY_INLINE void FoldRows(const T* input, int64_t stride, int64_t rows, int64_t columns, Total* totals, bool starts) {
  if (starts) {
#pragma omp simd
    for (int64_t c = 0; c < columns; ++c) totals[c] = input[c];
  }
  int64_t r = starts ? 1 : 0;
  for (; r + 4 <= rows; r += 4) {
    const T* row = input + r * stride;
#pragma omp simd
    for (int64_t c = 0; c < columns; ++c) {
      const Total first = Combine<kOp, Total>(row[c], row[c + stride]);
      const Total second = Combine<kOp, Total>(row[c + 2 * stride], row[c + 3 * stride]);
      totals[c] = Combine<kOp>(totals[c], Combine<kOp>(first, second));
    }
  }
  for (; r < rows; ++r) {
#pragma omp simd
    for (int64_t c = 0; c < columns; ++c) totals[c] = Combine<kOp, Total>(totals[c], input[r * stride + c]);
  }
}

template <MapOp kOp, typename T, typename Total>
HWY_INLINE Total FoldRun(const T* input, int64_t count) {
  Total total = input[0];
  int64_t i = 1;
  // The compiler may reorder integers by itself, but floats need their lanes spelled out.
  if constexpr (constexpr int64_t kWidth = 32; std::is_floating_point_v<T>) {
    if (count >= 2 * kWidth) {
      Total lanes[kWidth];
      FoldRows<kOp>(input + 1, kWidth, (count - 1) / kWidth, kWidth, lanes, true);
      for (const Total lane : lanes) total = Combine<kOp>(total, lane);
      i += (count - 1) / kWidth * kWidth;
    }
  }
  for (; i < count; ++i) total = Combine<kOp, Total>(total, input[i]);
  return total;
}

template <MapOp kOp, typename T, typename Total>
void Along(const FoldArgs& args) {
  auto* totals = reinterpret_cast<Total*>(args.totals);
  for (int64_t r = 0; r < args.rows; ++r) {
    const Total total = FoldRun<kOp, T, Total>(reinterpret_cast<const T*>(args.input) + r * args.stride, args.columns);
    totals[r] = args.position == 0 ? total : Combine<kOp>(totals[r], total);
  }
}

template <MapOp kOp, typename T, typename Total>
void Across(const FoldArgs& args) {
  FoldRows<kOp>(reinterpret_cast<const T*>(args.input), args.stride, args.rows, args.columns,
                reinterpret_cast<Total*>(args.totals), args.position == 0);
}

// The position of the first extreme of a run.
template <MapOp kOp, typename T>
HWY_INLINE int64_t SearchRun(const T* input, int64_t count) {
  // Finding a piece's extreme is much quicker than keeping track of positions.
  constexpr int64_t kPiece = 2048;
  const auto extreme = [&](int64_t start) STRIDA_INLINE_LAMBDA {
    if constexpr (std::is_same_v<T, float>) {
      return ExtremeOfFloats(input + start, std::min(kPiece, count - start), kOp == kMax);
    } else {
      return FoldRun<kOp, T, T>(input + start, std::min(kPiece, count - start));
    }
  };
  T best = extreme(0);
  int64_t i = 0;
  for (int64_t start = kPiece; start < count; start += kPiece) {
    const T other = extreme(start);
    if (!Beats<kOp>(other, best)) continue;
    best = other;
    i = start;
  }
  const hn::ScalableTag<T> tag;
  for (constexpr int64_t kWidth = HWY_LANES(T); i + kWidth <= count && !std::isnan(best); i += kWidth) {
    const int64_t lane = hn::FindFirstTrue(tag, hn::Eq(hn::LoadU(tag, input + i), hn::Set(tag, best)));
    if (lane >= 0) return i + lane;
  }
  while (input[i] != best && !std::isnan(input[i])) ++i;
  return i;
}

template <MapOp kOp, typename T>
void SearchAlong(const FoldArgs& args) {
  auto* best = reinterpret_cast<T*>(args.totals);
  for (int64_t r = 0; r < args.rows; ++r) {
    const T* row = reinterpret_cast<const T*>(args.input) + r * args.stride;
    const int64_t found = SearchRun<kOp>(row, args.columns);
    if (args.position != 0 && !Beats<kOp>(row[found], best[r])) continue;
    best[r] = row[found];
    args.positions[r] = args.position + found;
  }
}

template <MapOp kOp, typename T>
void SearchAcross(const FoldArgs& args) {
  auto* best = reinterpret_cast<T*>(args.totals);
  int64_t* positions = args.positions;
  const int64_t columns = args.columns;
  if (args.position == 0) {
    std::copy_n(reinterpret_cast<const T*>(args.input), columns, best);
    std::fill_n(positions, columns, 0);
  }
  for (int64_t r = 0; r < args.rows; ++r) {
    const T* row = reinterpret_cast<const T*>(args.input) + r * args.stride;
    const int64_t position = args.position + r;
#pragma omp simd
    for (int64_t c = 0; c < columns; ++c) {
      const T value = row[c];
      const T before = best[c];
      const int64_t found = positions[c];
      const bool beats = Beats<kOp>(value, before);
      best[c] = beats ? value : before;
      positions[c] = beats ? position : found;
    }
  }
}

template <MapOp kOp, typename T>
Fold FindExtreme(bool searches) {
  return searches ? Fold{SearchAlong<kOp, T>, SearchAcross<kOp, T>} : Fold{Along<kOp, T, T>, Across<kOp, T, T>};
}

template <typename T>
Fold FindOfType(MapOp op, bool searches) {
  using Total = std::conditional_t<std::is_floating_point_v<T>, double, uint64_t>;
  if (op == kAdd) return {Along<kAdd, T, Total>, Across<kAdd, T, Total>};
  if (op == kMul) return {Along<kMul, T, Total>, Across<kMul, T, Total>};
  return op == kMax ? FindExtreme<kMax, T>(searches) : FindExtreme<kMin, T>(searches);
}

Fold FindFold(MapOp op, DType type, bool searches) {
  using enum DType;
  if (type == kFloat32 && op != kMul && !searches) return FloatFold(op);
  // The backend then asks only for the totals of a sum.
  if constexpr (!KeepsKernel("typed")) return {Along<kAdd, double, double>, Across<kAdd, double, double>};
  if (type == kFloat32) return FindOfType<float>(op, searches);
  if (type == kFloat64) return FindOfType<double>(op, searches);
  if (type == kInt32) return FindOfType<int32_t>(op, searches);
  if (type == kInt64) return FindOfType<int64_t>(op, searches);
  return type == kUint64 ? FindOfType<uint64_t>(op, searches) : FindOfType<uint8_t>(op, searches);
}

}  // namespace

void AddTypedFolds(Microkernels& table) { table.find_fold = FindFold; }

}  // namespace strida::cpu::STRIDA_ISA
HWY_AFTER_NAMESPACE();
