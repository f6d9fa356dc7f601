#include "geometry/codes.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "geometry/maps.h"
#include "geometry/views.h"
#include "program/contents.h"

namespace strida {
namespace {

// How many values one search may visit, which keeps lowering linear.
constexpr int kSearchBudget = 64;

bool IsMaxPool(Value x) {
  const auto* pool = ProducerOf(x) != nullptr ? std::get_if<Pool>(&ProducerOf(x)->primitive) : nullptr;
  return pool != nullptr && pool->kind == Pool::kMax;
}

std::optional<double> SingleConstant(Value x) {
  if (!x->fixed || ElementCount(x.shape()) != 1) return std::nullopt;
  Contents contents;
  const Contents::Elements* elements = contents.Of(x, Contents::Need::kOptional);
  if (elements == nullptr) return std::nullopt;
  return Cast(x.type(), DType::kFloat64, {elements->front().Pin()}).real();
}

// Whether `holds` is true of all the values whose elements x only moves.
bool AllSources(Value x, const std::function<bool(Value)>& holds, int& budget) {
  if (x->origin != Origin::kVirtual) return holds(x);
  return std::ranges::all_of(x->regions, [&](const Region& region) {
    return --budget > 0 && AllSources(x.program().value(region.source), holds, budget);
  });
}

// Applies an elementwise function that never decreases as early as it can: before regions, and before max pools.
class EarlyMap {
 public:
  // `is_free` says of a source that the function has only to undo what made it.
  EarlyMap(DType type, std::function<Value(Value)> apply, std::function<bool(Value)> is_free)
      : type_(type), apply_(std::move(apply)), is_free_(std::move(is_free)) {}

  Value Of(Value x) {
    Program& program = x.program();
    if (x->fixed || IsEmpty(x.shape()) || (budget_ -= 1 + static_cast<int>(x->regions.size())) < 0) return apply_(x);
    if (IsMaxPool(x)) {
      const Operation pool = *ProducerOf(x);
      return program.Add(pool.primitive, {Of(pool.inputs[0])}, type_, x.shape());
    }
    if (x->origin != Origin::kVirtual) return apply_(x);
    std::vector<Region> regions(x->regions.begin(), x->regions.end());
    for (Region& region : regions) {
      Value source = program.value(region.source);
      int budget = kSearchBudget;
      if (ElementCount(Now(source.shape())) <= ElementCount(Now(region.to.sizes)) ||
          AllSources(
              source, [&](Value each) { return each->fixed || is_free_(each); }, budget)) {
        source = Of(source);
      } else {
        source = apply_(ViewOf(source, region.from));
        region.from = source.view();
      }
      region.source = source.id();
    }
    return program.AddVirtual(type_, x.shape(), std::move(regions));
  }

