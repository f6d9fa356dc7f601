#include "reference/reference_backend.h"

#include "reference/kernels.h"

namespace strida {
namespace {

// It keeps nothing about a step between runs, so every step may vary.
class ReferenceExecutable final : public HostExecutable {
 public:
  using HostExecutable::HostExecutable;

  std::string KernelName(int step) const override {
    return Format("reference_{}", PrimitiveName(steps()[step].primitive));
  }

 private:
  Status RunStep(int step, std::span<const Binding> slots) override {
    const reference::Operands operands(steps()[step], slots);
    return std::visit([&](const auto& primitive) { return reference::Compute(primitive, operands); },
                      steps()[step].primitive);
  }
};

class ReferenceBackend final : public HostBackend {
 public:
  std::string name() const override { return "reference"; }
  BackendLimits limits() const override {
    return {.max_buffer_bytes = SIZE_MAX / 4, .widening_reduce = true, .integer_products = true};
  }
  UnitStrides Needs(const Primitive& /*primitive*/, int /*rank*/) const override { return {}; }
  bool Accepts(const Step& /*step*/) const override { return true; }
  Result<std::unique_ptr<Executable>> Prepare(std::span<const Step> steps) override {
    return std::make_unique<ReferenceExecutable>(steps);
  }
};

}  // namespace

std::shared_ptr<Backend> MakeReferenceBackend() { return std::make_shared<ReferenceBackend>(); }

}  // namespace strida
