#include "vulkan/vulkan_driver.h"

#include <algorithm>
#include <optional>

#include "vulkan/device.h"
#include "vulkan/pipeline.h"

namespace strida::vulkan {
namespace {

constexpr gpu::DeviceLimits kGuaranteed = {
    .buffer_bytes = size_t{128} << 20, .groups = 65535, .lanes = 128, .local_bytes = 16384, .fast_local = true};

constexpr const char* kPortabilitySubset = "VK_KHR_portability_subset";
constexpr uint32_t kArm = 0x13B5;  // On Mali, local memory is global memory.

std::string VendorName(uint32_t id) {
  constexpr std::pair<uint32_t, const char*> kVendors[] = {
      {0x1002, "AMD"},     {0x1010, "Imagination"}, {0x106B, "Apple"},    {0x10DE, "NVIDIA"}, {kArm, "Arm"},
      {0x144D, "Samsung"}, {0x14E4, "Broadcom"},    {0x5143, "Qualcomm"}, {0x8086, "Intel"},  {0x10005, "Mesa"}};
  for (const auto& [known, name] : kVendors) {
    if (known == id) return name;
  }
  return Format("{:#x}", id);
}

gpu::DeviceInfo::Kind KindOf(VkPhysicalDeviceType type) {
  if (type == VK_PHYSICAL_DEVICE_TYPE_CPU) return gpu::DeviceInfo::kSoftware;
  return type == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU ? gpu::DeviceInfo::kDiscrete : gpu::DeviceInfo::kIntegrated;
}

size_t DeviceMemoryBytes(const VkPhysicalDeviceMemoryProperties& memory) {
  VkDeviceSize largest = 0;
  for (const VkMemoryHeap& heap : std::span(memory.memoryHeaps, memory.memoryHeapCount)) {
    if (heap.flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) largest = std::max(largest, heap.size);
  }
  return std::min<VkDeviceSize>(largest, SIZE_MAX);
}

// One of the structures that extend a device's properties.
template <typename Properties>
Properties Query(const Api& vk, VkPhysicalDevice device, VkStructureType type) {
  Properties properties{.sType = type};
  VkPhysicalDeviceProperties2 all{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, .pNext = &properties};
  vk.vkGetPhysicalDeviceProperties2(device, &all);
  return properties;
}

gpu::DeviceLimits LimitsOf(const Api& vk, const Physical& physical) {
  const VkPhysicalDeviceLimits& limits = physical.properties.limits;
  const auto maintenance = Query<VkPhysicalDeviceMaintenance3Properties>(
      vk, physical.handle, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES);
  return {.buffer_bytes = static_cast<size_t>(
              std::min<VkDeviceSize>(limits.maxStorageBufferRange, maintenance.maxMemoryAllocationSize)),
          .groups = static_cast<int>(std::min<uint32_t>(limits.maxComputeWorkGroupCount[0], INT32_MAX)),
          .lanes = static_cast<int>(std::min(limits.maxComputeWorkGroupSize[0], limits.maxComputeWorkGroupInvocations)),
          .local_bytes = limits.maxComputeSharedMemorySize,
          .fast_local = physical.properties.vendorID != kArm};
}

std::string DriverName(const Api& vk, const Physical& physical, std::span<const VkExtensionProperties> extensions) {
  if (!Offers(extensions, VK_KHR_DRIVER_PROPERTIES_EXTENSION_NAME)) {
    return Format("version {:#x}", physical.properties.driverVersion);
  }
  const auto driver =
      Query<VkPhysicalDeviceDriverProperties>(vk, physical.handle, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES);
  return Format("{} {}", driver.driverName, driver.driverInfo);
}

bool HasHalves(const Api& vk, VkPhysicalDevice device, std::span<const VkExtensionProperties> extensions) {
  if (!Offers(extensions, VK_KHR_SHADER_FLOAT16_INT8_EXTENSION_NAME)) return false;
  VkPhysicalDeviceShaderFloat16Int8Features narrow{.sType =
                                                       VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_FLOAT16_INT8_FEATURES};
  VkPhysicalDeviceFeatures2 all{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, .pNext = &narrow};
  vk.vkGetPhysicalDeviceFeatures2(device, &all);
  return narrow.shaderFloat16 == VK_TRUE;
}

void Describe(const Api& vk, Physical& physical, int index) {
  const auto extensions =
      Enumerate<VkExtensionProperties>(vk.vkEnumerateDeviceExtensionProperties, physical.handle, nullptr);
  if (Offers(extensions, kPortabilitySubset)) physical.extensions.push_back(kPortabilitySubset);
  if (Offers(extensions, VK_KHR_SHADER_FLOAT_CONTROLS_EXTENSION_NAME)) {
    physical.extensions.push_back(VK_KHR_SHADER_FLOAT_CONTROLS_EXTENSION_NAME);
    const auto controls = Query<VkPhysicalDeviceFloatControlsProperties>(
        vk, physical.handle, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FLOAT_CONTROLS_PROPERTIES);
    physical.float_controls = {
        .special_values = controls.shaderSignedZeroInfNanPreserveFloat32 == VK_TRUE,
        .denormals = controls.shaderDenormPreserveFloat32 == VK_TRUE &&
                     controls.denormBehaviorIndependence != VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_NONE};
  }
  const bool has_halves = HasHalves(vk, physical.handle, extensions);
  if (has_halves) physical.extensions.push_back(VK_KHR_SHADER_FLOAT16_INT8_EXTENSION_NAME);
  vk.vkGetPhysicalDeviceMemoryProperties(physical.handle, &physical.memory);

  const VkPhysicalDeviceProperties& device = physical.properties;
  const std::string driver = DriverName(vk, physical, extensions);
  physical.info = {
      .index = index,
      .name = device.deviceName,
      .vendor = VendorName(device.vendorID),
      .driver = driver,
      .api_version = Format("{}.{}", VK_API_VERSION_MAJOR(device.apiVersion), VK_API_VERSION_MINOR(device.apiVersion)),
      .identity = Format("vulkan|{}|{}|{}|{}|{}|{}|{}", device.deviceName, device.vendorID, device.deviceID,
                         device.driverVersion, driver, Join(device.pipelineCacheUUID), EmbeddedFiles().fingerprint),
      .kind = KindOf(device.deviceType),
      .memory_bytes = DeviceMemoryBytes(physical.memory),
      .has_halves = has_halves,
      .limits = LimitsOf(vk, physical),
      .guaranteed = kGuaranteed};
  // Old lavapipe compiles a shader anew for each dispatch if it branches on uniforms at fixed offsets, and never frees
  // the result. Mesa 22.3 does so, and 26.2 does not. Mesa 23 to 25 are assumed to.
  physical.leaks_inlined_uniforms = device.vendorID == VK_VENDOR_ID_MESA &&
                                    physical.info.kind == gpu::DeviceInfo::kSoftware &&
                                    VK_API_VERSION_MAJOR(device.driverVersion) < 26;
}

bool ChooseQueueFamily(const Api& vk, Physical& physical) {
  const auto families =
      Enumerate<VkQueueFamilyProperties>(vk.vkGetPhysicalDeviceQueueFamilyProperties, physical.handle);
  const auto family = std::find_if(families.begin(), families.end(),
                                   [](const auto& other) { return other.queueFlags & VK_QUEUE_COMPUTE_BIT; });
  if (family == families.end()) return false;
  physical.queue_family = family - families.begin();
  physical.timestamp_bits = family->timestampValidBits;
  return true;
}

class Driver final : public gpu::Driver {
 public:
  std::string_view name() const override { return "vulkan"; }

