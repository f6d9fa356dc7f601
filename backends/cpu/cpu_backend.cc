#include "cpu/cpu_backend.h"

#include "core/cores.h"
#include "cpu/kernel.h"
#include "cpu/packing.h"
#include "cpu/peak.h"
#include "cpu/spatial.h"

namespace strida {
namespace {

constexpr int kMaxThreads = 1024;

template <typename... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};
template <typename... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

template <typename T, typename... Choices>
concept OneOf = (std::same_as<T, Choices> || ...);

class CpuExecutable final : public HostExecutable {
 public:
  CpuExecutable(std::span<const Step> steps, const char* isa, std::vector<std::unique_ptr<cpu::Kernel>> kernels)
      : HostExecutable(steps), isa_(isa), kernels_(std::move(kernels)) {}

  std::string KernelName(int step) const override { return Format("{} {}", isa_, kernels_[step]->name()); }

 private:
  Status RunStep(int step, cpu::Slots slots) override { return kernels_[step]->Run(slots); }

  const char* isa_;
  std::vector<std::unique_ptr<cpu::Kernel>> kernels_;
};

class CpuBackend final : public HostBackend {
 public:
  CpuBackend(const cpu::Microkernels& simd, int threads) : context_(simd, threads, weights_) {}

  std::string name() const override { return "cpu"; }
  BackendLimits limits() const override { return {.attention = true}; }

  UnitStrides Needs(const Primitive& primitive, int rank) const override {
    const auto both = [](int axis) { return UnitStrides{.input = axis, .output = axis}; };
    return std::visit(
        Overloaded{[&](const OneOf<Convolution, Pool> auto&) { return both(1); },
                   [&](const OneOf<MatMul, Norm, Attention> auto&) { return both(rank - 1); },
                   [&](const Softmax& softmax) { return both(softmax.axis); },
                   [&](const OneOf<Raster, Map, Reduce, Gather, Scatter, Resample> auto&) { return both(kAnyAxis); }},
        primitive);
  }

  bool Accepts(const Step& step) const override {
    const bool floats = !step.inputs.empty() && step.inputs[0].type == DType::kFloat32;
    return std::visit(Overloaded{[&](const OneOf<Convolution, Pool> auto& windowed) {
                                   return floats && windowed.window.size.size() <= cpu::Spatial::kAxes;
                                 },
                                 [&](const OneOf<MatMul, Softmax, Norm, Resample, Attention> auto&) { return floats; },
                                 [&](const OneOf<Raster, Map, Reduce, Gather, Scatter> auto&) { return true; }},
                      step.primitive);
  }

  Result<std::unique_ptr<Executable>> Prepare(std::span<const Step> steps) override {
    weights_.DropOrphans();
    std::vector<std::unique_ptr<cpu::Kernel>> kernels;
    for (const Step& step : steps) {
      kernels.push_back(std::visit([&](const auto& primitive) { return cpu::MakeKernel(context_, step, primitive); },
                                   step.primitive));
      const Status status = kernels.back()->Prepare();
      if (!status.ok()) return step.label.empty() ? status : status.In(step.label);
    }
    return std::make_unique<CpuExecutable>(steps, context_.simd.isa, std::move(kernels));
  }

  size_t packed_weight_bytes() const override { return weights_.size_bytes(); }
  size_t scratch_bytes() const override {
    return context_.scratch.size_bytes() + context_.tiles.size_bytes() + context_.shared.size_bytes();
  }
  Peaks MeasurePeaks() override { return cpu::MeasurePeaks(context_); }

 private:
  cpu::WeightCache weights_;
  cpu::Context context_;
};

}  // namespace

std::vector<std::string> SupportedIsas() {
  std::vector<std::string> names;
  for (const cpu::Microkernels& simd : cpu::SupportedMicrokernels()) names.emplace_back(simd.isa);
  return names;
}

Result<std::shared_ptr<Backend>> MakeCpuBackend(const CpuOptions& options) {
  if (options.threads < 0 || options.threads > kMaxThreads) {
    return InvalidArgument("cannot use {} threads; choose from 1 to {}, or 0 for one on each big core", options.threads,
                           kMaxThreads);
  }
  for (const cpu::Microkernels& simd : cpu::SupportedMicrokernels()) {
    if (!options.isa.empty() && options.isa != simd.isa) continue;
    return std::make_shared<CpuBackend>(simd, options.threads == 0 ? DefaultThreads() : options.threads);
  }
  return InvalidArgument("instruction set '{}' is not available on this machine; choose from {}", options.isa,
                         Join(SupportedIsas()));
}

}  // namespace strida
