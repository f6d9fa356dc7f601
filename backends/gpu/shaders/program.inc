// A map of floats and bools, or an epilogue. The driver gives Program a body that calls these functions and the Quad
// ones of math.inc. A bool is 0 or 1.

#define HAS_PROGRAM
// clang-format off
#define PROGRAM_FUNCTIONS(X) \
  X(FloatInput, 0) X(BoolInput, 0) X(FloatConstant, 0) X(BoolConstant, 0) \
  X(QuadSame, 1) X(QuadTruth, 1) X(QuadSelect, 3) X(QuadNeg, 1) \
  X(QuadAbs, 1) X(QuadSign, 1) X(QuadFloor, 1) X(QuadCeil, 1) X(QuadRound, 1) X(QuadSqrt, 1) X(QuadExp, 1) \
  X(QuadExpm1, 1) X(QuadLog, 1) X(QuadLog1p, 1) X(QuadSin, 1) X(QuadCos, 1) X(QuadTan, 1) X(QuadTanh, 1) \
  X(QuadSigmoid, 1) X(QuadErf, 1) X(QuadAdd, 2) X(QuadSub, 2) X(QuadMul, 2) X(QuadDiv, 2) X(QuadRem, 2) X(QuadMod, 2) \
  X(QuadPow, 2) X(QuadMin, 2) X(QuadMax, 2) X(QuadAnd, 2) X(QuadOr, 2) X(QuadXor, 2) X(QuadEqual, 2) X(QuadLess, 2) \
  X(QuadLessEqual, 2)
// clang-format on

vec4 Program(const Spot spot, const vec4 first);

// Drivers inline this for each input, so all but whole vectors take one short loop.
uvec4 LoadInput(const Spot spot, const int number, const int bytes) {
  const Context c = spot.c;
  const Matrix x = P.program.inputs[number];
  const int at = Address(c, x, spot.row, spot.column);
  if (bytes == 4 && IsVector(at, x.step, spot.count)) return LoadVector(c, x.binding, at >> 2);
  uvec4 quad = Uvec4(0u, 0u, 0u, 0u);
  for (int i = x.step == 0 ? 0 : min(spot.count, 4) - 1; i >= 0; --i) {
    quad = Uvec4(LoadBits(c, x.binding, bytes, at + i * x.step), quad.x, quad.y, quad.z);
  }
  return x.step == 0 ? quad.xxxx : quad;
}

vec4 QuadTruth(const vec4 a) {
  return Vec4(Truth(Magnitude(a.x) != 0u), Truth(Magnitude(a.y) != 0u), Truth(Magnitude(a.z) != 0u),
              Truth(Magnitude(a.w) != 0u));
}

vec4 FloatInput(const Spot spot, const int number) { return AsVec4(LoadInput(spot, number, 4)); }
vec4 BoolInput(const Spot spot, const int number) { return QuadTruth(AsVec4(LoadInput(spot, number, 1) << 23)); }

uint Immediate(const Context c, const int instruction) { return Tail(c, P.program.first_instruction + instruction).z; }
vec4 FloatConstant(const Spot spot, const int instruction) { return Splat(AsFloat(Immediate(spot.c, instruction))); }
vec4 BoolConstant(const Spot spot, const int instruction) { return Splat(Float(Immediate(spot.c, instruction))); }

vec4 QuadSame(const vec4 a) { return a; }

vec4 QuadSelect(const vec4 holds, const vec4 a, const vec4 b) {
  return Vec4(holds.x != 0.0f ? a.x : b.x, holds.y != 0.0f ? a.y : b.y, holds.z != 0.0f ? a.z : b.z,
              holds.w != 0.0f ? a.w : b.w);
}
