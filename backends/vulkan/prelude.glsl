// The shader dialect in GLSL. See gpu/shaders/README.md.

#extension GL_EXT_shader_explicit_arithmetic_types_float16 : enable

#define LANES 64
layout(local_size_x = LANES) in;

#define STRUCT(Name) struct Name
#define CONSTANT(name, value) const int name = value;
#define EXACT precise

#define Float(x) float(x)
#define Int(x) int(x)
#define Uint(x) uint(x)
#define Vec4(x, y, z, w) vec4(x, y, z, w)
#define Ivec4(x, y, z, w) ivec4(x, y, z, w)
#define Uvec4(x, y, z, w) uvec4(x, y, z, w)
#define Uvec2(x, y) uvec2(x, y)
#define Splat(x) vec4(x)
#define AsFloat(x) uintBitsToFloat(x)
#define AsVec4(x) uintBitsToFloat(x)
#define AsUint(x) floatBitsToUint(x)
#define AsUvec4(x) floatBitsToUint(x)
#define hvec4 f16vec4
#define ToHalves(x) f16vec4(x)
#define ToFloats(x) vec4(x)
#define AsHalves(words) f16vec4(unpackFloat2x16((words).x), unpackFloat2x16((words).y))
#define fabs(x) abs(x)
#define fmin(a, b) min(a, b)
#define fmax(a, b) max(a, b)
#define rint(x) roundEven(x)
#define clz(x) uint(31 - findMSB(x))

uint mul_hi(const uint a, const uint b) {
  uint high;
  uint low;
  umulExtended(a, b, high, low);
  return high;
}

struct Context {
  int group;
  int lane;
};

// Each buffer is seen both as words and as vectors.
#define BINDING(n, access)                                                                   \
  layout(std430, binding = n) access buffer Words##n { uint words##n[]; };                   \
  layout(std430, binding = n) access buffer Vectors##n { uvec4 vectors##n[]; };
BINDING(0, )
BINDING(1, readonly)
BINDING(2, readonly)
BINDING(3, )

#define WORDS(c, n) words##n
#define VECTORS(c, n) vectors##n
#define AtomicMax(word, value) atomicMax(word, value)

uint LoadWord(const Context c, const int binding, const int at) {
  return binding < 2 ? (binding == 0 ? words0[at] : words1[at]) : (binding == 2 ? words2[at] : words3[at]);
}

uvec4 LoadVector(const Context c, const int binding, const int at) {
  return binding < 2 ? (binding == 0 ? vectors0[at] : vectors1[at]) : (binding == 2 ? vectors2[at] : vectors3[at]);
}

// Storage narrower than a word is optional.
uint LoadNarrow(const Context c, const int binding, const int bytes, const int at) {
  return bitfieldExtract(LoadWord(c, binding, at * bytes >> 2), (at * bytes & 3) * 8, bytes * 8);
}

// Other lanes may be writing the rest of the word.
void StoreNarrow(const Context c, const int bytes, const int at, const uint value) {
  const int shift = (at * bytes & 3) * 8;
  const uint mask = (bytes == 1 ? 0xFFu : 0xFFFFu) << shift;
  atomicAnd(words0[at * bytes >> 2], ~mask);
  atomicOr(words0[at * bytes >> 2], value << shift & mask);
}

layout(push_constant) uniform Launch { int first_group; };

// P's index is always 0. With the sign bit for a mask, a driver cannot tell that it is: see
// leaks_inlined_uniforms in vulkan_driver.cc.
layout(constant_id = 0) const int kParamsMask = 0;
#define P params[first_group & kParamsMask]
#define PARAMS(Type) layout(std140, binding = 4) uniform Table { Type params[1]; uvec4 tail[kMaxTail]; };
#define Tail(c, i) tail[i]
#define RECORDS(Type)                                                      \
  layout(std430, binding = 3) readonly buffer Records { Type records[]; }; \
  layout(std430, binding = 3) readonly buffer TableVectors { uvec4 table_vectors[]; };
#define TableVector(c, i) table_vectors[i]
#define Record(c, i) records[i]

#define LOCAL(Type, count) shared Type local_memory[count];
#define Local(c, i) local_memory[i]
#define Barrier() barrier()

void Main(const Context c);

void main() { Main(Context(first_group + int(gl_WorkGroupID.x), int(gl_LocalInvocationID.x))); }
