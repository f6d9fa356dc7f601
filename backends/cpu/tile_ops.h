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
  std::vector<uint8_t> table;
  bool typed = false;  // Whether it is not one of the FloatOps.
};

// Picks the operation that yields instruction `value`. It may absorb the instructions that lead up to it, and may add
// constants to the end of the program to serve as its operands. Sequences pay only on long rows.
TileOp SelectTileOp(MapProgram& program, int value, const Microkernels& simd, bool long_rows);

// Whether it gives a uint8 that depends on only one input, another uint8, and so becomes a table.
bool IsFunctionOfByte(const MapProgram& program);

// Does any operation other than kSelect, slowly.
void RunByElement(MapOp op, DType from, DType to, const TileArgs& args);

}  // namespace strida::cpu
