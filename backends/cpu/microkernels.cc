#include "cpu/microkernels.h"

#include <vector>

namespace strida::cpu {

// clang-format off
namespace avx512 { Microkernels MakeMicrokernels(); }
namespace avx2 { Microkernels MakeMicrokernels(); }
namespace baseline { Microkernels MakeMicrokernels(); }
// clang-format on

namespace {

std::vector<Microkernels> Detect() {
  std::vector<Microkernels> supported;
#ifdef STRIDA_X86_KERNELS
  // These also check that the operating system saves the wide registers.
  const bool has_avx2 =
      __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2");
  const bool has_avx512 = has_avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
                          __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw");
  if (has_avx512) supported.push_back(avx512::MakeMicrokernels());
  if (has_avx2) supported.push_back(avx2::MakeMicrokernels());
#endif
  supported.push_back(baseline::MakeMicrokernels());
  return supported;
}

}  // namespace

std::span<const Microkernels> SupportedMicrokernels() {
  static const std::vector<Microkernels> supported = Detect();
  return supported;
}

}  // namespace strida::cpu
