#include "bindings/late_cpu.h"

#include <algorithm>

#include "core/cores.h"
#include "cpu/cpu_backend.h"

namespace strida {
namespace {

constexpr int64_t kMinSharedElements = 4096;

bool IsLarge(const Step& step) {
  const auto is_large = [](const Operand& operand) { return operand.layout.count() >= kMinSharedElements; };
  return std::any_of(step.inputs.begin(), step.inputs.end(), is_large) ||
         std::any_of(step.outputs.begin(), step.outputs.end(), is_large);
}

}  // namespace

Result<std::shared_ptr<LateCpu>> LateCpu::Make(int threads) {
  STRIDA_ASSIGN(std::shared_ptr<Backend> serial, MakeCpuBackend({.threads = 1}));
  return std::make_shared<LateCpu>(std::move(serial), threads);
}

Result<std::unique_ptr<Executable>> LateCpu::Prepare(std::span<const Step> steps) {
  if (std::none_of(steps.begin(), steps.end(), IsLarge)) return serial_->Prepare(steps);
  if (!threaded_) {
    STRIDA_ASSIGN(std::shared_ptr<Backend> threaded, MakeCpuBackend({.threads = threads_}));
    threaded_ = std::make_unique<std::shared_ptr<Backend>>(std::move(threaded));
  }
  return (*threaded_)->Prepare(steps);
}

void LateCpu::Trim() {
  serial_->Trim();
  if (threaded_) (*threaded_)->Trim();
}

void LateCpu::Forget() {
  serial_->Forget();
  if (threaded_) (*threaded_)->Forget();
}

int LateCpu::threads() const { return threads_ > 0 ? threads_ : DefaultThreads(); }

void LateCpu::SetThreads(int threads) {
  threaded_.reset();
  threads_ = threads;
}

void LateCpu::AbandonThreads() { static_cast<void>(threaded_.release()); }

}  // namespace strida
