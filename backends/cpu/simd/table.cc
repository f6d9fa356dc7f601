#include "cpu/simd/vectors.h"

namespace strida::cpu::STRIDA_ISA {
namespace {

constexpr const char* IsaName() {
  if (HWY_TARGET == HWY_AVX3) return "avx512";
  if (HWY_TARGET == HWY_AVX2) return "avx2";
  return HWY_TARGET == HWY_NEON ? "neon" : "portable";
}

}  // namespace

Microkernels MakeMicrokernels() {
  Microkernels table{.isa = IsaName(), .lanes = kLanes};
  for (const auto add : {AddGemm, AddFolds, AddFloatOps, AddSequence, AddTypedOps, AddCopies, AddWeave, AddPeakLoops})
    add(table);
  if constexpr (KeepsKernel("coded")) AddCoded(table);
  if constexpr (KeepsKernel("coded") || KeepsKernel("integer")) AddIntegers(table);
  if constexpr (KeepsKernel("integer")) AddByteOps(table);
  if constexpr (KeepsKernel("winograd")) AddWinograd(table);
  if constexpr (KeepsKernel("convolution")) AddDepthwise(table);
  if constexpr (KeepsKernel("pool")) AddPools(table);
  if constexpr (KeepsKernel("attention")) AddAttention(table);
  if constexpr (KeepsKernel("reduce")) AddTypedFolds(table);
  if constexpr (KeepsKernel("sort")) AddSort(table);
  return table;
}

}  // namespace strida::cpu::STRIDA_ISA
