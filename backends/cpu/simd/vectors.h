#pragma once

// The files in this folder are compiled once for each instruction set, with STRIDA_ISA naming it. Only the code between
// HWY_BEFORE_NAMESPACE and HWY_AFTER_NAMESPACE may use its instructions, and all of that is in a namespace of its own,
// so the linker cannot hand it to a caller that runs everywhere. Include other headers before those marks.

#include <hwy/highway.h>

#include <algorithm>
#include <limits>

#include "cpu/microkernels.h"

// Loops over registers must unroll, or the registers turn into an array in memory.
#define STRIDA_UNROLL _Pragma("GCC unroll 32")
#define STRIDA_INLINE_LAMBDA __attribute__((always_inline)) HWY_ATTR

HWY_BEFORE_NAMESPACE();
namespace strida::cpu::STRIDA_ISA {

namespace hn = hwy::HWY_NAMESPACE;

using FloatTag = hn::ScalableTag<float>;
using Vector = hn::Vec<FloatTag>;
inline constexpr FloatTag kFloats;
inline constexpr hn::RebindToSigned<FloatTag> kInts;
inline constexpr int64_t kLanes = HWY_LANES(float);
inline constexpr int kLineFloats = 16;  // In a line of the cache.
inline constexpr bool kHas32Registers = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64;
inline constexpr float kInfinity = std::numeric_limits<float>::infinity();

#define STRIDA_X86_VECTORS (HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2)

HWY_INLINE Vector Splat(float value) { return hn::Set(kFloats, value); }
HWY_INLINE Vector Zeros() { return hn::Zero(kFloats); }

// Access to all lanes of a vector.
struct Whole {
  HWY_INLINE Vector Load(const float* from) const { return hn::LoadU(kFloats, from); }
  HWY_INLINE void Store(Vector value, float* to) const { hn::StoreU(value, kFloats, to); }
  HWY_INLINE Vector Else(Vector value, Vector /*other*/) const { return value; }
};

// Access to the first 1 to kLanes lanes. The others load as zero, and their memory is not touched.
struct Part {
  HWY_INLINE Vector Load(const float* from) const {
#if STRIDA_X86_VECTORS
    return hn::MaskedLoad(hn::FirstN(kFloats, count), kFloats, from);
#else
    if (count == kLanes) return Whole().Load(from);
    Vector value = Zeros();
    STRIDA_UNROLL
    for (int i = 0; i < kLanes - 1; ++i) {
      if (i == 0 || i < count) value = hn::InsertLane(value, i, from[i]);
    }
    return value;
#endif
  }

  HWY_INLINE void Store(Vector value, float* to) const {
    // Before AVX-512, a masked store is slow on some cores.
    if (HWY_TARGET != HWY_AVX3 && count == kLanes) return Whole().Store(value, to);
#if STRIDA_X86_VECTORS
    hn::BlendedStore(value, hn::FirstN(kFloats, count), kFloats, to);
#else
    STRIDA_UNROLL
    for (int i = 0; i < kLanes - 1; ++i) {
      if (i == 0 || i < count) to[i] = hn::ExtractLane(value, i);
    }
#endif
  }

  // Takes the other lanes from `other`.
  HWY_INLINE Vector Else(Vector value, Vector other) const {
    return hn::IfThenElse(hn::FirstN(kFloats, count), value, other);
  }

  int64_t count;
};

// Calls visit(index, Whole or Part) for the vectors that make up [begin, end).
template <typename Visit>
HWY_INLINE void ForEachVector(int64_t begin, int64_t end, const Visit& visit) {
  for (; begin + kLanes <= end; begin += kLanes) visit(begin, Whole());
  if (kLanes > 1 && begin < end) visit(begin, Part{end - begin});
}

// These two pass on a NaN in `value`. What they give for a bound that is NaN depends on the instruction set.
#if HWY_TARGET == HWY_NEON
HWY_INLINE Vector AtLeast(Vector value, Vector low) { return Vector(vmaxq_f32(value.raw, low.raw)); }
HWY_INLINE Vector AtMost(Vector value, Vector high) { return Vector(vminq_f32(value.raw, high.raw)); }
#else
HWY_INLINE Vector AtLeast(Vector value, Vector low) {
  return STRIDA_X86_VECTORS ? hn::Max(low, value) : hn::IfThenElse(hn::Gt(low, value), low, value);
}
HWY_INLINE Vector AtMost(Vector value, Vector high) {
  return STRIDA_X86_VECTORS ? hn::Min(high, value) : hn::IfThenElse(hn::Lt(high, value), high, value);
}
#endif
HWY_INLINE Vector Clamp(Vector value, Vector low, Vector high) { return AtMost(AtLeast(value, low), high); }

// These two give NaN if either operand is NaN.
HWY_INLINE Vector Larger(Vector a, Vector b) { return hn::IfThenElse(hn::IsNaN(a), a, AtLeast(b, a)); }
HWY_INLINE Vector Smaller(Vector a, Vector b) { return hn::IfThenElse(hn::IsNaN(a), a, AtMost(b, a)); }

HWY_INLINE float SumOfLanes(Vector value) { return hn::GetLane(hn::SumOfLanes(kFloats, value)); }

// Each file fills in its own part of the table.
void AddGemm(Microkernels& table);
void AddCoded(Microkernels& table);
void AddIntegers(Microkernels& table);
void AddByteOps(Microkernels& table);
void AddWinograd(Microkernels& table);
void AddDepthwise(Microkernels& table);
void AddPools(Microkernels& table);
void AddFolds(Microkernels& table);
void AddAttention(Microkernels& table);
void AddFloatOps(Microkernels& table);
void AddSequence(Microkernels& table);
void AddTypedOps(Microkernels& table);
void AddTypedFolds(Microkernels& table);
void AddCopies(Microkernels& table);
void AddWeave(Microkernels& table);
void AddSort(Microkernels& table);
void AddPeakLoops(Microkernels& table);

}  // namespace strida::cpu::STRIDA_ISA
HWY_AFTER_NAMESPACE();