  Result<std::vector<gpu::DeviceInfo>> Devices() override {
    STRIDA_TRY(Discover());
    std::vector<gpu::DeviceInfo> infos;
    for (const Physical& physical : usable_) infos.push_back(physical.info);
    return infos;
  }

  Result<std::unique_ptr<gpu::Device>> Open(int index) override {
    STRIDA_TRY(Discover());
    if (index < 0 || index >= std::ssize(usable_)) return InvalidArgument("there is no Vulkan device {}", index);
    return OpenDevice(*vk_, usable_[index]);
  }

 private:
  // Once it has succeeded, nothing changes.
  Status Discover() {
    const std::lock_guard lock(mutex_);
    if (!usable_.empty()) return {};
    if (!vk_) {
      STRIDA_ASSIGN(vk_, LoadApi());
    }
    std::vector<Physical> usable;  // It is kept only once it is whole.
    std::string flaws;
    for (VkPhysicalDevice handle : Enumerate<VkPhysicalDevice>(vk_->vkEnumeratePhysicalDevices, vk_->instance)) {
      Physical physical{.handle = handle};
      vk_->vkGetPhysicalDeviceProperties(handle, &physical.properties);
      if (physical.properties.apiVersion < VK_API_VERSION_1_1) {
        flaws += Format(" ('{}' is older than Vulkan 1.1)", physical.properties.deviceName);
      } else if (!ChooseQueueFamily(*vk_, physical)) {
        flaws += Format(" ('{}' has no compute queue)", physical.properties.deviceName);
      } else {
        Describe(*vk_, physical, static_cast<int>(usable.size()));
        usable.push_back(std::move(physical));
      }
    }
    usable_ = std::move(usable);
    return usable_.empty() ? DeviceError("there is no Vulkan device to run on{}; {}", flaws, kInstallAdvice) : Status();
  }

  std::mutex mutex_;
  std::optional<Api> vk_;
  std::vector<Physical> usable_;
};

}  // namespace
}  // namespace strida::vulkan

namespace strida {

gpu::Driver& VulkanDriver() {
  static auto& driver = *new vulkan::Driver;  // Never destroyed: a session may be a static object too.
  return driver;
}

}  // namespace strida
