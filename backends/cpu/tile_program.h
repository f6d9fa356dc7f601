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
  static Result<TileProgram> Compile(Context& context, MapProgram program, bool long_rows = false);

  bool Reads(int index) const {
    return std::any_of(inputs_.begin(), inputs_.end(), [&](const Input& input) { return input.index == index; });
  }

  // The output may be the very same matrix as an input. If it is at Distance::kBeyondCaches, call end_streams after.
  void Run(const Strided* inputs, const Strided& output, int64_t rows, int64_t columns, int thread) const;

 private:
  // Typed loops start afresh after each run of a repeated value, so theirs are this long.
  static constexpr int kRepeatedBytes = 1024;

  // Values are numbered like the program's instructions.
  struct Input {
    int value;
    int index;
    int element_bytes;
    int home;  // The register that it is copied to if its rows are not contiguous.
  };
  struct alignas(kHostAlignment) Line {
    std::byte bytes[kHostAlignment];
  };
  struct Constant {
    int value;
    size_t first_line;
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
    bool flat = false;  // Whether its rows are so short that operations take them all as one.
  };

  explicit TileProgram(Context& context) : context_(&context) {}

  void AddConstant(int value, const Instruction& constant);
  void AssignRegisters(int value_count);
  void RunTile(const Strided* inputs, const Strided& output, const Place& place, int thread) const;
  static bool IsInPlace(const Strided& matrix, const Place& place);
  Tile Fetch(const Input& input, const Strided& matrix, const Place& place, int thread) const;
  std::byte* Register(int home, int thread) const { return context_->tiles.part(thread) + home * register_bytes_; }

  Context* context_;
  std::vector<Input> inputs_;
  std::vector<Constant> constants_;
  std::vector<Line> lines_;
  std::vector<Operation> operations_;
  int result_bytes_ = 0;
  int registers_ = 0;
  int64_t repeats_ = kMaxLanes;
  int64_t tile_elements_ = 0;
  int64_t register_bytes_ = 0;
};

}  // namespace strida::cpu
