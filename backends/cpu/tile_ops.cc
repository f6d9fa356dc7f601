#include "cpu/tile_ops.h"

#include <algorithm>
#include <cmath>
#include <optional>

namespace strida::cpu {
namespace {

using enum MapOp;

// Finds float32 expressions that have an operation of their own, however an exporter ordered their operands.
class Matcher {
 public:
  Matcher(MapProgram& program, const Microkernels& simd)
      : program_(program), ops_(simd.ops), sequence_(simd.sequence) {}

  std::optional<TileOp> Match(int value, bool long_rows) {
    for (const auto match : {&Matcher::Activation, &Matcher::Dequantize, &Matcher::Sequence, &Matcher::Clamp,
                             &Matcher::MulAdd, &Matcher::SelectLess, &Matcher::ByConstant}) {
      if (match == &Matcher::Sequence && !long_rows) continue;
      if (std::optional<TileOp> op = (this->*match)(value); op && op->function != nullptr) return op;
    }
    return std::nullopt;
  }

  // For a uint8 value.
  std::optional<TileOp> Quantize(int value) {
    if (!Is(value, kCast) || program_.code[Operand(value, 0)].type != DType::kFloat32) return std::nullopt;
    const auto bounds = Clamped(Operand(value, 0));
    if (!bounds || bounds->low != 0 || bounds->high != 255 || !Is(bounds->value, kAdd)) return std::nullopt;
    const int rounded = Operand(bounds->value, 0);
    const int zero = Operand(bounds->value, 1);
    if (!Is(rounded, kRound) || ops_.quantize == nullptr) return std::nullopt;
    const int steps = Operand(rounded, 0);
    if (!Is(steps, kDiv)) return TileOp{ops_.to_bytes, {steps, zero, zero}};
    return TileOp{ops_.quantize, {Operand(steps, 0), zero, Operand(steps, 1)}};
  }

 private:
  // An instruction combined with a number.
  struct With {
    int value;
    double number;
  };
  struct Bounds {
    int value;
    double low;
    double high;
  };

  bool Is(int value, MapOp op) const { return program_.code[value].op == op; }
  int Operand(int value, int index) const { return program_.code[value].operands[index]; }
  double Number(int value) const { return program_.code[value].immediate.real(); }
  int Constant(double number) {
    return program_.Add({.op = kConstant, .type = DType::kFloat32, .immediate = Scalar::Of(DType::kFloat32, number)});
  }

  // For an operation that commutes.
  std::optional<With> WithConstant(int value, MapOp op) const {
    for (int side = 0; side < 2 && Is(value, op); ++side) {
      const int constant = Operand(value, side);
      if (Is(constant, kConstant) && !std::isnan(Number(constant))) {
        return With{Operand(value, 1 - side), Number(constant)};
      }
    }
    return std::nullopt;
  }

  std::optional<With> Scaled(int value) const {
    if (Is(value, kDiv) && Is(Operand(value, 1), kConstant)) {
      const double reciprocal = 1 / Number(Operand(value, 1));
      if (std::isnormal(static_cast<float>(reciprocal))) return With{Operand(value, 0), reciprocal};
    }
    return WithConstant(value, kMul);
  }

  // The factor that takes `x` to `value`.
  std::optional<double> Ratio(int value, int x) const {
    if (value == x) return 1;
    const auto scaled = Scaled(value);
    return scaled && scaled->value == x ? std::optional(scaled->number) : std::nullopt;
  }

  std::optional<Bounds> Clamped(int value) const {
    if (const auto high = WithConstant(value, kMin)) {
      if (const auto low = WithConstant(high->value, kMax)) return Bounds{low->value, low->number, high->number};
    }
    if (const auto low = WithConstant(value, kMax)) {
      const auto high = WithConstant(low->value, kMin);
      if (high && low->number <= high->number) return Bounds{high->value, low->number, high->number};
    }
    return std::nullopt;
  }

