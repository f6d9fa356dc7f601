#pragma once

#include "cpu/packing.h"

namespace strida::cpu {

// The right side of a small product that one thread computes, as panels of nearly equal width.
class Panels {
 public:
  // Packs the matrix into `spare`, unless `few_rows` will read it and it can be read where it is.
  Panels(const Context& context, const Strided& matrix, int64_t depth, int64_t columns, bool few_rows, float* spare)
      : simd_(context.simd),
        depth_(depth),
        columns_(columns),
        packed_(!few_rows || matrix.column_stride != 1 || columns % simd_.lanes != 0),
        data_(packed_ ? spare : Floats(matrix.data)),
        stride_(matrix.row_stride) {
    if (!packed_) return;
    ForEach([&](int64_t column, int64_t count, int64_t /*width*/) {
      const Strided from{Bytes(Floats(matrix.data) + column * matrix.column_stride), stride_, matrix.column_stride};
      PackPanel(context, from, depth, count, spare + column * depth);
    });
  }

  void Multiply(const float* const* a, int64_t rows, float* output, int64_t output_stride, bool accumulate) const {
    ForEach([&](int64_t column, int64_t count, int64_t width) {
      const float* b = data_ + column * (packed_ ? depth_ : 1);
      GemmArgs args{.a = a, .a_tap_stride = rows, .taps = 1, .depth = depth_, .b = b};
      args.b_stride = packed_ ? width : stride_;
      args.rows = rows;
      args.columns = count;
      args.upcoming = b;
      args.sink = {.output = output + column, .output_stride = output_stride};
      if (accumulate) args.sink.start = {output + column, output_stride};
      simd_.gemm(args);
    });
  }

 private:
  // Calls visit(first column, columns, columns with padding).
  template <typename Visit>
  void ForEach(const Visit& visit) const {
    const int64_t panels = CeilDiv(columns_, simd_.panel_columns);
    const int64_t lanes = simd_.lanes;
    for (int64_t panel = 0; panel < panels; ++panel) {
      const Range vectors(CeilDiv(columns_, lanes), panels, panel);
      const int64_t column = vectors.begin * lanes;
      visit(column, std::min(vectors.size * lanes, columns_ - column), vectors.size * lanes);
    }
  }

  const Microkernels& simd_;
  int64_t depth_;
  int64_t columns_;
  bool packed_;
  const float* data_;
  int64_t stride_;
};

}  // namespace strida::cpu
