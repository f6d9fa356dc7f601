#pragma once

#include <limits>
#include <optional>

#include "cpu/row_walker.h"
#include "cpu/tile_program.h"

namespace strida::cpu {

// A step's epilogue in two parts: what a Sink does in registers (a bias, a residual and a clamp), and the rest, which
// runs on a block of the output while that is still in the cache.
class Epilogue {
 public:
  // A bias is the same for every row.
  enum Addends { kAnyAddends, kBiasOnly };

  // For a kernel that writes through MakeSink and then calls Finish.
  Status PrepareWithSink(Context& context, const Step& step, int column_axis, Addends addends = kAnyAddends);
  // For a kernel that only calls Finish.
  Status Prepare(Context& context, const Step& step);

  Sink MakeSink(const Rows& rows, int64_t column) const;
  void Finish(const Rows& rows, int64_t row_count, int64_t column, int64_t columns, int thread) const;

 private:
  Status Compile(Context& context, const Step& step, MapProgram program);

  int bias_ = 0;  // Inputs of the epilogue, or 0 for none.
  int residual_ = 0;
  bool clamps_ = false;
  float low_ = -std::numeric_limits<float>::infinity();
  float high_ = std::numeric_limits<float>::infinity();
  std::optional<TileProgram> rest_;
  SmallVector<int, MapProgram::kMaxInputs + 1> element_bytes_;
};

}  // namespace strida::cpu
