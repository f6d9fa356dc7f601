// A map of any types, interpreted one element at a time. Such maps are small, as masks and indices are, and one shader
// for them all is quicker to start with.

#include "params.inc"
PARAMS(MapParams)
LOCAL(uint, 1)
#include "access.inc"
#include "math.inc"
#include "values.inc"

#define UNARY_CASE(name, number) \
  case number:                   \
    return name(a);
#define BINARY_CASE(name, number) \
  case number:                    \
    return name(a, b);

float ApplyReal(const int op, const float a, const float b) {
  switch (op) {
    UNARY_OPS(UNARY_CASE)
    BINARY_OPS(BINARY_CASE)
  }
  return a;
}

uvec2 ApplyInteger(const int op, const int type, const uvec2 a, const uvec2 b) {
  const bool is_signed = IsSigned(type);
  const bool negative = is_signed && IsNegative(a);
  if (op >= kOpDiv && op <= kOpMod) {
    const uvec4 division = WideDivide(is_signed, a, b);
    if (op == kOpDiv) return division.xy;
    const bool signs_differ = negative != (is_signed && IsNegative(b));
    return op == kOpMod && signs_differ && !IsZero(division.zw) ? WideAdd(division.zw, b) : division.zw;
  }
  // clang-format off
  switch (op) {
    case kOpNeg: return NegatedIf(true, a);
    case kOpAbs: return NegatedIf(negative, a);
    case kOpSign: return Wide(negative ? -1 : IsZero(a) ? 0 : 1);
    case kOpSub: return WideSub(a, b);
    case kOpPow: return WidePow(is_signed, a, b);
    case kOpAnd: return a & b;
    case kOpOr: return a | b;
    case kOpXor: return a ^ b;
    case kOpEqual: return Wide(WideEqual(a, b) ? 1 : 0);
    case kOpLess: return Wide(WideLess(is_signed, a, b) ? 1 : 0);
    case kOpLessEqual: return Wide(WideLess(is_signed, b, a) ? 0 : 1);
  }
  // clang-format on
  return Combine(op, type, a, b);
}

uvec2 Apply(const int op, const int from, const int to, const uvec2 a, const uvec2 b) {
  if (op == kOpCast) return Cast(from, to, a);
  if (!IsReal(from)) return ApplyInteger(op, from, a, b);
  const float result = ApplyReal(op, AsFloat(a.x), AsFloat(b.x));
  return IsReal(to) ? Real(result) : Wide(Int(result));
}

void Main(const Context c) {
  const Spot spot = SpotInGrid(c, P.grid);
  if (spot.row >= P.grid.rows) return;
  uvec2 values[kMaxInstructions];
  for (int i = 0; i < P.program.instructions; ++i) {
    const uvec4 instruction = Tail(c, P.program.first_instruction + i);
    const int op = Int(instruction.x & 255u);
    const int type = Int(instruction.x >> 8 & 255u);
    const uint first = instruction.y & 255u;
    const uint second = instruction.y >> 8 & 255u;
    if (op == kOpInput) {
      const Matrix x = P.program.inputs[instruction.z];
      values[i] = LoadValue(c, x.binding, type, Address(c, x, spot.row, spot.column));
    } else if (op == kOpConstant) {
      values[i] = instruction.zw;
    } else if (op == kOpSelect) {
      values[i] = values[values[first].x != 0u ? second : instruction.y >> 16];
    } else {
      values[i] = Narrow(type, Apply(op, Int(instruction.x >> 16), type, values[first], values[second]));
    }
  }
  StoreValue(c, P.y.type, Address(c, P.y, spot.row, spot.column), values[P.program.instructions - 1]);
}
