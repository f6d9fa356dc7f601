#pragma once

#include <array>
#include <vector>

#include "cpu/context.h"
#include "cpu/tile_ops.h"

namespace strida::cpu {

// A map program compiled to run one operation at a time on tiles that stay in the first-level cache.
class TileProgram {
 public:
  // Also reserves the registers in context.tiles.
  static Result<TileProgram> Compile(Context& context, MapProgram program);

  bool Reads(int index) const {
    return std::any_of(inputs_.begin(), inputs_.end(), [&](const Input& input) { return input.index == index; });
  }

  // The output may be the very same matrix as an input.
  void Run(const Strided* inputs, const Strided& output, int64_t rows, int64_t columns, int thread) const;

 private:
  // Values are numbered like the program's instructions.
  struct Input {
    int value;
    int index;
    int element_bytes;
    int home;  // The register that it is copied to if its rows are not contiguous.
  };
  struct Constant {
    alignas(kHostAlignment) std::array<std::byte, kMaxLanes * sizeof(Scalar)> lanes;
    int value;
  };
  struct Operation {
    int value;
    TileOp tile_op;
    MapOp op;
    DType from;
    DType to;
    int home;
  };
  struct Place {
    int64_t row;
    int64_t column;
    int64_t rows;
    int64_t columns;
  };

  explicit TileProgram(Context& context) : context_(&context) {}

  void AssignRegisters(int value_count);
  void RunTile(const Strided* inputs, const Strided& output, const Place& place, int thread) const;
  Tile Fetch(const Input& input, const Strided& matrix, const Place& place, int thread) const;
  std::byte* Register(int home, int thread) const { return context_->tiles.part(thread) + home * register_bytes_; }

  Context* context_;
  std::vector<Input> inputs_;
  std::vector<Constant> constants_;
  std::vector<Operation> operations_;
  int result_bytes_ = 0;
  int registers_ = 0;
  int64_t tile_elements_ = 0;
  int64_t register_bytes_ = 0;
};

}  // namespace strida::cpu
