// What the benchmarks of the raster share: the patterns, their right results, and how a figure is taken.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "program/backend.h"

namespace strida::benchmark {

// A raster from slot 0 to slot 1. It reads within the first kSourceFactor times as many bytes as were asked for.
struct RasterCase {
  static constexpr int64_t kSourceFactor = 2;

  // Runs it once from `source`, which holds `source_bytes`, and compares the target with a copy by the definition.
  Status Check(Backend& backend, Executable& executable, std::span<const Binding> slots,
               std::span<const std::byte> source_bytes) const;

  Step step;
  int64_t bytes = 0;  // It fills so many at the start of the target.
};

// Bytes that are never zero, so that one that was not copied shows.
std::vector<std::byte> Noise(int64_t size_bytes);

struct Spread {
  double median = 0;
  double half_range = 0;  // Between the quartiles.
};

// Of a few rounds, each of which times both sides and gives their ratio.
Result<Spread> TakeTurns(const std::function<Result<double>()>& round);

// Prints a row of Markdown for each pattern, with a cell for each of `sizes_bytes` and each element size.
Status PrintRows(std::span<const int64_t> sizes_bytes,
                 const std::function<Result<std::string>(const RasterCase&)>& cell);

}  // namespace strida::benchmark
