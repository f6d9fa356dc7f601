#include "cpu/cpu_backend.h"

#include <algorithm>

#include "core/cores.h"
#include "cpu/executable.h"
#include "cpu/integer_loops.h"
#include "cpu/peak.h"
#include "cpu/spatial.h"
#include "cpu/weight_cache.h"
#include "program/work.h"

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

bool IsKept(const Step& step) {
  if (const auto* reduce = std::get_if<Reduce>(&step.primitive); reduce != nullptr && !KeepsKernel("typed")) {
    const bool is_plain =
        reduce->kind != Reduce::kProduct && reduce->kind != Reduce::kArgMax && reduce->kind != Reduce::kArgMin;
    if (!is_plain || step.inputs[0].type != DType::kFloat32) return false;
  }
  const Coding coding = CodingOf(step.primitive);
  if (coding != Coding::kPlain && !KeepsKernel(coding == Coding::kIntegers ? "integer" : "coded")) return false;
  return KeepsKernel(PrimitiveName(step.primitive));
}

bool HasKernelOfType(const Step& step) {
  if (step.inputs.empty()) return false;
  const DType type = step.inputs[0].type;
  const auto* pool = std::get_if<Pool>(&step.primitive);
  const bool pools_bytes = pool != nullptr && pool->kind == Pool::kMax && type == DType::kUint8;
  return type == DType::kFloat32 || CodingOf(step.primitive) == Coding::kIntegers ||
         (pools_bytes && KeepsKernel("typed"));
}

class CpuBackend final : public HostBackend {
 public:
  CpuBackend(const cpu::Microkernels& simd, const CpuOptions& options)
      : context_(simd, options.threads == 0 ? DefaultThreads() : options.threads, weights_) {
    for (const cpu::IntegerLoops* loops : cpu::SupportedIntegerLoops(simd)) {
      if (context_.integers == nullptr || loops->name == options.integers) context_.integers = loops;
    }
    context_.halves = options.halves && simd.coded != nullptr && cpu::Has(cpu::Extension::kHalves);
  }

  std::string name() const override { return "cpu"; }
  // With 32 bits, an offset and a size within the largest buffer must add up without wrapping.
  BackendLimits limits() const override {
    return {.max_buffer_bytes = SIZE_MAX / 4,
            .attention = true,
            .widening_reduce = true,
            .integer_products = KeepsKernel("integer")};
  }

  UnitStrides Needs(const Primitive& primitive, int rank) const override {
    const auto both = [](int axis) { return UnitStrides{.input = axis, .output = axis}; };
    return std::visit(
        Overloaded{[&](const OneOf<Convolution, Pool> auto&) { return both(1); },
                   [&](const OneOf<MatMul, Norm, Attention> auto&) { return both(rank - 1); },
                   [&](const OneOf<Softmax, Sort> auto& along) { return both(along.axis); },
                   [&](const OneOf<Raster, Map, Reduce, Gather, Scatter, Resample> auto&) { return both(kAnyAxis); }},
        primitive);
  }

  bool Accepts(const Step& step) const override {
    if (!IsKept(step)) return false;
    const bool typed = HasKernelOfType(step);
    return std::visit(Overloaded{[&](const OneOf<Convolution, Pool> auto& windowed) {
                                   return typed && windowed.window.size.size() <= cpu::Spatial::kAxes;
                                 },
                                 [&](const OneOf<MatMul, Softmax, Norm, Resample, Attention> auto&) { return typed; },
                                 [&](const OneOf<Reduce, Scatter, Sort> auto&) { return !ComputesSmallTypes(step); },
                                 [&](const OneOf<Raster, Map, Gather> auto&) { return true; }},
                      step.primitive);
  }

  bool Chains(std::span<const Step> steps) const override {
    return std::ranges::all_of(steps, IsKept) && cpu::ChainPays(context_, steps);
  }

  Result<std::unique_ptr<Executable>> Prepare(std::span<const Step> steps) override {
    weights_.Sweep();
    auto executable = std::make_unique<cpu::CpuExecutable>(context_, steps);
    STRIDA_TRY(executable->Prepare());
    return executable;
  }

  size_t packed_weight_bytes() const override { return weights_.size_bytes(); }
  size_t scratch_bytes() const override {
    return context_.scratch.size_bytes() + context_.tiles.size_bytes() + context_.rings.size_bytes() +
           context_.shared.size_bytes();
  }
  void Trim() override {
    for (const cpu::Scratch* scratch : {&context_.scratch, &context_.tiles, &context_.rings, &context_.shared})
      scratch->Discard();
  }
  void Forget() override {
    for (cpu::Scratch* scratch : {&context_.scratch, &context_.tiles, &context_.rings, &context_.shared})
      scratch->Free();
    weights_ = {};
  }
  DeviceCounters counters() const override { return {.half_steps = context_.half_steps}; }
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

std::vector<std::string> SupportedIntegerKernels(const std::string& isa) {
  std::vector<std::string> names;
  for (const cpu::Microkernels& simd : cpu::SupportedMicrokernels()) {
    if (simd.isa != isa) continue;
    for (const cpu::IntegerLoops* loops : cpu::SupportedIntegerLoops(simd)) names.emplace_back(loops->name);
  }
  return names;
}

Status CheckCpuThreads(int threads) {
  if (threads >= 0 && threads <= kMaxThreads) return {};
  return InvalidArgument("cannot use {} threads; choose from 1 to {}, or 0 for one on each big core", threads,
                         kMaxThreads);
}

Result<std::shared_ptr<Backend>> MakeCpuBackend(const CpuOptions& options) {
  STRIDA_TRY(CheckCpuThreads(options.threads));
  for (const cpu::Microkernels& simd : cpu::SupportedMicrokernels()) {
    if (!options.isa.empty() && options.isa != simd.isa) continue;
    return std::make_shared<CpuBackend>(simd, options);
  }
  return InvalidArgument("instruction set '{}' is not available on this machine; choose from {}", options.isa,
                         Join(SupportedIsas()));
}

}  // namespace strida