  // Sees `value` as number * x * gate, and returns the first result of match(number, x, gate).
  template <typename Match>
  std::optional<TileOp> Gated(int value, const Match& match) {
    double number = 1;
    if (const auto scaled = Scaled(value)) {
      number = scaled->number;
      value = scaled->value;
    }
    for (int side = 0; side < 2 && Is(value, kMul); ++side) {
      const int x = Operand(value, side);
      const int gate = Operand(value, 1 - side);
      std::optional<TileOp> op = match(number, x, gate);
      if (const auto scaled = Scaled(x); scaled && !op) op = match(number * scaled->number, scaled->value, gate);
      if (const auto scaled = Scaled(gate); scaled && !op) op = match(number * scaled->number, x, scaled->value);
      if (op) return op;
    }
    return std::nullopt;
  }

  std::optional<TileOp> Gelu(int value) {
    return Gated(value, [&](double number, int x, int gate) -> std::optional<TileOp> {
      const auto sum = WithConstant(gate, kAdd);
      if (!sum || sum->number != 1 || !Is(sum->value, kErf)) return std::nullopt;
      const auto ratio = Ratio(Operand(sum->value, 0), x);
      if (!ratio) return std::nullopt;
      return TileOp{ops_.gelu, {x, Constant(*ratio), Constant(number)}};
    });
  }

  // Covers both x * clamp(x / 6 + 0.5, 0, 1) and x * clamp(x + 3, 0, 6) / 6.
  std::optional<TileOp> HardSwish(int value) {
    return Gated(value, [&](double number, int x, int gate) -> std::optional<TileOp> {
      const auto bounds = Clamped(gate);
      if (!bounds || bounds->low != 0 || number <= 0 || !(std::abs(bounds->high * number - 1) < 1e-7)) {
        return std::nullopt;
      }
      const auto sum = WithConstant(bounds->value, kAdd);
      const auto ratio = sum ? Ratio(sum->value, x) : std::nullopt;
      if (!ratio) return std::nullopt;
      return TileOp{ops_.hard_swish, {x, Constant(*ratio * number), Constant(sum->number * number)}};
    });
  }

  std::optional<TileOp> Swish(int value) {
    return Gated(value, [&](double number, int x, int gate) -> std::optional<TileOp> {
      if (number != 1 || !Is(gate, kSigmoid) || Operand(gate, 0) != x) return std::nullopt;
      return TileOp{ops_.swish, {x}};
    });
  }

  std::optional<TileOp> Activation(int value) {
    std::optional<TileOp> op = Gelu(value);
    if (!op) op = HardSwish(value);
    return op ? op : Swish(value);
  }

  std::optional<TileOp> Dequantize(int value) {
    if (!Is(value, kMul) || !Is(Operand(value, 0), kSub)) return std::nullopt;
    const int centred = Operand(value, 0);
    const int cast = Operand(centred, 0);
    if (!Is(cast, kCast) || program_.code[Operand(cast, 0)].type != DType::kUint8) return std::nullopt;
    return TileOp{ops_.dequantize, {Operand(cast, 0), Operand(centred, 1), Operand(value, 1)}};
  }

  // The link that gives `value` from its operand on that side.
  std::optional<Link> LinkFrom(int value, int side) const {
    if (program_.code[value].type != DType::kFloat32) return std::nullopt;
    const int other = Operand(value, 1 - side);
    const bool bounded = Is(other, kConstant) && !std::isnan(Number(other));
    // clang-format off
    switch (program_.code[value].op) {
      case kNeg: return Link::kNeg;
      case kAbs: return Link::kAbs;
      case kSqrt: return Link::kSqrt;
      case kCast: return program_.code[Operand(value, 0)].type == DType::kUint8 ? std::optional(Link::kFromBytes) : std::nullopt;
      case kExp: return Link::kExp;
      case kLog: return Link::kLog;
      case kTanh: return Link::kTanh;
      case kSigmoid: return Link::kSigmoid;
      case kAdd: return Link::kAdd;
      case kSub: return side == 0 ? Link::kSub : Link::kSubFrom;
      case kMul: return other == Operand(value, side) ? Link::kSquare : Link::kMul;
      case kDiv: return side == 0 ? Link::kDiv : Link::kDivInto;
      case kMin: return bounded ? Link::kAtMost : Link::kMin;
      case kMax: return bounded ? Link::kAtLeast : Link::kMax;
      default: return std::nullopt;
    }
    // clang-format on
  }

