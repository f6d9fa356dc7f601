#pragma once

#include <memory>
#include <vector>

#include "cpu/chain.h"

namespace strida::cpu {

// A kernel for each step, and a chain for each run of piped steps.
class CpuExecutable final : public HostExecutable {
 public:
  CpuExecutable(Context& context, std::span<const Step> steps)
      : HostExecutable(steps), context_(context), chains_(steps.size()), flushes_(steps.size()) {}

  Status Prepare();
  Status Run(Slots slots, std::span<double> seconds) override;
  std::string KernelName(int step) const override;

 private:
  Status AddKernel(const Step& step);
  Status RunStep(int step, Slots slots) override { return kernels_[step]->Run(slots); }

  Context& context_;
  std::vector<std::unique_ptr<Chain>> chains_;  // At their first steps.
  std::vector<bool> flushes_;  // Whether a step, or the chain that it starts, counts subnormal numbers as zero.
  std::vector<std::unique_ptr<Kernel>> kernels_;
};

}  // namespace strida::cpu
