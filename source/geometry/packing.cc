// Pack and Unpack. Codes are the digits of groups, and groups and words are two ways to cut one string of bits. The
// work is done along the last axis, least significant digit first.

#include <bit>
#include <numeric>

#include "geometry/checks.h"
#include "geometry/maps.h"
#include "geometry/reduction.h"
#include "geometry/registry.h"
#include "geometry/tables.h"
#include "geometry/views.h"

namespace strida {
namespace {

// `count` digits make a number.
struct Digits {
  uint64_t radix;
  int64_t count;

  static Digits OfBits(int digit_bits, int number_bits) {
    return {uint64_t{1} << digit_bits, number_bits / digit_bits};
  }

  uint64_t Power(int64_t exponent) const { return exponent == 0 ? 1 : radix * Power(exponent - 1); }
  int bits() const { return std::bit_width(Power(count) - 1); }
};

DType UnsignedOf(int bits) { return bits <= 8 ? DType::kUint8 : bits <= 32 ? DType::kUint32 : DType::kUint64; }

Result<Value> PlaceValues(Program& program, DType type, Digits digits) {
  return Tabulate(program, type, {digits.count},
                  [&](int64_t i) { return Scalar{static_cast<int64_t>(digits.Power(i))}; });
}

// Zeros make up the last number.
Result<Value> JoinDigits(Value x, Digits digits) {
  const DType type = UnsignedOf(digits.bits());
  if (digits.count == 1) return Cast(x, type);
  const int axis = x.rank() - 1;
  const Extent numbers = CeilDiv(x.dim(axis), digits.count);
  const Value padded = Pad(x, axis, 0, numbers * digits.count - x.dim(axis));
  const Value rows = Reshape(padded, Joined(WithSize(x.shape(), axis, numbers), {digits.count}));
  STRIDA_ASSIGN(const Value places, PlaceValues(x.program(), type, digits));
  const Value terms = Apply([type](Term digit, Term place) { return Cast(digit, type) * place; }, rows, places);
  return Squeeze(Fold(Reduce::kSum, terms, {axis + 1}), {axis + 1});
}

Result<Value> SplitDigits(Value x, Digits digits) {
  const DType type = UnsignedOf(std::bit_width(digits.radix - 1));
  if (digits.count == 1) return Cast(x, type);
  STRIDA_ASSIGN(const Value places, PlaceValues(x.program(), x.type(), digits));
  const auto digit = [&](Term number, Term place) {
    return Cast(Call(MapOp::kRem, number / place, static_cast<double>(digits.radix)), type);
  };
  const Value rows = Apply(digit, Unsqueeze(x, x.rank()), places);
  return Reshape(rows, WithSize(x.shape(), x.rank() - 1, x.dim(-1) * digits.count));
}

// The same bits, as numbers of another width.
Result<Value> Recut(Value x, int from_bits, int to_bits) {
  const int common = std::gcd(from_bits, to_bits);
  STRIDA_ASSIGN(const Value pieces, SplitDigits(x, Digits::OfBits(common, from_bits)));
  return JoinDigits(pieces, Digits::OfBits(common, to_bits));
}

Result<Digits> ReadCodes(Context& context) {
  const bool grouped = !context.Has("bits");
  if (context.Has("radix") != grouped || context.Has("group_size") != grouped) {
    return InvalidModel("it needs either 'bits', or both 'radix' and 'group_size'");
  }
  const int64_t bits = context.Int("bits", 1);
  if (bits < 1 || bits > 8) return InvalidArgument("'bits' is {}, but must be from 1 to 8", bits);
  const int64_t radix = context.Int("radix", int64_t{1} << bits);
  const int64_t count = context.Int("group_size", 1);
  bool fits = radix >= 2 && radix <= 256 && count >= 1;
  for (int64_t i = 0, power = 1; fits && i < count; ++i) fits = !__builtin_mul_overflow(power, radix, &power);
  if (fits) return Digits{static_cast<uint64_t>(radix), count};
  return InvalidArgument("radix {} must be from 2 to 256, and its power by group_size {} from 2 to 2^63 - 1", radix,
                         count);
}

Result<int> WordBits(DType type) {
  if (type == DType::kUint8 || type == DType::kUint32) return BitsOf(type);
  return InvalidArgument("packed words must be uint8 or uint32, not {}", type);
}

Status LowerPack(Context& context) {
  const Value x = context.input(0);
  if (x.type() != DType::kUint8) return InvalidArgument("the codes must be uint8, but are {}", x);
  STRIDA_ASSIGN(const int axis, NormalizeAxis(context.Int("axis", -1), x.rank()));
  STRIDA_ASSIGN(const Digits codes, ReadCodes(context));
  STRIDA_ASSIGN(const DType type, TypeAttribute(context, "output_type", DType::kUint8));
  STRIDA_ASSIGN(const int word_bits, WordBits(type));
  STRIDA_ASSIGN(const Value groups, JoinDigits(SwapAxes(x, axis, x.rank() - 1), codes));
  STRIDA_ASSIGN(const Value words, Recut(groups, codes.bits(), word_bits));
  return context.SetOutput(SwapAxes(words, axis, x.rank() - 1));
}

Status LowerUnpack(Context& context) {
  const Value x = context.input(0);
  const int last = x.rank() - 1;
  STRIDA_ASSIGN(const int word_bits, WordBits(x.type()));
  STRIDA_ASSIGN(const int axis, NormalizeAxis(context.Int("axis", -1), x.rank()));
  STRIDA_ASSIGN(const Digits codes, ReadCodes(context));
  STRIDA_ASSIGN(const Extent count, ReadInteger(context, 1, "count", 0));
  const Extent words = CeilDiv(CeilDiv(count, codes.count) * codes.bits(), word_bits);
  if (x.dim(axis) != words) {
    return InvalidArgument("{} codes take {} words, but {} has {} along axis {}", count, words, x, x.dim(axis), axis);
  }
  STRIDA_ASSIGN(const Value groups, Recut(SwapAxes(x, axis, last), word_bits, codes.bits()));
  STRIDA_ASSIGN(const Value digits, SplitDigits(groups, codes));
  return context.SetOutput(SwapAxes(Narrow(digits, last, 0, count), axis, last));
}

constexpr GeometryComputer kComputers[] = {
    {.op = Op::Pack, .lower = LowerPack},
    {.op = Op::Unpack, .lower = LowerUnpack, .min_inputs = 2, .max_inputs = 2},
};

}  // namespace

std::span<const GeometryComputer> PackingComputers() { return Kept<kComputers>(); }

}  // namespace strida
