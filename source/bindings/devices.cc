#include "gpu/devices.h"

#include "bindings/boundary.h"
#include "bindings/devices.h"
#include "core/cores.h"
#include "core/json_writer.h"
#include "cpu/cpu_backend.h"

#ifdef STRIDA_OPENCL
#include "opencl/opencl_driver.h"
#endif
#ifdef STRIDA_VULKAN
#include "vulkan/vulkan_driver.h"
#endif

namespace strida {
namespace {

constexpr std::string_view kGpuApis[] = {"opencl", "vulkan"};

std::string_view KindName(gpu::DeviceInfo::Kind kind) {
  if (kind == gpu::DeviceInfo::kDiscrete) return "discrete";
  return kind == gpu::DeviceInfo::kIntegrated ? "integrated" : "software";
}

void WriteDevice(const gpu::DeviceInfo& device, bool is_default, JsonWriter& json) {
  json.BeginObject();
  json.Number("index", device.index);
  json.String("name", device.name);
  json.String("vendor", device.vendor);
  json.String("driver", device.driver);
  json.String("api_version", device.api_version);
  json.String("kind", KindName(device.kind));
  json.Bool("is_default", is_default);
  json.Number("memory_bytes", device.memory_bytes);
  json.BeginObject("limits");
  json.Number("buffer_bytes", device.limits.buffer_bytes);
  json.Number("workgroups", device.limits.groups);
  json.Number("workgroup_size", device.limits.lanes);
  json.Number("local_memory_bytes", device.limits.local_bytes);
  json.EndObject();
  json.EndObject();
}

Status WriteDevices(std::string_view api, JsonWriter& json) {
  if (!kHasGpuBackend) return FindDriver(api).status();
  STRIDA_ASSIGN(gpu::Driver* const driver, FindDriver(api));
  STRIDA_ASSIGN(const std::vector<gpu::DeviceInfo> devices, driver->Devices());
  STRIDA_ASSIGN(const gpu::DeviceInfo best, gpu::ChooseDevice(*driver, ""));
  for (const gpu::DeviceInfo& device : devices) WriteDevice(device, device.index == best.index, json);
  return {};
}

std::string DevicesReport() {
  JsonWriter json;
  json.BeginObject();
  json.BeginObject("cpu");
  json.Number("cores", UsableCores());
  json.String("instruction_set", SupportedIsas().front());
  json.EndObject();
  for (const std::string_view api : kGpuApis) {
    json.BeginObject(api);
    json.BeginArray("devices");
    const Status status = WriteDevices(api, json);
    json.EndArray();
    if (status.ok()) {
      json.Null("unavailable");
    } else {
      json.String("unavailable", status.message());
    }
    json.EndObject();
  }
  json.EndObject();
  return json.text();
}

}  // namespace

bool IsGpuApi(std::string_view backend) { return std::ranges::find(kGpuApis, backend) != std::end(kGpuApis); }

Result<gpu::Driver*> FindDriver(std::string_view api) {
#ifdef STRIDA_OPENCL
  if (api == "opencl") return &OpenClDriver();
#endif
#ifdef STRIDA_VULKAN
  if (api == "vulkan") return &VulkanDriver();
#endif
  return Unsupported("this build of Strida has no {} backend; use another, or build with -D{}=ON", api,
                     api == "opencl" ? "STRIDA_OPENCL" : "STRIDA_VULKAN");
}

}  // namespace strida

strida_status strida_devices_json(const char** json) {
  return strida::Guard(__func__, {{"json", json}}, [&]() -> strida::Status {
    thread_local std::string report;
    report = strida::DevicesReport();
    *json = report.c_str();
    return {};
  });
}
