#pragma once

#include "gpu/sheet.h"

namespace strida::gpu {

// Cuts the positions within some sizes into boxes that follow each other in row-major order. Shaders count positions in
// 32 bits, and a tensor that repeats can have far more of them than its buffer has elements.
class Pieces {
 public:
  // Each has at most `most` positions, or else one.
  Pieces(const Dims& sizes, int64_t most);

  int64_t count() const { return count_; }
  // A piece of a layout that has those sizes.
  Layout Cut(Layout layout, int64_t piece) const;
  // The same for a sheet's rows.
  Sheet Cut(Sheet sheet, int64_t piece) const {
    sheet.rows = Cut(std::move(sheet.rows), piece);
    return sheet;
  }

 private:
  int axis_;        // The axes after it are whole, and those before it have one index in each piece.
  int64_t length_;  // Along it.
  int64_t count_ = 1;
};

}  // namespace strida::gpu
