#include "cpu/tile_program.h"

#include <algorithm>

namespace strida::cpu {
namespace {

// Each instruction may bring two constants with it, and may be looked at by each of two users' patterns.
constexpr int kMaxValues = 5 * MapProgram::kMaxInstructions;

std::byte* ElementAt(const Strided& matrix, int64_t row, int64_t column, int element_bytes) {
  return matrix.data + (row * matrix.row_stride + column * matrix.column_stride) * element_bytes;
}

}  // namespace

Result<TileProgram> TileProgram::Compile(Context& context, MapProgram program) {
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
    const TileOp op = SelectTileOp(program, value, context.simd.ops);
    for (const int operand : op.operands) needed[operand] = true;
    compiled.operations_.push_back({value, op, instruction.op, program.code[op.operands[0]].type, instruction.type});
  }
  std::reverse(compiled.operations_.begin(), compiled.operations_.end());

  int widest = 1;
  for (int value = 0; value < program.size(); ++value) {
    if (!needed[value]) continue;
    const Instruction& instruction = program.code[value];
    const int size = SizeOf(instruction.type);
    widest = std::max(widest, size);
    if (instruction.op == MapOp::kInput) {
      compiled.inputs_.push_back({value, static_cast<int>(instruction.immediate.bits), size, compiled.registers_++});
    } else if (instruction.op == MapOp::kConstant) {
      std::byte* lanes = compiled.constants_.emplace_back(Constant{.value = value}).lanes.data();
      for (int64_t i = 0; i < kMaxLanes; ++i) Store(instruction.type, lanes + i * size, instruction.immediate);
    }
  }
  compiled.AssignRegisters(program.size());
  compiled.result_bytes_ = SizeOf(type);
  // A lone operation leaves nothing in the cache for a next one, so larger tiles only save it calls.
  compiled.tile_elements_ = compiled.operations_.size() == 1 ? 4096 : 1024;
  // The gap keeps registers from lying a multiple of 4 KB apart, where loads wait for unrelated stores.
  compiled.register_bytes_ = compiled.tile_elements_ * widest + 320;
  STRIDA_TRY(context.tiles.Reserve(compiled.registers_ * compiled.register_bytes_));
  return compiled;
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
  const int64_t padded = RoundUp(columns, kMaxLanes);
  if (rows * padded <= tile_elements_) return RunTile(inputs, output, {0, 0, rows, columns}, thread);
  const int64_t tile_columns = std::min(padded, tile_elements_);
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
  if (matrix.column_stride == 1 || place.columns == 1) return {data, matrix.row_stride * size, -1};
  const bool repeats = matrix.column_stride == 0;
  const int64_t columns = repeats ? kMaxLanes : place.columns;
  const Strided home{Register(input.home, thread), matrix.row_stride == 0 ? 0 : RoundUp(columns, kMaxLanes), 1};
  context_->Copier(size)({data, matrix.row_stride, matrix.column_stride}, home, home.row_stride == 0 ? 1 : place.rows,
                         columns);
  return {home.data, home.row_stride * size, repeats ? 0 : -1};
}

void TileProgram::RunTile(const Strided* inputs, const Strided& output, const Place& place, int thread) const {
  std::array<Tile, kMaxValues> values;
  for (const Input& input : inputs_) values[input.value] = Fetch(input, inputs[input.index], place, thread);
  for (const Constant& constant : constants_) {
    values[constant.value] = {const_cast<std::byte*>(constant.lanes.data()), 0, 0};
  }

  std::byte* target = ElementAt(output, place.row, place.column, result_bytes_);
  const bool direct = output.column_stride == 1 || place.columns == 1;
  const int64_t padded = RoundUp(place.columns, kMaxLanes);
  TileArgs args;
  args.rows = place.rows;
  args.columns = place.columns;
  for (const Operation& operation : operations_) {
    args.output = direct && &operation == &operations_.back()
                      ? Tile{target, output.row_stride * result_bytes_, -1}
                      : Tile{Register(operation.home, thread), padded * SizeOf(operation.to), -1};
    const TileOp& op = operation.tile_op;
    for (size_t i = 0; i < op.operands.size(); ++i) args.inputs[i] = values[op.operands[i]];
    if (op.function != nullptr) {
      op.function(args);
    } else {
      RunByElement(operation.op, operation.from, operation.to, args);
    }
    values[operation.value] = args.output;
  }
  if (direct) return;
  context_->Copier(result_bytes_)({args.output.data, padded, 1}, {target, output.row_stride, output.column_stride},
                                  place.rows, place.columns);
}

}  // namespace strida::cpu
