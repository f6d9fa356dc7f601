#include "bindings/backends.h"

#include <cstdlib>

#include "bindings/devices.h"
#include "cpu/cpu_backend.h"
#include "gpu/gpu_backend.h"
#include "program/host_backend.h"
#include "reference/reference_backend.h"

namespace strida {
namespace {

// The CPU behind a GPU. Most models never fall back, so its threads start only with its first step.
class CpuFallback final : public HostBackend {
 public:
  CpuFallback(std::shared_ptr<Backend> serial, int threads) : cpu_(std::move(serial)), threads_(threads) {}

  std::string name() const override { return cpu_->name(); }
  UnitStrides Needs(const Primitive& primitive, int rank) const override { return cpu_->Needs(primitive, rank); }
  bool Accepts(const Step& step) const override { return cpu_->Accepts(step); }

  Result<std::unique_ptr<Executable>> Prepare(std::span<const Step> steps) override {
    if (!started_) {
      STRIDA_ASSIGN(cpu_, MakeCpuBackend({.threads = threads_}));
      started_ = true;
    }
    return cpu_->Prepare(steps);
  }

 private:
  std::shared_ptr<Backend> cpu_;
  int threads_;
  bool started_ = false;
};

Result<SessionOptions> MakeCpuBackends(int threads) {
  STRIDA_ASSIGN(std::shared_ptr<Backend> cpu, MakeCpuBackend({.threads = threads}));
  return SessionOptions{.backend = std::move(cpu), .fallbacks = {MakeReferenceBackend()}};
}

Result<bool> WantsMinimumLimits() {
  const char* variable = std::getenv("STRIDA_GPU_LIMITS");
  const std::string_view value = variable != nullptr ? variable : "";
  if (value.empty() || value == "minimum") return !value.empty();
  return InvalidArgument("STRIDA_GPU_LIMITS is '{}'; set it to 'minimum', or unset it", value);
}

Result<std::shared_ptr<gpu::ProgramCache>> OpenCache(const BackendRequest& request) {
  if (request.cache_path.empty()) return gpu::ProgramCache::InMemory(request.cache_data);
  return gpu::ProgramCache::InFile(std::string(request.cache_path));
}

Result<Backends> MakeGpuBackends(const BackendRequest& request) {
  STRIDA_ASSIGN(gpu::Driver* const driver, FindDriver(request.name));
  STRIDA_ASSIGN(const bool minimum_limits, WantsMinimumLimits());
  GpuOptions options = {.name = std::string(request.name)};
  STRIDA_ASSIGN(options.device, gpu::OpenDevice(*driver, request.device));
  STRIDA_ASSIGN(options.cache, OpenCache(request));
  if (minimum_limits) options.limits = options.device->device().info().guaranteed;

  Backends made = {.cache = options.cache};
  STRIDA_ASSIGN(made.options.backend, MakeGpuBackend(std::move(options)));
  STRIDA_ASSIGN(std::shared_ptr<Backend> serial, MakeCpuBackend({.threads = 1}));
  made.options.fallbacks = {std::make_shared<CpuFallback>(std::move(serial), request.threads), MakeReferenceBackend()};
  return made;
}

Status CheckRequest(const BackendRequest& request) {
  if (request.precision == "fp16")
    return Unsupported("the precision 'fp16' is not supported in this version; use fp32");
  if (request.precision != "fp32") return InvalidArgument("there is no precision '{}'; use fp32", request.precision);
  if (request.threads < 0) {
    return InvalidArgument("cannot run on {} threads; give a count, or 0 for one on each big core", request.threads);
  }
  if (!request.cache_path.empty() && !request.cache_data.empty()) {
    return InvalidArgument("the program cache is given both as a file and as bytes; leave one out");
  }
  return {};
}

}  // namespace

Result<Backends> MakeBackends(const BackendRequest& request) {
  STRIDA_TRY(CheckRequest(request));
  if (IsGpuApi(request.name)) return MakeGpuBackends(request);
  if (request.name != "cpu" && request.name != "reference") {
    return InvalidArgument("there is no backend '{}'; use cpu, opencl, vulkan or reference", request.name);
  }
  if (!request.device.empty()) {
    return InvalidArgument("the {} backend has no devices, so it cannot use '{}'; choose the backend opencl or vulkan",
                           request.name, request.device);
  }
  if (request.name == "reference") return Backends{{.backend = MakeReferenceBackend()}};
  STRIDA_ASSIGN(SessionOptions options, MakeCpuBackends(request.threads));
  return Backends{std::move(options)};
}

Result<SessionOptions> MakeSerialCpuBackends() { return MakeCpuBackends(1); }

}  // namespace strida