  // Whether a sequence may take in the instruction, which leaves its result nowhere.
  bool Continues(int value) {
    const auto uses = [&](const Instruction& user) {
      return std::count(user.operands.begin(), user.operands.begin() + Arity(user.op), value) > 0;
    };
    return LinkFrom(value, 0) && std::count_if(program_.code.begin(), program_.code.end(), uses) == 1 &&
           !Activation(value);
  }

  std::optional<TileOp> Sequence(int last) {
    TileOp op{sequence_};
    int value = last;
    for (bool goes_on = LinkFrom(value, 0).has_value(); goes_on;) {
      const bool binary = Arity(program_.code[value].op) == 2;
      const int side = binary && !Continues(Operand(value, 0)) && Continues(Operand(value, 1)) ? 1 : 0;
      const std::optional<TileOp> product = side == 0 && Is(value, kDiv) ? ByConstant(value) : std::nullopt;
      op.links.push_back(product ? Link::kMul : *LinkFrom(value, side));
      if (product) {
        op.operands.push_back(product->operands[1]);
      } else {
        op.operands.push_back(op.links.back() < Link::kNeg ? Operand(value, 1 - side) : -1);
      }
      value = Operand(value, side);
      goes_on = std::ssize(op.operands) + 1 < TileArgs::kMaxInputs && Continues(value);
    }
    if (op.links.size() < 2 || (op.links.size() == 2 && (Clamp(last) || MulAdd(last)))) return std::nullopt;
    op.operands.push_back(value);
    std::replace(op.operands.begin(), op.operands.end(), -1, value);
    std::reverse(op.operands.begin(), op.operands.end());
    std::reverse(op.links.begin(), op.links.end());
    return op;
  }

  std::optional<TileOp> Clamp(int value) {
    const auto bounds = Clamped(value);
    if (!bounds) return std::nullopt;
    return TileOp{ops_.clamp, {bounds->value, Constant(bounds->low), Constant(bounds->high)}};
  }

  std::optional<TileOp> MulAdd(int value) {
    for (int side = 0; side < 2 && Is(value, kAdd); ++side) {
      const int product = Operand(value, side);
      // A product with a gate is better left to the operations above.
      if (!Is(product, kMul) || Activation(product)) continue;
      return TileOp{ops_.mul_add, {Operand(product, 0), Operand(product, 1), Operand(value, 1 - side)}};
    }
    return std::nullopt;
  }

  std::optional<TileOp> SelectLess(int value) {
    if (!Is(value, kSelect)) return std::nullopt;
    const int less = Operand(value, 0);
    if (!Is(less, kLess) || program_.code[Operand(less, 0)].type != DType::kFloat32) return std::nullopt;
    const int x = Operand(less, 0);
    const int product = Operand(value, 1);
    const bool at_zero = Is(Operand(less, 1), kConstant) && Number(Operand(less, 1)) == 0;
    if (at_zero && Operand(value, 2) == x && Is(product, kMul) && Operand(product, 0) == x) {
      return TileOp{ops_.leaky, {x, Operand(product, 1)}};
    }
    return TileOp{ops_.select_less, {x, Operand(less, 1), product, Operand(value, 2)}};
  }

  std::optional<TileOp> ByConstant(int value) {
    if (!(Is(value, kPow) || Is(value, kDiv)) || !Is(Operand(value, 1), kConstant)) return std::nullopt;
    const int x = Operand(value, 0);
    const double number = Number(Operand(value, 1));
    if (Is(value, kPow) && number == 2) return TileOp{ops_.mul, {x, x}};
    if (Is(value, kPow) && number == 3) return TileOp{ops_.cube, {x}};
    // Only a power of two has an exact reciprocal. With any other, floor(x / n) could come out one too low.
    int exponent = 0;
    if (Is(value, kDiv) && Scaled(value) && std::abs(std::frexp(number, &exponent)) == 0.5) {
      return TileOp{ops_.mul, {x, Constant(1 / number)}};
    }
    return std::nullopt;
  }