 private:
  DType type_;
  std::function<Value(Value)> apply_;
  std::function<bool(Value)> is_free_;
  int budget_ = 2 * kSearchBudget;
};

Value Flip(Value bytes, DType type) {
  const auto formula = [type](Term byte) { return Cast(Call(MapOp::kXor, Cast(byte, DType::kUint8), 128), type); };
  return Apply(formula, bytes);
}

// Whether it is what ToSigned gives.
bool IsFlipped(Value x) {
  const MapProgram* program = ProgramOf(x);
  return program != nullptr && program->size() == 4 && program->code[0].type == DType::kUint8 &&
         program->code[1].op == MapOp::kConstant && program->code[1].immediate.bits == 128 &&
         program->code[2].op == MapOp::kXor && program->code[2].operands[0] != program->code[2].operands[1] &&
         program->code[3].op == MapOp::kCast;
}

std::optional<Grid> GridOfSource(Value x) {
  const Encoding* encoding = x.type() == DType::kFloat32 ? x.program().EncodingOf(x) : nullptr;
  if (encoding == nullptr || encoding->nibbles) return std::nullopt;
  return GridOf(encoding->scale, encoding->zero, encoding->codes.type());
}

// Whether scaling its inputs and constants scales its result.
bool IsHomogeneous(const MapProgram& program) {
  using enum MapOp;
  return std::ranges::all_of(program.code, [](const Instruction& instruction) {
    constexpr MapOp kOps[] = {kInput, kConstant, kAdd, kSub, kMin, kMax};
    return instruction.type == DType::kFloat32 && std::ranges::count(kOps, instruction.op) > 0;
  });
}

// x / scale with the division moved into constants, if x only adds and clamps decoded values. Otherwise null.
Value InSteps(Value x, float scale, int& budget) {
  const auto divided = [scale](Value y) { return Apply([scale](Term term) { return term / scale; }, AsFloat32(y)); };
  if (x->fixed) return divided(x);
  if (const Encoding* found = x.program().EncodingOf(x)) {
    Encoding encoding = *found;
    encoding.scale = divided(encoding.scale);
    return Decode(encoding, x.shape());
  }
  if (--budget < 0 || ProgramOf(x) == nullptr || !IsHomogeneous(*ProgramOf(x))) return {};
  MapProgram program = *ProgramOf(x);
  for (Instruction& instruction : program.code) {
    if (instruction.op != MapOp::kConstant) continue;
    instruction.immediate = Scalar::Of(DType::kFloat32, instruction.immediate.real() / scale);
  }
  std::vector<Value> inputs = ProducerOf(x)->inputs;
  for (Value& input : inputs) {
    input = InSteps(input, scale, budget);
    if (!input) return {};
  }
  return x.program().Add(Map{std::move(program)}, std::move(inputs), x.type(), x.shape());
}

Value UnpackNibbles(Value bytes, int axis) {
  const Value places = bytes.program().AddConstant(DType::kUint8, {2}, std::array{Scalar{1}, Scalar{16}});
  const Value pairs = Apply([](Term byte, Term place) { return And(byte / place, 15); }, Unsqueeze(bytes, axis + 1),
                            AtAxis(places, axis + 1, bytes.rank() + 1));
  return Reshape(pairs, WithSize(bytes.shape(), axis, bytes.dim(axis) * 2));
}

}  // namespace

Value Spread(Value parameter, const Encoding& encoding, const Shape& shape) {
  const int axis = encoding.axis;
  if (encoding.block == 0 || parameter.dim(axis) == 1) return parameter;
  return Narrow(Repeat(parameter, axis, encoding.block), axis, 0, shape[axis]);
}

Value Decode(const Encoding& encoding, const Shape& shape, DType type) {
  const auto spread = [&](Value parameter) { return Spread(AsFloat32(parameter), encoding, shape); };
  const Value codes = encoding.nibbles ? UnpackNibbles(encoding.codes, encoding.axis) : encoding.codes;
  const auto scaled = [type](Term code, Term scale) { return Cast(Cast(code, DType::kFloat32) * scale, type); };
  const auto centred = [&](Term code, Term scale, Term zero) { return scaled(Cast(code, zero.type()) - zero, scale); };
  const Value result = encoding.zero ? Apply(centred, codes, spread(encoding.scale), spread(encoding.zero))
                                     : Apply(scaled, codes, spread(encoding.scale));
  if (IsFloat(type) && !IsEmpty(result.shape())) result.program().SetEncoding(result, encoding);
  return result;
}

std::optional<Grid> GridOf(Value scale, Value zero, DType codes) {
  if (scale.type() != DType::kFloat32 || (codes != DType::kUint8 && codes != DType::kInt8)) return std::nullopt;
  const std::optional<double> step = SingleConstant(scale);
  const std::optional<double> origin = zero ? SingleConstant(zero) : 0;
  // Within these, no quotient of scales leaves the range of float32.
  if (!step || !origin || !(*step > 0x1p-40 && *step < 0x1p40)) return std::nullopt;
  return Grid{static_cast<float>(*step), static_cast<int64_t>(*origin) + (codes == DType::kInt8 ? 128 : 0)};
}

std::optional<Grid> GridOf(Value x) {
  std::optional<Grid> grid;
  const std::function<bool(Value)> agrees = [&](Value source) {
    if (source->fixed && SingleConstant(source) == 0) return true;
    const std::optional<Grid> own = GridOfSource(source);
    if (!grid) grid = own;
    return own && own == grid;
  };
  int budget = kSearchBudget;
  return AllSources(x, agrees, budget) ? grid : std::nullopt;
}

Value Quantize(Value x, const Grid& grid) {
  Program& program = x.program();
  const auto is_on_grid = [&](Value source) { return GridOfSource(source) == grid; };
  const auto quantize = [&](Value source) {
    if (is_on_grid(source)) return ToUnsigned(program.EncodingOf(source)->codes);
    int budget = kSearchBudget;
    Value steps = InSteps(source, grid.scale, budget);
    if (!steps) steps = Apply([&](Term term) { return term / grid.scale; }, source);
    return Saturate(steps, Constant(program, DType::kUint8, {grid.zero}));
  };
  return EarlyMap(DType::kUint8, quantize, is_on_grid).Of(x);
}

Value Saturate(Value steps, Value zero_point) {
  const DType type = zero_point.type();
  if (type == DType::kInt8 && steps.program().integer_products()) {
    return ToSigned(Saturate(steps, ToUnsigned(zero_point)));
  }
  const auto formula = [type](Term x, Term zero) {
    const auto lowest = static_cast<double>(Lowest(type).bits);
    const auto highest = static_cast<double>(Highest(type).bits);
    return Cast(Clamp(Round(x) + zero, lowest, highest), type);
  };
  return Apply(formula, AsFloat32(steps), AsFloat32(zero_point));
}

Value ToUnsigned(Value bytes) {
  if (bytes.type() == DType::kUint8) return bytes;
  const auto flip = [](Value x) { return IsFlipped(x) ? ProducerOf(x)->inputs[0] : Flip(x, DType::kUint8); };
  return EarlyMap(DType::kUint8, flip, IsFlipped).Of(bytes);
}

Value ToSigned(Value bytes) { return Flip(bytes, DType::kInt8); }

}  // namespace strida
