#include "cpu/cpu_backend.h"

#include <cstring>

#include "region/walker.h"

namespace strida {
namespace {

std::byte* Base(const Operand& operand, std::span<const Binding> slots) {
  if (operand.constant) return operand.constant->host();
  return slots[operand.slot].buffer->host() + slots[operand.slot].offset_bytes;
}

class CpuExecutable final : public Executable {
 public:
  explicit CpuExecutable(std::span<const Step> steps) : steps_(steps) {}

  Status Run(std::span<const Binding> slots, std::span<double> /*seconds*/) override {
    for (const Step& step : steps_) {
      for (size_t i = 0; i < step.inputs.size(); ++i) {
        const std::byte* from = Base(step.inputs[i], slots);
        std::byte* to = Base(step.outputs[i], slots);
        const int size = SizeOf(step.inputs[i].type);
        const Walker walker(std::array{&step.outputs[i].layout, &step.inputs[i].layout});
        walker.ForEach(0, walker.count(),
                       [&](const Walker::Offsets& at) { std::memcpy(to + at[0] * size, from + at[1] * size, size); });
      }
    }
    return {};
  }
  std::string KernelName(int /*step*/) const override { return "raster"; }

 private:
  std::span<const Step> steps_;
};

class CpuBackend final : public Backend {
 public:
  std::string name() const override { return "cpu"; }
  BackendLimits limits() const override { return {}; }
  Result<std::shared_ptr<Buffer>> Allocate(size_t size_bytes) override { return AllocateHost(size_bytes); }
  Status Upload(std::span<const std::byte> from, Binding to) override {
    std::copy(from.begin(), from.end(), to.buffer->host() + to.offset_bytes);
    return {};
  }
  Status Download(Binding from, std::span<std::byte> to) override {
    std::copy_n(from.buffer->host() + from.offset_bytes, to.size(), to.begin());
    return {};
  }
  UnitStrides Needs(const Primitive& /*primitive*/, int /*rank*/) const override { return {}; }
  bool Accepts(const Step& step) const override { return std::holds_alternative<Raster>(step.primitive); }
  Result<std::unique_ptr<Executable>> Prepare(std::span<const Step> steps) override {
    return std::make_unique<CpuExecutable>(steps);
  }
};

}  // namespace

std::vector<std::string> SupportedIsas() { return {"portable"}; }

Result<std::shared_ptr<Backend>> MakeCpuBackend(const CpuOptions& /*options*/) {
  return std::make_shared<CpuBackend>();
}

}  // namespace strida
