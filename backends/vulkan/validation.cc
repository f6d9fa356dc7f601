#include "vulkan/validation.h"

#include <atomic>
#include <cstdio>
#include <cstdlib>

namespace strida::vulkan {
namespace {

constexpr const char* kLayer = "VK_LAYER_KHRONOS_validation";
constexpr VkValidationFeatureEnableEXT kSynchronisation = VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT;
constexpr VkValidationFeaturesEXT kFeatures{.sType = VK_STRUCTURE_TYPE_VALIDATION_FEATURES_EXT,
                                            .enabledValidationFeatureCount = 1,
                                            .pEnabledValidationFeatures = &kSynchronisation};

constinit std::atomic<int> message_count = 0;
constinit std::atomic<std::string*> untaken = nullptr;

VKAPI_ATTR VkBool32 VKAPI_CALL OnMessage(VkDebugUtilsMessageSeverityFlagBitsEXT /*severity*/,
                                         VkDebugUtilsMessageTypeFlagsEXT /*types*/,
                                         const VkDebugUtilsMessengerCallbackDataEXT* data, void* /*user*/) {
  std::fprintf(stderr, "Vulkan validation: %s\n", data->pMessage);
  ++message_count;
  auto* message = new std::string(data->pMessage);
  if (std::string* none = nullptr; !untaken.compare_exchange_strong(none, message)) delete message;
  return VK_FALSE;
}

void FailIfAnyMessage() {
  if (message_count == 0) return;
  std::fprintf(stderr, "Vulkan validation: %d messages in all\n", message_count.load());
  std::fflush(nullptr);
  std::_Exit(EXIT_FAILURE);
}

}  // namespace

bool WantsValidation() {
  const char* value = std::getenv("STRIDA_VULKAN_VALIDATE");
  return value != nullptr && *value != '\0' && std::string_view(value) != "0";
}

void AddValidation(VkInstanceCreateInfo& info, std::vector<const char*>& extensions) {
  info.pNext = &kFeatures;
  info.enabledLayerCount = 1;
  info.ppEnabledLayerNames = &kLayer;
  extensions.push_back(VK_EXT_DEBUG_UTILS_EXTENSION_NAME);
  extensions.push_back(VK_EXT_VALIDATION_FEATURES_EXTENSION_NAME);
}

Status ListenToValidation(VkInstance instance, const gpu::SymbolFinder& find) {
  // General messages are the loader's, about the other drivers of the machine.
  const VkDebugUtilsMessengerCreateInfoEXT info{
      .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
      .messageSeverity =
          VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT | VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
      .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT | VK_DEBUG_UTILS_MESSAGE_TYPE_PERFORMANCE_BIT_EXT,
      .pfnUserCallback = OnMessage};
  PFN_vkCreateDebugUtilsMessengerEXT create = nullptr;
  VkDebugUtilsMessengerEXT messenger = VK_NULL_HANDLE;
  if (!gpu::BindSymbol(find, "vkCreateDebugUtilsMessengerEXT", create).ok() ||
      create(instance, &info, nullptr, &messenger) != VK_SUCCESS) {
    return DeviceError("cannot hear the Vulkan validation layer; update it, or unset STRIDA_VULKAN_VALIDATE");
  }
  std::atexit(FailIfAnyMessage);
  return {};
}

Status TakeValidationMessage() {
  if (untaken.load(std::memory_order_relaxed) == nullptr) return {};
  const std::unique_ptr<std::string> message(untaken.exchange(nullptr));
  return message == nullptr ? Status() : DeviceError("Vulkan validation: {}", *message);
}

}  // namespace strida::vulkan
