#pragma once

#include "cpu/context.h"
#include "region/walker.h"

namespace strida::cpu {

// A copy between layouts that are contiguous along different axes, seen as a matrix. Its rows join the axes that
// continue one another in the source, and its columns those that do in the target, so that however short the axes are,
// a block reads long runs and writes long runs.
class Transposition {
 public:
  static constexpr int64_t kMinElements = 1024;  // Fewer do not repay the setting up.

  Transposition(const Context& context, const Operand& from, const Operand& to, Slots slots);

  // Nothing else may be called unless it does.
  bool applies() const { return std::min(rows_.length, columns_.length) >= TransposeArgs::kMinSide; }

  int64_t count() const { return outer_.count() * rows_.blocks * columns_.blocks; }
  int64_t block_elements() const { return rows_.length / rows_.blocks * (columns_.length / columns_.blocks); }
  void Run(int64_t begin, int64_t end) const;

 private:
  // Axes that are one run in one operand, innermost first, with their strides in the other.
  struct Side {
    // Moves an axis here from `walker`, if one continues the run.
    bool Extend(Walker& walker, int operand);
    void Cut(int64_t block_length);
    int64_t Start(int64_t block) const;
    // Lists where each line of a block is in the other operand, and returns how many there are.
    int64_t List(int64_t block, int64_t* starts) const;

    int rank = 0;
    std::array<int64_t, kMaxRank> sizes;
    std::array<int64_t, kMaxRank> strides;
    int64_t length = 1;
    int64_t blocks = 1;
  };

  Walker outer_;
  Side rows_;
  Side columns_;
  int size_;
  bool prefetch_ = false;
  TransposeFunction transpose_;
  const Operand& from_;
  const Operand& to_;
  Slots slots_;
};

}  // namespace strida::cpu
