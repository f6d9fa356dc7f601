#pragma once

#include <string>
#include <vector>

#include "program/backend.h"

namespace strida {

// The constant weights of a matmul or a convolution, for a backend to pack. They are a matrix for each group, whose
// rows are the taps of the window, each with all of the depth.
class CodedWeights {
 public:
  struct Column {
    std::vector<uint16_t> codes;  // For each row: the bits of a float16, or an unsigned code.
    std::vector<float> scales;    // These two are for each block.
    std::vector<uint8_t> zeros;
  };

  // With `normalized`, float32 or float16 weights become halves below 1, and a power of two for each column. Without
  // it, the step must be coded.
  CodedWeights(const Step& step, bool normalized);

  // Whether the step's weights can be normalized, and float16 arithmetic is worth its error.
  static bool SuitHalves(const Step& step);
  // Whether the step's weights are coded, or are to become halves on a backend that multiplies `halves`.
  static bool Serves(const Step& step, bool halves) {
    return CodingOf(step.primitive) != Coding::kPlain || (halves && SuitHalves(step));
  }

  Coding coding() const { return coding_; }
  int64_t groups() const { return codes_.layout.sizes[0]; }
  int64_t taps() const { return taps_; }
  int64_t depth() const { return depth_; }
  int64_t rows() const { return taps_ * depth_; }
  int64_t columns() const { return codes_.layout.sizes.back(); }
  // The rows that share a scale and a zero.
  int64_t block() const { return block_; }
  // Whether the scales are exact as float16.
  bool half_scales() const { return scales_.type == DType::kFloat16; }
  // Whether any zero is not the middle code, 8 or 128.
  bool has_zeros() const { return has_zeros_; }

  const std::shared_ptr<Buffer>& constant() const { return codes_.constant; }
  // It differs between all the readings of that constant that give other columns.
  std::string Identity() const;

  void Read(int64_t group, int64_t column, Column& result) const;
  // Gives the pages of a mapped file back.
  void Evict() const;

 private:
  void ReadFloats(int64_t group, int64_t column, Column& result) const;

  // Their layouts are [group, window..., depth, column].
  Operand codes_;
  Operand scales_;
  Operand zeros_;
  Coding coding_;
  bool normalized_;
  int64_t taps_;
  int64_t depth_;
  int64_t block_;
  bool has_zeros_ = false;
};

}  // namespace strida
