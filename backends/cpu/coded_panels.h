#pragma once

#include <functional>

#include "cpu/coded_loops.h"
#include "cpu/context.h"
#include "cpu/weight_cache.h"
#include "program/coded_weights.h"

namespace strida::cpu {

// Packs coded weights once for all backends. `write` puts a column of a group into memory that starts as zeros, and
// threads take runs of `columns_together` columns. Some bytes that mean nothing follow the last, for loads to overrun.
using ColumnWriter = std::function<void(int64_t group, int64_t column, const CodedWeights::Column&, std::byte* packed)>;
Result<Packed> PackColumns(Context& context, const CodedWeights& weights, std::string_view form, size_t size_bytes,
                           int64_t columns_together, const ColumnWriter& write);

// The weights of a float32 product, packed and still compressed.
class CodedPanels {
 public:
  // Whether the step's weights are coded, or are to become halves.
  static bool Serves(const Context& context, const Step& step);

  Status Prepare(Context& context, const Step& step);

  // Whether they suit float16 arithmetic, which is wanted.
  bool normalized() const { return normalized_; }
  // The panel that starts at this column.
  CodedPanel At(int64_t group, int64_t column) const;
  // Such as "int4 weights".
  std::string_view name() const;

 private:
  int64_t PanelBytes(const CodedPanel& panel) const { return panel.rows / panel.block * panel.block_bytes(); }
  int64_t OffsetOf(int64_t group, int64_t column) const {
    return group * group_bytes_ + column / whole_.width * panel_bytes_;
  }
  int64_t WidthAt(int64_t column) const { return std::min(whole_.width, padded_columns_ - column); }
  void Write(int64_t group, int64_t column, const CodedWeights::Column& from, std::byte* packed) const;

  Packed packed_;
  CodedPanel whole_{};  // The first, if it is as wide as any can be.
  int64_t padded_columns_ = 0;
  int64_t panel_bytes_ = 0;
  int64_t group_bytes_ = 0;
  bool normalized_ = false;
};

}  // namespace strida::cpu
