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

class NarrowDevice final : public gpu::Device {
 public:
  NarrowDevice(std::shared_ptr<gpu::SharedDevice> shared, int reduce_lanes)
      : shared_(std::move(shared)), real_(shared_->device()), reduce_lanes_(reduce_lanes) {}

  const gpu::DeviceInfo& info() const override { return real_.info(); }
  bool lost() const override { return real_.lost(); }
  Result<std::unique_ptr<Buffer>> Allocate(size_t size) override { return real_.Allocate(size); }
  Result<std::unique_ptr<Buffer>> AllocateStaging(size_t size) override { return real_.AllocateStaging(size); }
  Result<std::unique_ptr<gpu::Queue>> NewQueue() override { return real_.NewQueue(); }

  Result<std::unique_ptr<gpu::Pipeline>> Compile(const gpu::Shader& shader,
                                                 std::span<const std::byte> binary) override {
    if (shader.name == "reduce" && shader.lanes > reduce_lanes_) return Unsupported("too many lanes");
    return real_.Compile(shader, binary);
  }

 private:
  std::shared_ptr<gpu::SharedDevice> shared_;
  gpu::Device& real_;
  int reduce_lanes_;
};

}  // namespace

std::vector<std::string> GpuApis() {
  std::vector<std::string> names;
  for (const auto& [name, driver] : Drivers()) names.push_back(name);
  return names;
}

bool HasHalves(const std::string& api) {
  return Require(gpu::OpenDevice(*Drivers().at(api), {}))->device().info().has_halves;
}

std::shared_ptr<Backend> MakeGpu(const std::string& api, const GpuChanges& changes) {
  GpuOptions options{.name = api, .device = Require(gpu::OpenDevice(*Drivers().at(api), {}))};
  if (changes.reduce_lanes != 0 && api == "opencl") {
    options.device =
        std::make_shared<gpu::SharedDevice>(std::make_unique<NarrowDevice>(options.device, changes.reduce_lanes));
  }
  const gpu::DeviceInfo& info = options.device->device().info();
  gpu::DeviceLimits& limits = options.limits.emplace(changes.guaranteed ? info.guaranteed : info.limits);
  if (changes.buffer_bytes != 0) limits.buffer_bytes = changes.buffer_bytes;
  if (changes.groups != 0) limits.groups = changes.groups;
  if (changes.submission_work != 0) options.submission_work = changes.submission_work;
  options.enough_lanes = changes.enough_lanes;
  options.max_positions = changes.max_positions;
  options.halves = changes.halves;
  limits.fast_local = limits.fast_local || changes.fast_local;
  return Require(MakeGpuBackend(std::move(options)));
}

}  // namespace strida::test
#else
std::vector<std::string> strida::test::GpuApis() { return {}; }
bool strida::test::HasHalves(const std::string& /*api*/) { return false; }
std::shared_ptr<strida::Backend> strida::test::MakeGpu(const std::string& /*api*/, const GpuChanges& /*changes*/) {
  return nullptr;
}
#endif
