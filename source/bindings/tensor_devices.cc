#include "bindings/tensor_devices.h"

#include <pthread.h>

#include <map>

#include "bindings/backends.h"
#include "bindings/devices.h"
#include "bindings/late_cpu.h"
#include "cpu/cpu_backend.h"
#include "reference/reference_backend.h"

namespace strida {
namespace {

struct Registry {
  // A GPU that was lost is opened anew, and so gets another device.
  std::map<std::pair<std::string, const gpu::SharedDevice*>, std::unique_ptr<lazy::Device>> devices;
  std::shared_ptr<LateCpu> cpu;
  lazy::Device* host = nullptr;
  bool forked = false;
};

// It is never destroyed, so that tensors can be freed while the process exits.
Registry& TheRegistry() {
  static Registry* const registry = [] {
    // The child has only the thread that forked, under another number, so it cannot unlock what that one locked.
    pthread_atfork([] { lazy::Mutex().lock(); }, [] { lazy::Mutex().unlock(); },
                   [] {
                     new (&lazy::Mutex()) std::recursive_mutex;
                     TheRegistry().forked = true;
                   });
    return new Registry;
  }();
  return *registry;
}

Result<lazy::Device*> Host() {
  Registry& registry = TheRegistry();
  if (registry.host != nullptr) return registry.host;
  STRIDA_ASSIGN(registry.cpu, LateCpu::Make(0));
  return registry.host = new lazy::Device("cpu", {.backend = registry.cpu, .fallbacks = {MakeReferenceBackend()}});
}

// The default device of an API goes by the API's name alone.
Result<std::string> NameOf(std::string_view backend, gpu::SharedDevice& gpu) {
  STRIDA_ASSIGN(gpu::Driver* const driver, FindDriver(backend));
  STRIDA_ASSIGN(const gpu::DeviceInfo best, gpu::ChooseDevice(*driver, ""));
  const int index = gpu.device().info().index;
  return index == best.index ? std::string(backend) : Format("{}:{}", backend, index);
}

}  // namespace

std::unique_lock<std::recursive_mutex> LockTensors() {
  Registry& registry = TheRegistry();
  std::unique_lock lock(lazy::Mutex());
  if (std::exchange(registry.forked, false) && registry.host != nullptr) {
    registry.host->DropPlans();
    registry.cpu->AbandonThreads();
  }
  return lock;
}

Result<lazy::Device*> TensorDeviceOf(std::string_view backend, const std::shared_ptr<gpu::SharedDevice>& gpu) {
  if (backend == "cpu") return Host();
  auto& devices = TheRegistry().devices;
  const std::pair key(std::string(backend), gpu.get());
  if (const auto found = devices.find(key); found != devices.end()) return found->second.get();
  const std::string index = gpu ? std::to_string(gpu->device().info().index) : "";
  STRIDA_ASSIGN(Backends backends, MakeBackends({.name = backend, .device = index}));
  if (backends.gpu != gpu) return DeviceError("the {} device was lost; open it again", backend);
  STRIDA_ASSIGN(std::string name, gpu ? NameOf(backend, *gpu) : std::string(backend));
  return devices.emplace(key, std::make_unique<lazy::Device>(std::move(name), std::move(backends.options)))
      .first->second.get();
}

Result<lazy::Device*> FindTensorDevice(const char* name) {
  const std::string_view text = name != nullptr ? name : "cpu";
  const std::string_view backend = text.substr(0, text.find(':'));
  if (text == "cpu" || text == "reference") return TensorDeviceOf(text, nullptr);
  if (!IsGpuApi(backend)) {
    return InvalidArgument("there is no device '{}'; use cpu, opencl, vulkan or reference, or a GPU as in vulkan:1",
                           text);
  }
  STRIDA_ASSIGN(gpu::Driver* const driver, FindDriver(backend));
  STRIDA_ASSIGN(const auto gpu, gpu::OpenDevice(*driver, text.substr(std::min(backend.size() + 1, text.size()))));
  return TensorDeviceOf(backend, gpu);
}

Status SetTensorThreads(int threads) {
  STRIDA_TRY(CheckCpuThreads(threads));
  STRIDA_ASSIGN(lazy::Device* const host, Host());
  host->DropPlans();
  TheRegistry().cpu->SetThreads(threads);
  return {};
}

Result<int> TensorThreads() {
  STRIDA_TRY(Host().status());
  return TheRegistry().cpu->threads();
}

}  // namespace strida
