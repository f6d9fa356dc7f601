#include "cpu/tile_program.h"

#include <algorithm>
#include <bit>
#include <cstdlib>

namespace strida::cpu {
namespace {

// Each instruction may bring two constants with it, and may be looked at by each of two users' patterns.
constexpr int kMaxValues = 5 * MapProgram::kMaxInstructions;
// An operand that is transposed on its way is taken in about this many rows at a time.
constexpr int64_t kCrossedRows = 32;

std::byte* ElementAt(const Strided& matrix, int64_t row, int64_t column, int element_bytes) {
  return matrix.data + (row * matrix.row_stride + column * matrix.column_stride) * element_bytes;
}

}  // namespace

Result<TileProgram> TileProgram::Compile(Context& context, MapProgram program, bool long_rows) {
  int result = program.size() - 1;
  const DType type = program.code[result].type;
  // Only an operation writes the output.
  if (Arity(program.code[result].op) == 0) {
    program.code.push_back({.op = MapOp::kCast, .type = type, .operands = {result++}});
  }

  TileProgram compiled(context);
  std::array<bool, kMaxValues> needed{};
  needed[result] = true;
  for (int value = result; value >= 0; --value) {
    const Instruction instruction = program.code[value];
    if (!needed[value] || Arity(instruction.op) == 0) continue;
    const TileOp op = SelectTileOp(program, value, context.simd, long_rows);
    for (const int operand : op.operands) needed[operand] = true;
    compiled.operations_.push_back({value, op, instruction.op, program.code[op.operands[0]].type, instruction.type});
  }
  std::reverse(compiled.operations_.begin(), compiled.operations_.end());

  int widest = 1;
  for (int value = 0; value < program.size(); ++value) {
    if (needed[value]) widest = std::max(widest, SizeOf(program.code[value].type));
  }
  for (const Operation& operation : compiled.operations_) {
    if (operation.tile_op.typed) compiled.repeats_ = kRepeatedBytes / widest;
  }
  for (int value = 0; value < program.size(); ++value) {
    const Instruction& instruction = program.code[value];
    if (needed[value] && instruction.op == MapOp::kConstant) compiled.AddConstant(value, instruction);
    if (!needed[value] || instruction.op != MapOp::kInput) continue;
    const auto index = static_cast<int>(instruction.immediate.bits);
    compiled.inputs_.push_back({value, index, SizeOf(instruction.type), compiled.registers_++});
  }
  compiled.AssignRegisters(program.size());
  compiled.result_bytes_ = SizeOf(type);
  // Few operations leave little in the cache for the next, so larger tiles save them calls.
  const size_t count = compiled.operations_.size();
  compiled.tile_elements_ = count == 1 || widest == 1 ? 4096 : count == 2 && long_rows ? 2048 : 1024;
  // The gap keeps registers from lying a multiple of 4 KB apart, where loads wait for unrelated stores.
  compiled.register_bytes_ = compiled.tile_elements_ * widest + 320;
  STRIDA_TRY(context.tiles.Reserve(compiled.registers_ * compiled.register_bytes_));
  return compiled;
}

void TileProgram::AddConstant(int value, const Instruction& constant) {
  const int size = SizeOf(constant.type);
  Line line;
  for (size_t i = 0; i < sizeof line; i += size) Store(constant.type, line.bytes + i, constant.immediate);
  constants_.push_back({value, lines_.size()});
  lines_.insert(lines_.end(), CeilDiv(repeats_ * size, sizeof line), line);
}

void TileProgram::AssignRegisters(int value_count) {
  std::vector<int> last_user(value_count, -1);
  for (const Operation& operation : operations_) {
    for (const int operand : operation.tile_op.operands) last_user[operand] = operation.value;
  }
  std::vector<int> busy_until;
  for (Operation& operation : operations_) {
    auto free = std::find_if(busy_until.begin(), busy_until.end(), [&](int user) { return user < operation.value; });
    if (free == busy_until.end()) free = busy_until.insert(free, 0);
    *free = last_user[operation.value];
    operation.home = registers_ + static_cast<int>(free - busy_until.begin());
  }
  registers_ += static_cast<int>(busy_until.size());
}

void TileProgram::Run(const Strided* inputs, const Strided& output, int64_t rows, int64_t columns, int thread) const {
  if (columns < kMaxLanes && rows >= kMaxLanes) {
    const int64_t tile_rows = tile_elements_ / columns / (4 * kMaxLanes) * (4 * kMaxLanes);
    for (int64_t row = 0; row < rows; row += tile_rows) {
      RunTile(inputs, output, {row, 0, std::min(tile_rows, rows - row), columns, true}, thread);
    }
    return;
  }
  const int64_t padded = RoundUp(columns, kMaxLanes);
  if (rows * padded <= tile_elements_) return RunTile(inputs, output, {0, 0, rows, columns}, thread);

  const auto crosses = [](const Strided& matrix) {
    return std::abs(matrix.column_stride) > 1 && std::abs(matrix.row_stride) == 1;
  };
  bool crossed = crosses(output);
  bool uses_registers = operations_.size() > 1 || output.column_stride != 1;
  for (const Input& input : inputs_) {
    const Strided& matrix = inputs[input.index];
    crossed |= crosses(matrix);
    uses_registers |= matrix.column_stride != 1 && (matrix.column_stride != 0 || (matrix.row_stride != 0 && rows > 1));
  }
  if (!uses_registers) return RunTile(inputs, output, {0, 0, rows, columns}, thread);
  const int64_t widest =
      crossed ? std::bit_floor<uint64_t>(tile_elements_ / std::min(rows, kCrossedRows)) : tile_elements_;
  const int64_t tile_columns = std::min(padded, widest);
  const int64_t tile_rows = tile_elements_ / tile_columns;
  for (int64_t row = 0; row < rows; row += tile_rows) {
    for (int64_t column = 0; column < columns; column += tile_columns) {
      const Place place{row, column, std::min(tile_rows, rows - row), std::min(tile_columns, columns - column)};
      RunTile(inputs, output, place, thread);
    }
  }
}

Tile TileProgram::Fetch(const Input& input, const Strided& matrix, const Place& place, int thread) const {
  const int size = input.element_bytes;
  std::byte* data = ElementAt(matrix, place.row, place.column, size);
  if (IsInPlace(matrix, place)) return {data, matrix.row_stride * size, -1, matrix.distance};
  const bool same_rows = matrix.row_stride == 0 || (place.rows == 1 && !place.flat);
  const bool repeats = matrix.column_stride == 0 && (same_rows || !place.flat);
  const int64_t width = place.flat ? place.rows * place.columns : place.columns;
  const int64_t columns = repeats ? std::min(repeats_, RoundUp(width, kMaxLanes)) : place.columns;
  const bool one_row = place.flat ? repeats : same_rows;
  const Strided home{Register(input.home, thread), one_row ? 0 : place.flat ? columns : RoundUp(columns, kMaxLanes), 1};
  // What does not change from tile to tile is still there from the first, which is the largest.
  const bool same_as_above = matrix.row_stride == 0 && (repeats || place.flat) && place.row > 0;
  const bool is_there = same_as_above || (repeats && place.column > 0 && (one_row || columns == repeats_));
  if (!is_there) {
    context_->Copier(size)({data, matrix.row_stride, matrix.column_stride}, home, one_row ? 1 : place.rows, columns);
  }
  return {home.data, home.row_stride * size, repeats ? 0 : -1};
}

bool TileProgram::IsInPlace(const Strided& matrix, const Place& place) {
  return (matrix.column_stride == 1 || place.columns == 1) && (!place.flat || matrix.row_stride == place.columns);
}

void TileProgram::RunTile(const Strided* inputs, const Strided& output, const Place& place, int thread) const {
  std::array<Tile, kMaxValues> values;
  for (const Input& input : inputs_) values[input.value] = Fetch(input, inputs[input.index], place, thread);
  for (const Constant& constant : constants_) {
    values[constant.value] = {const_cast<std::byte*>(lines_[constant.first_line].bytes), 0, 0};
  }

  std::byte* target = ElementAt(output, place.row, place.column, result_bytes_);
  const bool direct = IsInPlace(output, place);
  const int64_t pitch = place.flat ? place.columns : RoundUp(place.columns, kMaxLanes);
  TileArgs args;
  args.rows = place.flat ? 1 : place.rows;
  args.columns = place.flat ? place.rows * place.columns : place.columns;
  args.repeats = repeats_;
  for (const Operation& operation : operations_) {
    args.output = direct && &operation == &operations_.back()
                      ? Tile{target, output.row_stride * result_bytes_, -1, output.distance}
                      : Tile{Register(operation.home, thread), pitch * SizeOf(operation.to), -1};
    const TileOp& op = operation.tile_op;
    for (size_t i = 0; i < op.operands.size(); ++i) args.inputs[i] = values[op.operands[i]];
    args.links = op.links;
    args.table = op.table.data();
    if (op.function != nullptr) {
      op.function(args);
    } else {
      RunByElement(operation.op, operation.from, operation.to, args);
    }
    values[operation.value] = args.output;
  }
  if (direct) return;
  context_->Copier(result_bytes_)({args.output.data, pitch, 1}, {target, output.row_stride, output.column_stride},
                                  place.rows, place.columns);
}

}  // namespace strida::cpu
