#include "vulkan/context.h"

#include "gpu/driver_errors.h"
#include "vulkan/validation.h"

namespace strida::vulkan {

Context::~Context() {
  pipeline_layout_ = {};
  set_layout_ = {};
  if (device_ != VK_NULL_HANDLE) vk_.vkDestroyDevice(device_, nullptr);
}

Status Context::Open() {
  const float priority = 0.5f;
  const VkDeviceQueueCreateInfo queue{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                      .queueFamilyIndex = physical_.queue_family,
                                      .queueCount = 1,
                                      .pQueuePriorities = &priority};
  const VkPhysicalDeviceShaderFloat16Int8Features halves{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_FLOAT16_INT8_FEATURES, .shaderFloat16 = VK_TRUE};
  const VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                .pNext = physical_.info.has_halves ? &halves : nullptr,
                                .queueCreateInfoCount = 1,
                                .pQueueCreateInfos = &queue,
                                .enabledExtensionCount = static_cast<uint32_t>(physical_.extensions.size()),
                                .ppEnabledExtensionNames = physical_.extensions.data()};
  VkDevice device = VK_NULL_HANDLE;
  const VkResult result = vk_.vkCreateDevice(physical_.handle, &info, nullptr, &device);
  if (result == VK_SUCCESS) device_ = device;
  STRIDA_TRY(Check(result, "be opened"));
  vk_.vkGetDeviceQueue(device_, physical_.queue_family, 0, &queue_);
  return CreateLayouts();
}

Status Context::CreateLayouts() {
  std::array<VkDescriptorSetLayoutBinding, gpu::kBindings + 1> bindings{};
  for (uint32_t i = 0; i < bindings.size(); ++i) bindings[i] = {i, DescriptorType(i), 1, VK_SHADER_STAGE_COMPUTE_BIT};
  STRIDA_ASSIGN(set_layout_, Create(vk_.vkCreateDescriptorSetLayout, vk_.vkDestroyDescriptorSetLayout,
                                    {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                     .bindingCount = bindings.size(),
                                     .pBindings = bindings.data()},
                                    "make a layout"));
  const VkPushConstantRange first_group{VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(int32_t)};
  STRIDA_ASSIGN(pipeline_layout_, Create(vk_.vkCreatePipelineLayout, vk_.vkDestroyPipelineLayout,
                                         {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                          .setLayoutCount = 1,
                                          .pSetLayouts = &*set_layout_,
                                          .pushConstantRangeCount = 1,
                                          .pPushConstantRanges = &first_group},
                                         "make a layout"));
  return {};
}

Status Context::Check(VkResult result, std::string_view action) {
  switch (result) {
    case VK_SUCCESS:
      return TakeValidationMessage();
    case VK_ERROR_DEVICE_LOST:
      return Lose(ErrorName(result));
    case VK_ERROR_MEMORY_MAP_FAILED:
    case VK_ERROR_OUT_OF_DEVICE_MEMORY:
    case VK_ERROR_OUT_OF_HOST_MEMORY:
    case VK_ERROR_OUT_OF_POOL_MEMORY:
    case VK_ERROR_TOO_MANY_OBJECTS:
      return gpu::DeviceOutOfMemory(physical_.info, action, ErrorName(result));
    default:
      return gpu::DeviceFailed(physical_.info, action, ErrorName(result));
  }
}

Status Context::Lose(std::string_view cause) {
  lost_ = true;
  return gpu::DeviceLost(physical_.info, cause);
}

Status Context::RequireAlive() const {
  return lost_ ? gpu::DeviceLost(physical_.info, "in an earlier call") : TakeValidationMessage();
}

VkResult Context::Submit(VkCommandBuffer commands, VkFence fence) {
  const VkSubmitInfo info{
      .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands};
  const std::lock_guard lock(queue_mutex_);
  return vk_.vkQueueSubmit(queue_, 1, &info, fence);
}

void Context::WaitIdle() {
  const std::lock_guard lock(queue_mutex_);
  vk_.vkQueueWaitIdle(queue_);
}

}  // namespace strida::vulkan
