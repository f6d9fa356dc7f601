#pragma once

#include <string>

#include "cpu/coded_panels.h"
#include "cpu/epilogue.h"
#include "cpu/jobs.h"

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
  const CodedPanels* coded = nullptr;  // In place of `data`. The fixed guide then gives the group.
};

// Multiplies blocks of rows by panels of the weights.
class Gemm {
 public:
  static constexpr int64_t kBlockRows = Jobs::kBlockRows;

  // `rows` share each matrix of weights.
  Gemm(Context& context, const GemmInput& input, const GemmWeights& weights, const Epilogue& epilogue, int64_t rows,
       int64_t columns);

  int64_t panels() const { return CeilDiv(columns_, simd_.panel_columns); }
  // For blocks of up to so many rows.
  Status Reserve(int64_t rows) const;
  // The moving guide advances by `step` for each of the `count` rows.
  void RunBlock(const Rows& rows, int64_t step, int64_t count, const Range& panels, int thread) const;

 private:
  int64_t TableBytes(int64_t rows) const { return RoundUp(rows * input_.taps * sizeof(float*), kHostAlignment); }
  int64_t CodedBytes(int64_t rows) const;
  bool MultiplyCoded(const Rows& rows, const GemmArgs& args, const Range& columns, std::byte* spare) const;
  int64_t SelectDepth(int64_t pass, GemmArgs& args) const;
  Sink SinkOfPass(int64_t pass, Sink sink) const;
  void SelectWeights(const float* matrix, int64_t k, int64_t column, float* spare, GemmArgs& args) const;
  const float* Upcoming(const float* matrix, int64_t pass, int64_t k, int64_t column, const Range& panels,
                        const GemmArgs& args) const;

  Context& context_;
  const Microkernels& simd_;
  const GemmInput& input_;
  const GemmWeights& weights_;
  const Epilogue& epilogue_;
  int64_t columns_;
  int64_t depth_;
  bool dots_;
  int64_t passes_;  // Over parts of the depth.
};

// Shares the blocks of a whole output among the threads.
Status RunGemm(Context& context, const RowWalker& output, const GemmInput& input, const GemmWeights& weights,
               const Epilogue& epilogue);

// Such as "gemm 6x64".
std::string GemmName(const Microkernels& simd, const CodedPanels* coded = nullptr);

}  // namespace strida::cpu
