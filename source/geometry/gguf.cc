// DequantizePacked, for the block formats of GGUF. A block holds small codes and the scales of runs of them. All
// tensors here are [blocks, something], and codes and the fields that they are made of stay bytes.

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "geometry/checks.h"
#include "geometry/maps.h"
#include "geometry/registry.h"
#include "geometry/views.h"

namespace strida {
namespace {

Value Bytes(Value blocks, int first, int count) { return Narrow(blocks, 1, first, count); }

Value Beside(std::initializer_list<Value> parts) { return *Concat(parts, 1); }

Value Numbers(Program& program, DType type, std::span<const double> numbers) {
  std::vector<Scalar> elements;
  for (const double number : numbers) elements.push_back(Scalar::Of(type, number));
  return program.AddConstant(type, {std::ssize(numbers)}, elements);
}

// Each run of `run` bytes gives formula(byte, factors[0]) for all of them, then the same for factors[1], and so on.
template <typename Formula>
Value Planes(Value bytes, int run, std::span<const double> factors, const Formula& formula) {
  const Value runs = Reshape(bytes, {bytes.dim(0), bytes.dim(1) / run, 1, run});
  const Value planes = Apply(formula, runs, Unsqueeze(Numbers(bytes.program(), DType::kUint8, factors), 1));
  return Reshape(planes, {bytes.dim(0), bytes.dim(1) * std::ssize(factors)});
}

// Each run of bytes gives the lowest `bits` bits of all of them, then the next, and so on.
Value Fields(Value bytes, int bits, int run) {
  std::vector<double> places;
  for (int shift = 0; shift < 8; shift += bits) places.push_back(1 << shift);
  return Planes(bytes, run, places, [bits](Term byte, Term place) { return And(byte / place, (1 << bits) - 1); });
}

// A byte is a fraction of 256, whose first digits in base 3 are the codes.
Value Trits(Value bytes, int count) {
  constexpr std::array<double, 5> kPowers = {1, 3, 9, 27, 81};
  const auto digit = [](Term byte, Term power) {
    return Cast(Cast(byte * power, DType::kInt32) * 3 / 256, DType::kUint8);
  };
  return Planes(bytes, static_cast<int>(bytes.dim(1).Pin()), std::span(kPowers).first(count), digit);
}

Value WithHighBits(Value low, int low_bits, Value high) {
  return Apply([low_bits](Term a, Term b) { return a + b * (1 << low_bits); }, low, high);
}

Value Centred(Value codes, double zero) {
  return Apply([zero](Term code) { return Cast(code, DType::kFloat32) - zero; }, codes);
}

Value Signed(Value bytes) { return AsFloat32(Cast(bytes, DType::kInt8)); }
Value Times(Value a, Value b) { return Apply(MapOp::kMul, a, b); }

Value LookUp(std::span<const double> table, Value codes) {
  Program& program = codes.program();
  const std::vector<Value> inputs = {Numbers(program, DType::kFloat32, table), Cast(codes, DType::kInt32)};
  return program.Add(Gather{{kIndexed}}, inputs, DType::kFloat32, codes.shape());
}

template <typename Function>
Value LookUpByte(Value bytes, const Function& function) {
  std::array<double, 256> table;
  for (int byte = 0; byte < std::ssize(table); ++byte) table[byte] = function(byte);
  return LookUp(table, bytes);
}

// The float16 at a byte offset. Its high byte gives a number, and what each step of its low byte adds to that.
Value Half(Value blocks, int offset) {
  const auto number = [](int high, int low) {
    const auto bytes = std::bit_cast<std::array<std::byte, 2>>(static_cast<uint16_t>(high << 8 | low));
    return Load(DType::kFloat16, bytes.data()).real();
  };
  const Value high = Bytes(blocks, offset + 1, 1);
  const Value base = LookUpByte(high, [&](int byte) { return number(byte, 0); });
  const Value step = LookUpByte(high, [&](int byte) { return number(byte, 1) - number(byte, 0); });
  const auto join = [](Term start, Term each, Term steps) {
    return Where(Equal(steps, 0), start, start + each * steps);
  };
  return Apply(join, base, step, AsFloat32(Bytes(blocks, offset, 1)));
}

// Each of the factors, or of the terms, serves an equal run of the numbers.
Value Combine(MapOp op, Value numbers, Value by) {
  const Value runs = Reshape(numbers, {by.dim(0), by.dim(1), numbers.dim(1) / by.dim(1)});
  return Reshape(Apply(op, runs, Unsqueeze(by, 2)), numbers.shape());
}
Value Scaled(Value numbers, Value scales) { return Combine(MapOp::kMul, numbers, scales); }

Value Nibbles(Value b, int first) { return Fields(Bytes(b, first, 16), 4, 16); }
Value FiveBits(Value b, int first) { return WithHighBits(Nibbles(b, first + 4), 4, Fields(Bytes(b, first, 4), 1, 1)); }

// The two float16 at `offset` multiply the scales and the minima.
Value LessMinima(Value b, int offset, Value codes, Value scales, Value minima) {
  const Value scaled = Scaled(AsFloat32(codes), Times(Half(b, offset), AsFloat32(scales)));
  return Combine(MapOp::kSub, scaled, Times(Half(b, offset + 2), AsFloat32(minima)));
}

Value Q2K(Value b) {
  const Value halves = Fields(Bytes(b, 0, 16), 4, 16);
  return LessMinima(b, 80, Fields(Bytes(b, 16, 64), 2, 32), Bytes(halves, 0, 16), Bytes(halves, 16, 16));
}

Value Q3K(Value b) {
  const Value codes = WithHighBits(Fields(Bytes(b, 32, 64), 2, 32), 2, Fields(Bytes(b, 0, 32), 1, 32));
  const Value scales = WithHighBits(Fields(Bytes(b, 96, 8), 4, 8), 4, Fields(Bytes(b, 104, 4), 2, 4));
  return Scaled(Centred(codes, 4), Times(Half(b, 108), Centred(scales, 32)));
}

// Eight scales and eight minima of six bits. The first four of each have a byte, whose top serves the other four.
Value WithSixBitScales(Value b, Value codes) {
  const Value nibbles = Fields(Bytes(b, 12, 4), 4, 4);
  const auto six = [&](int first) {
    const Value bytes = Bytes(b, 4 + first, 4);
    return Beside({Apply([](Term byte) { return And(byte, 63); }, bytes),
                   WithHighBits(Bytes(nibbles, first, 4), 4, Apply([](Term byte) { return byte / 64; }, bytes))});
  };
  return LessMinima(b, 0, codes, six(0), six(4));
}

Value Q4K(Value b) { return WithSixBitScales(b, Fields(Bytes(b, 16, 128), 4, 32)); }

Value Q5K(Value b) {
  return WithSixBitScales(b, WithHighBits(Fields(Bytes(b, 48, 128), 4, 32), 4, Fields(Bytes(b, 16, 32), 1, 32)));
}

Value Q6K(Value b) {
  const Value codes = WithHighBits(Fields(Bytes(b, 0, 128), 4, 64), 4, Fields(Bytes(b, 128, 64), 2, 32));
  return Scaled(Centred(codes, 32), Times(Half(b, 208), Signed(Bytes(b, 192, 16))));
}

// The values that four bits stand for: on IQ4's curve, and as twice a float4.
constexpr double kCurve[] = {-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113};
constexpr double kTwiceFloat4[] = {0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};

Value Iq4Xs(Value b) {
  const Value scales = WithHighBits(Fields(Bytes(b, 4, 4), 4, 1), 4, Fields(Bytes(b, 2, 2), 2, 1));
  return Scaled(LookUp(kCurve, Fields(Bytes(b, 8, 128), 4, 16)), Times(Half(b, 0), Centred(scales, 32)));
}

Value Tq1(Value b) {
  const Value codes = Beside({Trits(Bytes(b, 0, 32), 5), Trits(Bytes(b, 32, 16), 5), Trits(Bytes(b, 48, 4), 4)});
  return Times(Centred(codes, 1), Half(b, 52));
}

Value MxFp4(Value b) {
  const auto half_scale = [](int byte) { return std::ldexp(1.0, byte - 128); };
  return Times(LookUp(kTwiceFloat4, Nibbles(b, 1)), LookUpByte(Bytes(b, 0, 1), half_scale));
}

// The scales are float8 with no sign, and NaN stands for zero.
Value NvFp4(Value b) {
  const auto half_scale = [](int byte) {
    const int exponent = byte / 8 % 16;
    return byte == 127 ? 0 : std::ldexp(byte % 8 + (exponent > 0 ? 8 : 0), std::max(exponent, 1) - 11);
  };
  return Scaled(LookUp(kTwiceFloat4, Fields(Bytes(b, 4, 32), 4, 8)), LookUpByte(Bytes(b, 0, 4), half_scale));
}

Value Q1(Value b) {
  const auto formula = [](Term bit, Term scale) { return Where(Equal(bit, 0), -scale, scale); };
  return Apply(formula, Fields(Bytes(b, 2, 16), 1, 1), Half(b, 0));
}

Value Affine(Value b, Value codes) { return Apply(MapOp::kAdd, Times(AsFloat32(codes), Half(b, 0)), Half(b, 2)); }

struct BlockFormat {
  std::string_view name;
  int elements;
  int bytes;
  Value (*decode)(Value blocks);
};

constexpr BlockFormat kFormats[] = {
    {"gguf:q1_0", 128, 18, Q1},
    {"gguf:q2_0", 64, 18, [](Value b) { return Times(Centred(Fields(Bytes(b, 2, 16), 2, 1), 1), Half(b, 0)); }},
    {"gguf:q4_0", 32, 18, [](Value b) { return Times(Centred(Nibbles(b, 2), 8), Half(b, 0)); }},
    {"gguf:q4_1", 32, 20, [](Value b) { return Affine(b, Nibbles(b, 4)); }},
    {"gguf:q5_0", 32, 22, [](Value b) { return Times(Centred(FiveBits(b, 2), 16), Half(b, 0)); }},
    {"gguf:q5_1", 32, 24, [](Value b) { return Affine(b, FiveBits(b, 4)); }},
    {"gguf:q8_0", 32, 34, [](Value b) { return Times(Signed(Bytes(b, 2, 32)), Half(b, 0)); }},
    {"gguf:q8_1", 32, 36, [](Value b) { return Times(Signed(Bytes(b, 4, 32)), Half(b, 0)); }},
    {"gguf:q2_k", 256, 84, Q2K},
    {"gguf:q3_k", 256, 110, Q3K},
    {"gguf:q4_k", 256, 144, Q4K},
    {"gguf:q5_k", 256, 176, Q5K},
    {"gguf:q6_k", 256, 210, Q6K},
    {"gguf:iq4_nl", 32, 18, [](Value b) { return Times(LookUp(kCurve, Nibbles(b, 2)), Half(b, 0)); }},
    {"gguf:iq4_xs", 256, 136, Iq4Xs},
    {"gguf:tq1_0", 256, 54, Tq1},
    {"gguf:tq2_0", 256, 66, [](Value b) { return Times(Centred(Fields(Bytes(b, 0, 64), 2, 32), 1), Half(b, 64)); }},
    {"gguf:mxfp4", 32, 17, MxFp4},
    {"gguf:nvfp4", 64, 36, NvFp4},
};

Result<BlockFormat> ReadFormat(Context& context) {
  STRIDA_TRY(CheckPresent(context, "format"));
  const std::string name = context.String("format", "");
  std::vector<std::string_view> names;
  for (const BlockFormat& format : kFormats) {
    if (format.name == name) return format;
    names.push_back(format.name);
  }
  return Unsupported("format '{}' is not supported; use one of {}", name, Join(names));
}

Status LowerDequantizePacked(Context& context) {
  const Value x = context.input(0);
  if (x.type() != DType::kUint8) return InvalidArgument("the payload must be uint8, but is {}", x);
  STRIDA_ASSIGN(const BlockFormat format, ReadFormat(context));
  STRIDA_ASSIGN(const DType type, TypeAttribute(context, "output_dtype", DType::kFloat32));
  if (!IsFloat(type)) return InvalidArgument("output_dtype must be a floating-point type, but is {}", type);
  const Shape shape = ToShape(context.Ints("shape"));
  STRIDA_TRY(CheckShape(shape));
  if (shape.empty() || shape.back() % format.elements != 0) {
    return InvalidArgument("the last size of {} must be a multiple of the {} in a block", shape, format.elements);
  }
  const Extent blocks = ElementCount(shape) / format.elements;
  STRIDA_TRY(CheckHasShape(x, {blocks * format.bytes}, "x"));
  return context.SetOutput(Reshape(Cast(format.decode(Reshape(x, {blocks, format.bytes})), type), shape));
}

constexpr GeometryComputer kComputers[] = {
    {.op = Op::DequantizePacked, .lower = LowerDequantizePacked},
};

}  // namespace

std::span<const GeometryComputer> GgufComputers() { return Kept<kComputers>(); }

}  // namespace strida
