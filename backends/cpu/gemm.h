#pragma once

#include <string>

#include "cpu/epilogue.h"

namespace strida::cpu {

// The left side of a product. Each of its rows is `taps` runs of `depth` floats, which are read where they lie.
class GemmInput {
 public:
  virtual ~GemmInput() = default;

  // Sets table[tap * rows + row] for the rows at positions first, first + step, ... of the moving guide. A run that
  // lies nowhere in memory is assembled in `patches`, which has patch_floats for each row.
  virtual void Locate(int64_t first, int64_t step, int64_t rows, const float** table, float* patches) const = 0;

  int64_t taps = 1;
  int64_t depth = 0;
  int64_t patch_floats = 0;
};

// Rows that lie in memory as they are, at the addresses of the moving guide.
class PlainGemmInput final : public GemmInput {
 public:
  PlainGemmInput(const float* data, int64_t row_floats) : data_(data) { depth = row_floats; }

  void Locate(int64_t first, int64_t step, int64_t rows, const float** table, float* /*patches*/) const override {
    for (int64_t row = 0; row < rows; ++row) table[row] = data_ + first + row * step;
  }

 private:
  const float* data_;
};

// The right side. The fixed guide gives the offset of each run's matrix.
struct GemmWeights {
  const float* data;
  bool packed = true;
  int64_t row_stride = 0;  // Only if not packed, which needs an input with one tap.
  int64_t column_stride = 0;
};

Status RunGemm(Context& context, const RowWalker& output, const GemmInput& input, const GemmWeights& weights,
               const Epilogue& epilogue);

// Such as "gemm 6x64".
std::string GemmName(const Microkernels& simd);

}  // namespace strida::cpu
