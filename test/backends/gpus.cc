#include "gpus.h"

#include <map>
#include <stdexcept>

#if defined(STRIDA_OPENCL) || defined(STRIDA_VULKAN)
#include "gpu/gpu_backend.h"
#ifdef STRIDA_OPENCL
#include "opencl/opencl_driver.h"
#endif
#ifdef STRIDA_VULKAN
#include "vulkan/vulkan_driver.h"
#endif

namespace strida::test {
namespace {

std::map<std::string, gpu::Driver*> Drivers() {
  std::map<std::string, gpu::Driver*> drivers;
#ifdef STRIDA_OPENCL
  drivers["opencl"] = &OpenClDriver();
#endif
#ifdef STRIDA_VULKAN
  drivers["vulkan"] = &VulkanDriver();
#endif
  return drivers;
}

template <typename T>
T Require(Result<T> result) {
  if (!result.ok()) throw std::runtime_error(result.status().message());
  return *std::move(result);
}

}  // namespace

std::vector<std::string> GpuApis() {
  std::vector<std::string> names;
  for (const auto& [name, driver] : Drivers()) names.push_back(name);
  return names;
}

std::shared_ptr<Backend> MakeGpu(const std::string& api, const GpuChanges& changes) {
  GpuOptions options{.name = api, .device = Require(gpu::OpenDevice(*Drivers().at(api), {}))};
  const gpu::DeviceInfo& info = options.device->device().info();
  gpu::DeviceLimits& limits = options.limits.emplace(changes.guaranteed ? info.guaranteed : info.limits);
  if (changes.buffer_bytes != 0) limits.buffer_bytes = changes.buffer_bytes;
  if (changes.groups != 0) limits.groups = changes.groups;
  if (changes.submission_work != 0) options.submission_work = changes.submission_work;
  limits.fast_local = limits.fast_local || changes.fast_local;
  return Require(MakeGpuBackend(std::move(options)));
}

}  // namespace strida::test
#else
std::vector<std::string> strida::test::GpuApis() { return {}; }
std::shared_ptr<strida::Backend> strida::test::MakeGpu(const std::string& /*api*/, const GpuChanges& /*changes*/) {
  return nullptr;
}
#endif
