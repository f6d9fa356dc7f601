#include "cpu/executable.h"

#include "core/subnormals.h"

namespace strida::cpu {
namespace {

bool MultipliesWeights(const Step& step) {
  const bool product =
      std::holds_alternative<Convolution>(step.primitive) || std::holds_alternative<MatMul>(step.primitive);
  return product && step.inputs[1].constant != nullptr;
}

}  // namespace

Status CpuExecutable::Prepare() {
  while (kernels_.size() < steps().size()) {
    const size_t first = kernels_.size();
    size_t count = 1;
    while (steps()[first + count - 1].piped) ++count;
    if (count == 1) {
      STRIDA_TRY(AddKernel(steps()[first]));
      continue;
    }
    Chain& chain = *(chains_[first] = std::make_unique<Chain>(context_, steps().subspan(first, count)));
    for (const Step& step : chain.steps()) STRIDA_TRY(AddKernel(step));
    STRIDA_TRY(chain.Prepare(std::span(kernels_).subspan(first)));
  }
  return {};
}

Status CpuExecutable::AddKernel(const Step& step) {
  kernels_.push_back(
      std::visit([&](const auto& primitive) { return MakeKernel(context_, step, primitive); }, step.primitive));
  const Status status = kernels_.back()->Prepare();
  return status.ok() || step.label.empty() ? status : status.In(step.label);
}

Status CpuExecutable::Run(Slots slots, std::span<double> seconds) {
  for (int i = 0; i < std::ssize(kernels_);) {
    Chain* const chain = chains_[i].get();
    const SubnormalMode mode(chain != nullptr || MultipliesWeights(steps()[i]));
    if (chain != nullptr) {
      chain->Run(slots, seconds.empty() ? seconds : seconds.subspan(i));
      i += static_cast<int>(chain->steps().size());
    } else {
      STRIDA_TRY(RunAndTime(i++, slots, seconds));
    }
  }
  return {};
}

std::string CpuExecutable::KernelName(int step) const {
  return Format("{} {}{}", context_.simd.isa, kernels_[step]->name(), steps()[step].piped ? ", piped" : "");
}

}  // namespace strida::cpu
