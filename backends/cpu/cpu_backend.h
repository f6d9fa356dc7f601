#pragma once

#include <memory>
#include <string>
#include <vector>

#include "program/backend.h"

namespace strida {

struct CpuOptions {
  int threads = 0;       // 0: one for each core that the process may use, leaving out little cores.
  std::string isa;       // One of SupportedIsas(), or empty for the best.
  std::string integers;  // One of SupportedIntegerKernels(isa), likewise.
  bool halves = false;   // Whether to multiply in float16, if the processor can.
};

// The instruction sets that this build and this machine share, best first.
std::vector<std::string> SupportedIsas();

// The ways in which one of them can multiply bytes here, best first.
std::vector<std::string> SupportedIntegerKernels(const std::string& isa);

Status CheckCpuThreads(int threads);
Result<std::shared_ptr<Backend>> MakeCpuBackend(const CpuOptions& options);

}  // namespace strida
