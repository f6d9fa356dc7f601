// The shader dialect in OpenCL C. See gpu/shaders/README.md. The driver defines LANES.

typedef float4 vec4;
typedef int4 ivec4;
typedef uint4 uvec4;
typedef uint2 uvec2;

#define STRUCT(Name)        \
  typedef struct Name Name; \
  struct Name
#define CONSTANT(name, value) enum { name = (value) };
#define EXACT

#define Float(x) ((float)(x))
#define Int(x) ((int)(x))
#define Uint(x) ((uint)(x))
#define Vec4(x, y, z, w) ((vec4)(x, y, z, w))
#define Ivec4(x, y, z, w) ((ivec4)(x, y, z, w))
#define Uvec4(x, y, z, w) ((uvec4)(x, y, z, w))
#define Uvec2(x, y) ((uvec2)(x, y))
#define Splat(x) ((vec4)(x))
#define AsFloat(x) as_float(x)
#define AsVec4(x) as_float4(x)
#define AsUint(x) as_uint(x)
#define AsUvec4(x) as_uint4(x)

#ifdef cl_khr_fp16
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
typedef half4 hvec4;
#define ToHalves(x) convert_half4(x)
#define ToFloats(x) convert_float4(x)
#define AsHalves(x) as_half4(x)
#endif

STRUCT(Context) {
  int group;
  int lane;
  __global uint* words0;
  __global const uint* words1;
  __global const uint* words2;
  __global uint* words3;
  __global const char* params;
  __local void* local_memory;
};

#define WORDS(c, n) (c).words##n
#define VECTORS(c, n) ((__global uvec4*)(c).words##n)
#define AtomicMax(word, value) atomic_max(&(word), value)

__global const uint* Bound(const Context c, const int binding) {
  return binding < 2 ? (binding == 0 ? c.words0 : c.words1) : (binding == 2 ? c.words2 : c.words3);
}

uint LoadWord(const Context c, const int binding, const int at) { return Bound(c, binding)[at]; }

uvec4 LoadVector(const Context c, const int binding, const int at) {
  return ((__global const uvec4*)Bound(c, binding))[at];
}

uint LoadNarrow(const Context c, const int binding, const int bytes, const int at) {
  return bytes == 1 ? ((__global const uchar*)Bound(c, binding))[at] : ((__global const ushort*)Bound(c, binding))[at];
}

void StoreNarrow(const Context c, const int bytes, const int at, const uint value) {
  if (bytes == 1) {
    ((__global uchar*)c.words0)[at] = (uchar)value;
  } else {
    ((__global ushort*)c.words0)[at] = (ushort)value;
  }
}

#define PARAMS(Type) typedef Type Params;
#define P (*(__global const Params*)c.params)
#define Tail(c, i) ((__global const uvec4*)((c).params + sizeof(Params)))[i]
#define RECORDS(Type) typedef Type RecordType;
#define TableVector(c, i) VECTORS(c, 3)[i]
#define Record(c, i) ((__global const RecordType*)(c).words3)[i]

#define LOCAL(Type, count) \
  typedef Type LocalType;  \
  enum { kLocalCount = (count) };
#define Local(c, i) ((__local LocalType*)(c).local_memory)[i]
#define Barrier() barrier(CLK_LOCAL_MEM_FENCE)