  MapProgram& program_;
  const FloatOps& ops_;
  TileFunction sequence_;
};

TileFunction FindFloatOp(MapOp op, const FloatOps& ops) {
  // clang-format off
  switch (op) {
    case kNeg: return ops.neg;
    case kAbs: return ops.abs;
    case kSqrt: return ops.sqrt;
    case kExp: return ops.exp;
    case kExpm1: return ops.expm1;
    case kLog: return ops.log;
    case kLog1p: return ops.log1p;
    case kSin: return ops.sin;
    case kCos: return ops.cos;
    case kTan: return ops.tan;
    case kTanh: return ops.tanh;
    case kSigmoid: return ops.sigmoid;
    case kErf: return ops.erf;
    case kAdd: return ops.add;
    case kSub: return ops.sub;
    case kMul: return ops.mul;
    case kDiv: return ops.div;
    case kMin: return ops.min;
    case kMax: return ops.max;
    default: return nullptr;
  }
  // clang-format on
}

// The instruction of the one input on which a uint8 value depends, if that is a uint8 too and floats lie between.
std::optional<int> SoleByteInput(const MapProgram& program, int value) {
  if (program.code[value].type != DType::kUint8) return std::nullopt;
  std::vector<bool> needed(value + 1);
  needed[value] = true;
  std::vector<int> inputs;
  bool has_floats = false;
  for (; value >= 0; --value) {
    const Instruction& instruction = program.code[value];
    if (!needed[value]) continue;
    has_floats |= IsFloat(instruction.type);
    if (instruction.op == kInput) inputs.push_back(value);
    for (int k = 0; k < Arity(instruction.op); ++k) needed[instruction.operands[k]] = true;
  }
  const bool is_sole = has_floats && inputs.size() == 1 && program.code[inputs[0]].type == DType::kUint8;
  return is_sole ? std::optional(inputs[0]) : std::nullopt;
}

// Such as an activation between two quantisations.
std::optional<TileOp> LookUp(const MapProgram& program, int value, const Microkernels& simd) {
  const std::optional<int> input = simd.look_up != nullptr ? SoleByteInput(program, value) : std::nullopt;
  if (!input) return std::nullopt;
  const MapProgram part = {{program.code.begin(), program.code.begin() + value + 1}};
  TileOp op{simd.look_up, {*input}};
  std::array<Scalar, MapProgram::kMaxInputs + 1> arguments{};
  for (int64_t byte = 0; byte < 256; ++byte) {
    arguments[program.code[*input].immediate.bits] = {byte};
    op.table.push_back(static_cast<uint8_t>(Evaluate(part, arguments).bits));
  }
  return op;
}

}  // namespace

bool IsFunctionOfByte(const MapProgram& program) {
  return !program.empty() && SoleByteInput(program, program.size() - 1);
}

TileOp SelectTileOp(MapProgram& program, int value, const Microkernels& simd, bool long_rows) {
  const Instruction instruction = program.code[value];
  TileOp op{.operands = {instruction.operands.begin(), instruction.operands.begin() + Arity(instruction.op)}};
  if (instruction.type == DType::kFloat32) {
    if (const std::optional<TileOp> fused = Matcher(program, simd).Match(value, long_rows)) return *fused;
    op.function = FindFloatOp(instruction.op, simd.ops);
  }
  if (instruction.type == DType::kUint8) {
    if (std::optional<TileOp> table = LookUp(program, value, simd)) return *std::move(table);
    if (const std::optional<TileOp> fused = Matcher(program, simd).Quantize(value)) return *fused;
  }
  op.typed = op.function == nullptr;
  if (op.typed)
    op.function = simd.find_typed_op(instruction.op, program.code[op.operands.back()].type, instruction.type);
  return op;
}

void RunByElement(MapOp op, DType from, DType to, const TileArgs& args) {
  for (int64_t row = 0; row < args.rows; ++row) {
    for (int64_t column = 0; column < args.columns; ++column) {
      const auto at = [&](const Tile& tile, DType type) {
        return tile.data + row * tile.row_bytes + (column & tile.column_mask) * SizeOf(type);
      };
      const Scalar a = Load(from, at(args.inputs[0], from));
      const Scalar b = Arity(op) == 2 ? Load(from, at(args.inputs[1], from)) : Scalar();
      Store(to, at(args.output, to), op == kCast ? Cast(from, to, a) : Evaluate(op, from, a, b));
    }
  }
}

}  // namespace strida::cpu
