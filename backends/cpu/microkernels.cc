#include "cpu/microkernels.h"

#include <array>
#include <vector>

#include "cpu/integer_loops.h"

#if defined(STRIDA_X86_KERNELS)
#include <cpuid.h>
#elif defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#endif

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

bool Has(Extension extension) {
  const auto bit = [](uint64_t flags, int number) { return (flags >> number & 1) != 0; };
#if defined(STRIDA_X86_KERNELS)
  const auto features = [](unsigned part) {
    std::array<unsigned, 4> registers{};
    __get_cpuid_count(7, part, registers.data(), &registers[1], &registers[2], &registers[3]);
    return registers;
  };
  static const bool avx_vnni = features(0)[0] >= 1 && bit(features(1)[0], 4);
  static const bool avx512_vnni = bit(features(0)[2], 11);
  if (extension == Extension::kAvxVnni) return avx_vnni;
  if (extension == Extension::kAvx512Vnni) return avx512_vnni;
#elif defined(__aarch64__) && defined(__linux__)
  if (extension == Extension::kHalves) return bit(getauxval(AT_HWCAP), 10);
  if (extension == Extension::kDotProduct) return bit(getauxval(AT_HWCAP), 20);
  if (extension == Extension::kI8mm) return bit(getauxval(AT_HWCAP), 20) && bit(getauxval(AT_HWCAP2), 13);
#else
  static_cast<void>(bit);
#endif
  return extension == Extension::kNone;
}

std::vector<const IntegerLoops*> SupportedIntegerLoops(const Microkernels& simd) {
  std::vector<const IntegerLoops*> supported;
  for (const IntegerLoops* loops = simd.integers; loops != nullptr; ++loops) {
    if (Has(loops->extension)) supported.push_back(loops);
    if (loops->extension == Extension::kNone) break;
  }
  return supported;
}

std::span<const Microkernels> SupportedMicrokernels() {
  static const std::vector<Microkernels> supported = Detect();
  return supported;
}

}  // namespace strida::cpu
