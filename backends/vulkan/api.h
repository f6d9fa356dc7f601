#pragma once

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

#include <span>
#include <string>
#include <vector>

#include "core/status.h"

// clang-format off
#define STRIDA_VULKAN_FUNCTIONS(X) \
  X(vkAllocateCommandBuffers) X(vkAllocateDescriptorSets) X(vkAllocateMemory) X(vkBeginCommandBuffer) \
  X(vkBindBufferMemory) X(vkCmdBindDescriptorSets) X(vkCmdBindPipeline) X(vkCmdCopyBuffer) X(vkCmdDispatch) \
  X(vkCmdFillBuffer) X(vkCmdPipelineBarrier) X(vkCmdPushConstants) X(vkCmdResetQueryPool) X(vkCmdWriteTimestamp) \
  X(vkCreateBuffer) X(vkCreateCommandPool) X(vkCreateComputePipelines) X(vkCreateDescriptorPool) \
  X(vkCreateDescriptorSetLayout) X(vkCreateDevice) X(vkCreateFence) X(vkCreatePipelineCache) X(vkCreatePipelineLayout) \
  X(vkCreateQueryPool) X(vkCreateShaderModule) X(vkDestroyBuffer) X(vkDestroyCommandPool) X(vkDestroyDescriptorPool) \
  X(vkDestroyDescriptorSetLayout) X(vkDestroyDevice) X(vkDestroyFence) X(vkDestroyPipeline) X(vkDestroyPipelineCache) \
  X(vkDestroyPipelineLayout) X(vkDestroyQueryPool) X(vkDestroyShaderModule) X(vkEndCommandBuffer) \
  X(vkEnumerateDeviceExtensionProperties) X(vkEnumeratePhysicalDevices) X(vkFreeCommandBuffers) X(vkFreeMemory) \
  X(vkGetBufferMemoryRequirements) X(vkGetDeviceQueue) X(vkGetPhysicalDeviceFeatures2) \
  X(vkGetPhysicalDeviceMemoryProperties) X(vkGetPhysicalDeviceProperties) X(vkGetPhysicalDeviceProperties2) \
  X(vkGetPhysicalDeviceQueueFamilyProperties) X(vkGetPipelineCacheData) X(vkGetQueryPoolResults) X(vkMapMemory) \
  X(vkQueueSubmit) X(vkQueueWaitIdle) X(vkResetCommandBuffer) X(vkResetDescriptorPool) X(vkResetFences) \
  X(vkUpdateDescriptorSets) X(vkWaitForFences)
// clang-format on

namespace strida::vulkan {

inline constexpr std::string_view kInstallAdvice =
    "install your GPU's Vulkan driver (on Debian or Ubuntu, libvulkan1 with mesa-vulkan-drivers needs no GPU), or use "
    "the cpu backend";

// An instance of Vulkan 1.1 and its functions. It is never destroyed.
struct Api {
  VkInstance instance = VK_NULL_HANDLE;
#define STRIDA_DECLARE(name) PFN_##name name = nullptr;
  STRIDA_VULKAN_FUNCTIONS(STRIDA_DECLARE)
#undef STRIDA_DECLARE
};

Result<Api> LoadApi();

std::string ErrorName(VkResult result);

// Calls a function that first counts its items and then lists them.
template <typename Item, typename Query, typename... Args>
std::vector<Item> Enumerate(Query query, Args... args) {
  uint32_t count = 0;
  query(args..., &count, nullptr);
  std::vector<Item> items(count);
  if (count > 0) query(args..., &count, items.data());
  items.resize(count);
  return items;
}

bool Offers(std::span<const VkExtensionProperties> extensions, std::string_view name);

}  // namespace strida::vulkan
