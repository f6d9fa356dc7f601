#pragma once

#include <optional>

#include "cpu/integer_loops.h"
#include "cpu/row_walker.h"
#include "cpu/tile_program.h"

namespace strida::cpu {

class Trail;

// Takes an integer product's sums to its output. What a Requantization can do of the epilogue is done in registers,
// and the rest as a tile program.
class IntegerEpilogue {
 public:
  static constexpr int64_t kMaxColumns = 512;  // In one block.

  Status Prepare(Context& context, const Step& step, int column_axis);

  // Adds to `start` what the epilogue first adds to the sums of these columns.
  void AddOffsets(const Rows& rows, const Range& columns, int32_t* start) const;
  // Room for the numbers of a block that do not lie side by side.
  struct Spare {
    float scales[kMaxColumns];
    float biases[kMaxColumns];
  };

  // Whether it is a Requantization to bytes that does not continue, and no more.
  bool is_simple() const { return steps_ && steps_->gives_bytes && !steps_->continues && !rest_; }
  bool has_second_part() const { return rest_ || !steps_; }
  // The two parts of the work on a block of sums, whose rows are `width` apart. The first may be null, and may leave
  // its results in place of the sums for the second.
  std::optional<Requantized> FirstPart(const Rows& rows, int64_t first_row, const Range& columns, int32_t* sums,
                                       int64_t width, Spare& spare) const;
  void Finish(const Rows& rows, const Range& some_rows, const Range& columns, int32_t* sums, int64_t width,
              int thread) const;

 private:
  // An input of the epilogue that is the same for all rows, or else a number.
  struct PerColumn {
    int input = 0;
    float number;
  };

  void Match(Trail& trail, const Step& step, int column_axis);
  bool MatchResidual(const Instruction& addend, const Step& step, int column_axis);
  const float* Find(const PerColumn& factor, const Rows& rows, const Range& columns, float* spare) const;

  Strided TileOf(int32_t* sums, int64_t width) const;
  Strided BlockOf(int operand, const Rows& rows, int64_t first_row, int64_t first_column) const;

  const Context* context_ = nullptr;
  int offsets_ = 0;  // Inputs of the epilogue, or 0 for none.
  int residual_ = 0;
  PerColumn scale_{.number = 1};
  PerColumn bias_{.number = -0.0f};
  std::optional<Requantization> steps_;  // Null if the sums stay integers.
  std::optional<TileProgram> rest_;
  SmallVector<int, MapProgram::kMaxInputs + 1> element_bytes_;
};

}  // namespace strida::cpu
