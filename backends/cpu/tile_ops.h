#pragma once

#include <vector>

#include "cpu/microkernels.h"
#include "program/map_program.h"

namespace strida::cpu {

// How to compute an instruction of a map program on tiles.
struct TileOp {
  TileFunction function = nullptr;  // Null where only RunByElement will do.
  std::vector<int> operands;
  std::vector<Link> links;
  bool typed = false;  // Whether it is not one of the FloatOps.
};

// Picks the operation that yields instruction `value`. It may absorb the instructions that lead up to it, and may add
// constants to the end of the program to serve as its operands. Sequences pay only on long rows.
TileOp SelectTileOp(MapProgram& program, int value, const Microkernels& simd, bool long_rows);

// Does any operation other than kSelect, slowly.
void RunByElement(MapOp op, DType from, DType to, const TileArgs& args);

}  // namespace strida::cpu
