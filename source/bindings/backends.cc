#include "bindings/backends.h"

#include <cstdlib>

#include "bindings/devices.h"
#include "bindings/late_cpu.h"
#include "core/cores.h"
#include "cpu/cpu_backend.h"
#include "gpu/gpu_backend.h"
#include "reference/reference_backend.h"

namespace strida {
namespace {

Result<SessionOptions> MakeCpuBackends(int threads, bool halves = false) {
  STRIDA_ASSIGN(std::shared_ptr<Backend> cpu, MakeCpuBackend({.threads = threads, .halves = halves}));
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

Result<Backends> MakeGpuBackends(const BackendRequest& request, std::vector<int> cores) {
  if (!kHasGpuBackend) return FindDriver(request.name).status();  // So that the linker can drop the rest.
  STRIDA_ASSIGN(gpu::Driver* const driver, FindDriver(request.name));
  STRIDA_ASSIGN(const bool minimum_limits, WantsMinimumLimits());
  GpuOptions options = {.name = std::string(request.name), .halves = request.precision == "fp16"};
  STRIDA_ASSIGN(options.device, gpu::OpenDevice(*driver, request.device));
  STRIDA_ASSIGN(options.cache, OpenCache(request));
  if (minimum_limits) options.limits = options.device->device().info().guaranteed;

  Backends made = {.cache = options.cache, .gpu = options.device, .cores = std::move(cores)};
  STRIDA_ASSIGN(made.options.backend, MakeGpuBackend(std::move(options)));
  STRIDA_ASSIGN(std::shared_ptr<Backend> cpu, LateCpu::Make(request.threads));
  made.options.fallbacks = {std::move(cpu), MakeReferenceBackend()};
  return made;
}

Result<std::vector<int>> ChooseCores(std::string_view kind) {
  if (kind.empty() || kind == "default") return std::vector<int>();
  if (kind != "big" && kind != "little")
    return InvalidArgument("there are no '{}' cores; use big or little, or leave it out", kind);
  return kind == "big" ? BigCores() : LittleCores();
}

Status CheckRequest(const BackendRequest& request) {
  if (request.precision != "fp32" && request.precision != "fp16") {
    return InvalidArgument("there is no precision '{}'; use fp32 or fp16", request.precision);
  }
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
  STRIDA_ASSIGN(std::vector<int> cores, ChooseCores(request.cores));
  if (IsGpuApi(request.name)) return MakeGpuBackends(request, std::move(cores));
  if (request.name != "cpu" && request.name != "reference") {
    return InvalidArgument("there is no backend '{}'; use cpu, opencl, vulkan or reference", request.name);
  }
  if (!request.device.empty()) {
    return InvalidArgument("the {} backend has no devices, so it cannot use '{}'; choose the backend opencl or vulkan",
                           request.name, request.device);
  }
  if (request.name == "reference") return Backends{.options = {.backend = MakeReferenceBackend()}, .cores = cores};
  const CoreScope scope(cores);  // The workers inherit it, and it decides their default number.
  STRIDA_ASSIGN(SessionOptions options, MakeCpuBackends(request.threads, request.precision == "fp16"));
  return Backends{.options = std::move(options), .cores = cores};
}

Result<SessionOptions> MakeSerialCpuBackends() { return MakeCpuBackends(1); }

}  // namespace strida
