#pragma once

#include <array>

#include "cpu/context.h"
#include "region/walker.h"

namespace strida::cpu {

// Some rows of a step's output and of its epilogue's inputs.
struct Rows {
  // The output comes first, which makes these the inputs of the epilogue.
  std::array<Strided, MapProgram::kMaxInputs + 1> matrices;
  int64_t moving;  // The guides' addresses at the first row.
  int64_t fixed;

  float* output() const { return Floats(matrices[0].data); }
  int64_t output_stride() const { return matrices[0].row_stride; }
};

// Sees a step's output as runs of evenly spaced rows, whose columns lie along one axis.
class RowWalker {
 public:
  // Layouts over the output's axes, which tell a kernel where the rows' own inputs are. Along the column axis, they
  // count groups.
  struct Guides {
    const Layout& moving;  // Advances evenly within a run.
    const Layout& fixed;   // Is the same for a whole run.
  };

  // The column axis is split into `groups` equal parts, each with its own runs.
  RowWalker(const Step& step, Slots slots, int column_axis, const Guides& guides, int64_t groups = 1);

  int64_t runs() const { return runs_; }
  int64_t run_length() const { return run_length_; }
  int64_t columns() const { return columns_; }
  int64_t moving_stride() const { return moving_stride_; }

  Rows At(int64_t run, int64_t row) const;

 private:
  Walker Walk(const Step& step, Slots slots, int column_axis, const Guides& guides, int64_t groups);

  int64_t columns_;
  int operands_ = 0;
  std::array<Strided, MapProgram::kMaxInputs + 1> origins_;
  std::array<int, MapProgram::kMaxInputs + 1> element_bytes_;
  Walker walker_;
  int64_t runs_;
  int64_t run_length_ = 1;
  int64_t moving_stride_ = 0;
};

}  // namespace strida::cpu
