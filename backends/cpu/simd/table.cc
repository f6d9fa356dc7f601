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
  for (const auto add : {AddGemm, AddWinograd, AddDepthwise, AddPools, AddFolds, AddAttention, AddFloatOps, AddSequence,
                         AddTypedOps, AddTypedFolds, AddCopies, AddWeave, AddSort, AddPeakLoops})
    add(table);
  return table;
}

}  // namespace strida::cpu::STRIDA_ISA
