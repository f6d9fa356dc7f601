#pragma once

#include <memory>
#include <vector>

#include "cpu/context.h"

namespace strida::cpu {

// How to lay out float32 matrices for a microkernel: one after another, each as panels of `panel_columns` columns. A
// panel holds all the rows, back to back. The last panel is only as wide as it must be to hold whole vectors.
struct Packing {
  Layout source;  // [matrices..., rows..., columns], with at least one axis of rows.
  int matrix_axes = 0;
  int64_t panel_columns = 0;
  // The row axes before the last count taps. Unless this is empty, it is a matrix that gives each packed tap as a
  // weighted sum of the source's taps, for a constant with one matrix. Its size must tell it from any other.
  std::vector<float> tap_mixing;

  int64_t matrices() const { return ElementCount(std::span(source.sizes).first(matrix_axes)); }
  int64_t columns() const { return source.sizes.back(); }
  int64_t rows() const { return source.count() / matrices() / columns(); }
  int64_t MatrixFloats(int lanes) const { return rows() * RoundUp(columns(), lanes); }
};

// A convolution's weights, with a matrix for each group.
Packing PackingOfFilters(const Layout& weights, int64_t groups, int64_t panel_columns);

// Copies a block of floats to rows that are padded with zeros to whole vectors.
void PackPanel(const Context& context, const Strided& from, int64_t rows, int64_t columns, float* to);

// Packs an operand that may change into context.shared.
Result<const float*> PackForOneRun(Context& context, const Packing& packing, std::byte* base);

// Packs a constant, unless some backend has, and gives its pages back.
Result<std::shared_ptr<const float>> PackOnce(Context& context, const std::shared_ptr<Buffer>& constant,
                                              const Packing& packing);

// A step's second input, packed once if it is a constant.
class PackedWeights {
 public:
  Status Prepare(Context& context, const Operand& weights, const Packing& packing);

  // Null unless the operand is a constant that still has the layout that was packed.
  const float* Find(const Operand& weights) const { return weights.layout == layout_ ? packed_.get() : nullptr; }

 private:
  Layout layout_;
  std::shared_ptr<const float> packed_;
};

}  // namespace strida::cpu
