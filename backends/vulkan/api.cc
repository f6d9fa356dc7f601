#include "vulkan/api.h"

#include <algorithm>

#include "gpu/library.h"
#include "vulkan/validation.h"

namespace strida::vulkan {
namespace {

constexpr const char* kLibraries[] = {
#if defined(__APPLE__)
    "libvulkan.1.dylib", "libvulkan.dylib", "libMoltenVK.dylib"
#else
    "libvulkan.so.1", "libvulkan.so"
#endif
};

// Spelled out, since older headers lack them.
constexpr const char* kPortabilityExtension = "VK_KHR_portability_enumeration";
constexpr VkInstanceCreateFlags kEnumeratePortability = 1;

gpu::SymbolFinder FinderOf(PFN_vkGetInstanceProcAddr get, VkInstance instance) {
  return [=](const char* name) { return reinterpret_cast<void*>(get(instance, name)); };
}

Result<VkInstance> CreateInstance(const gpu::SymbolFinder& find, bool validate) {
  PFN_vkCreateInstance create = nullptr;
  PFN_vkEnumerateInstanceExtensionProperties list_extensions = nullptr;
  if (find("vkEnumerateInstanceVersion") == nullptr || !gpu::BindSymbol(find, "vkCreateInstance", create).ok() ||
      !gpu::BindSymbol(find, "vkEnumerateInstanceExtensionProperties", list_extensions).ok()) {
    return DeviceError("the Vulkan library is older than version 1.1; {}", kInstallAdvice);
  }

  const VkApplicationInfo application{
      .sType = VK_STRUCTURE_TYPE_APPLICATION_INFO, .pEngineName = "Strida", .apiVersion = VK_API_VERSION_1_1};
  VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &application};
  std::vector<const char*> extensions;
  if (Offers(Enumerate<VkExtensionProperties>(list_extensions, nullptr), kPortabilityExtension)) {
    extensions.push_back(kPortabilityExtension);
    info.flags = kEnumeratePortability;
  }
  if (validate) AddValidation(info, extensions);
  info.enabledExtensionCount = extensions.size();
  info.ppEnabledExtensionNames = extensions.data();

  VkInstance instance = VK_NULL_HANDLE;
  const VkResult result = create(&info, nullptr, &instance);
  if (result == VK_SUCCESS) return instance;
  if (result == VK_ERROR_LAYER_NOT_PRESENT) {
    return DeviceError(
        "STRIDA_VULKAN_VALIDATE is set, but the Khronos validation layer is missing; unset it, or install the layer "
        "(on Debian or Ubuntu, vulkan-validationlayers)");
  }
  return DeviceError("there is no Vulkan device to run on ({}); {}", ErrorName(result), kInstallAdvice);
}

Status Bind(const gpu::SymbolFinder& find, Api& api) {
#define STRIDA_BIND(name) STRIDA_TRY(gpu::BindSymbol(find, #name, api.name));
  STRIDA_VULKAN_FUNCTIONS(STRIDA_BIND)
#undef STRIDA_BIND
  return {};
}

}  // namespace

Result<Api> LoadApi() {
  PFN_vkGetInstanceProcAddr get = nullptr;
  STRIDA_TRY(gpu::LoadLibrary(
      {.api = "Vulkan", .variable = "STRIDA_VULKAN_LIBRARY", .names = kLibraries, .advice = kInstallAdvice},
      [&](const gpu::SymbolFinder& find) { return gpu::BindSymbol(find, "vkGetInstanceProcAddr", get); }));

  Api api;
  const bool validate = WantsValidation();
  STRIDA_ASSIGN(api.instance, CreateInstance(FinderOf(get, VK_NULL_HANDLE), validate));
  const gpu::SymbolFinder find = FinderOf(get, api.instance);
  if (const Status bound = Bind(find, api); !bound.ok()) {
    return DeviceError("cannot use the Vulkan library ({}); {}", bound.message(), kInstallAdvice);
  }
  if (validate) STRIDA_TRY(ListenToValidation(api.instance, find));
  return api;
}

std::string ErrorName(VkResult result) {
  switch (result) {
#define STRIDA_NAME(name) \
  case name:              \
    return #name
    STRIDA_NAME(VK_ERROR_DEVICE_LOST);
    STRIDA_NAME(VK_ERROR_INCOMPATIBLE_DRIVER);
    STRIDA_NAME(VK_ERROR_INITIALIZATION_FAILED);
    STRIDA_NAME(VK_ERROR_MEMORY_MAP_FAILED);
    STRIDA_NAME(VK_ERROR_OUT_OF_DEVICE_MEMORY);
    STRIDA_NAME(VK_ERROR_OUT_OF_HOST_MEMORY);
    STRIDA_NAME(VK_ERROR_OUT_OF_POOL_MEMORY);
    STRIDA_NAME(VK_ERROR_TOO_MANY_OBJECTS);
#undef STRIDA_NAME
    default:
      return Format("Vulkan error {}", static_cast<int>(result));
  }
}

bool Offers(std::span<const VkExtensionProperties> extensions, std::string_view name) {
  return std::any_of(extensions.begin(), extensions.end(),
                     [&](const VkExtensionProperties& extension) { return name == extension.extensionName; });
}

}  // namespace strida::vulkan
