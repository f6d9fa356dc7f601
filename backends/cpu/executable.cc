#include "cpu/executable.h"

#include <algorithm>

#include "core/subnormals.h"

namespace strida::cpu {
namespace {

bool MultipliesWeights(const Step& step) {
  const bool product =
      std::holds_alternative<Convolution>(step.primitive) || std::holds_alternative<MatMul>(step.primitive);
  return product && step.inputs[1].constant != nullptr;
}

// Whether it could make an ordinary number of a subnormal one.
bool Magnifies(const Step& step) {
  const auto* map = std::get_if<Map>(&step.primitive);
  const MapProgram* program = map != nullptr ? &map->program : EpilogueOf(step.primitive);
  return program != nullptr && std::ranges::any_of(program->code, [&](const Instruction& instruction) {
           if (instruction.op == MapOp::kDiv) return program->code[instruction.operands[1]].op != MapOp::kConstant;
           return instruction.op == MapOp::kLog || instruction.op == MapOp::kPow || instruction.op == MapOp::kSign;
         });
}

bool MayFlush(std::span<const Step> steps) {
  return std::ranges::any_of(steps, MultipliesWeights) && std::ranges::none_of(steps, Magnifies);
}

}  // namespace

Status CpuExecutable::Prepare() {
  while (kernels_.size() < steps().size()) {
    const size_t first = kernels_.size();
    size_t count = 1;
    while (steps()[first + count - 1].piped) ++count;
    flushes_[first] = MayFlush(steps().subspan(first, count));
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
  const auto make = [&]<typename P>(const P& primitive) -> std::unique_ptr<Kernel> {
    if constexpr (HasKernel<P>()) return MakeKernel(context_, step, primitive);
    return nullptr;  // The backend has declined it.
  };
  kernels_.push_back(std::visit(make, step.primitive));
  const Status status = kernels_.back()->Prepare();
  return status.ok() || step.label.empty() ? status : status.In(step.label);
}

Status CpuExecutable::Run(Slots slots, std::span<double> seconds) {
  for (int i = 0; i < std::ssize(kernels_);) {
    Chain* const chain = chains_[i].get();
    const SubnormalMode mode(flushes_[i]);
    if (chain != nullptr) {
      chain->Run(slots, seconds.empty() ? seconds : seconds.subspan(i));
      i += static_cast<int>(chain->steps().size());
    } else {
      STRIDA_TRY(RunAndTime(i++, slots, seconds));
    }
  }
  if (context_.halves) context_.half_steps += std::ranges::count_if(kernels_, &Kernel::multiplies_halves);
  return {};
}

std::string CpuExecutable::KernelName(int step) const {
  return Format("{} {}{}", context_.simd.isa, kernels_[step]->name(), steps()[step].piped ? ", piped" : "");
}

}  // namespace strida::cpu
