#pragma once

#include <vector>

#include "cpu/microkernels.h"
#include "program/map_program.h"

namespace strida::cpu {

// How to compute an instruction of a map program on tiles.
struct TileOp {
  TileFunction function = nullptr;  // Null where only RunByElement will do.
  std::vector<int> operands;
};

// Picks the operation that yields instruction `value`. It may absorb the instructions that lead up to it, and may add
// constants to the end of the program to serve as its operands.
TileOp SelectTileOp(MapProgram& program, int value, const FloatOps& ops);

// A typed loop for `op`, or null. `from` is the type of the last operand, and `to` that of the result.
TileFunction FindPlainLoop(MapOp op, DType from, DType to);

// Does any operation other than kSelect, slowly.
void RunByElement(MapOp op, DType from, DType to, const TileArgs& args);

}  // namespace strida::cpu
