#pragma once

#include <atomic>
#include <mutex>
#include <utility>

#include "gpu/driver.h"
#include "vulkan/api.h"
#include "vulkan/linker.h"

namespace strida::vulkan {

// What is known of a device before it is opened.
struct Physical {
  VkPhysicalDevice handle = VK_NULL_HANDLE;
  gpu::DeviceInfo info;
  VkPhysicalDeviceProperties properties{};
  VkPhysicalDeviceMemoryProperties memory{};
  uint32_t queue_family = 0;
  uint32_t timestamp_bits = 0;
  FloatControls float_controls;
  bool leaks_inlined_uniforms = false;
  std::vector<const char*> extensions;  // To enable.
};

// An object of a device, and the function that destroys it.
template <typename Handle>
class Owned {
 public:
  using Destroy = void(VKAPI_PTR*)(VkDevice, Handle, const VkAllocationCallbacks*);

  Owned() = default;
  Owned(VkDevice device, Handle handle, Destroy destroy) : device_(device), handle_(handle), destroy_(destroy) {}
  Owned(Owned&& other) noexcept { *this = std::move(other); }
  Owned& operator=(Owned&& other) noexcept {
    std::swap(device_, other.device_);
    std::swap(handle_, other.handle_);
    std::swap(destroy_, other.destroy_);
    return *this;
  }
  ~Owned() {
    if (handle_ != VK_NULL_HANDLE) destroy_(device_, handle_, nullptr);
  }

  const Handle& operator*() const { return handle_; }

 private:
  VkDevice device_ = VK_NULL_HANDLE;
  Handle handle_ = VK_NULL_HANDLE;
  Destroy destroy_ = nullptr;
};

// An open device: its one queue, and the one layout that every shader has. Threads may share it.
class Context {
 public:
  Context(const Api& api, const Physical& physical) : vk_(api), physical_(physical) {}
  ~Context();

  Status Open();

  const Api& vk() const { return vk_; }
  const Physical& physical() const { return physical_; }
  VkDevice device() const { return device_; }
  VkDescriptorSetLayout set_layout() const { return *set_layout_; }
  VkPipelineLayout pipeline_layout() const { return *pipeline_layout_; }
  bool lost() const { return lost_; }

  // The error for what a call returned, or for a validation message. `action` is such as "make a fence".
  Status Check(VkResult result, std::string_view action);
  Status Lose(std::string_view cause);
  Status RequireAlive() const;

  // Calls one of the vkCreate functions.
  template <typename Info, typename Handle>
  Result<Owned<Handle>> Create(VkResult(VKAPI_PTR* create)(VkDevice, const Info*, const VkAllocationCallbacks*,
                                                           Handle*),
                               typename Owned<Handle>::Destroy destroy, const std::type_identity_t<Info>& info,
                               std::string_view action) {
    Handle handle = VK_NULL_HANDLE;
    const VkResult result = create(device_, &info, nullptr, &handle);
    Owned<Handle> owned(device_, result == VK_SUCCESS ? handle : VK_NULL_HANDLE, destroy);
    STRIDA_TRY(Check(result, action));
    return owned;
  }

  VkResult Submit(VkCommandBuffer commands, VkFence fence);
  void WaitIdle();

 private:
  Status CreateLayouts();

  const Api& vk_;
  const Physical& physical_;
  VkDevice device_ = VK_NULL_HANDLE;
  std::mutex queue_mutex_;
  VkQueue queue_ = VK_NULL_HANDLE;
  Owned<VkDescriptorSetLayout> set_layout_;
  Owned<VkPipelineLayout> pipeline_layout_;
  std::atomic<bool> lost_ = false;
};

// Of a binding in prelude.glsl. The parameters follow the buffers.
constexpr VkDescriptorType DescriptorType(int binding) {
  return binding < gpu::kBindings ? VK_DESCRIPTOR_TYPE_STORAGE_BUFFER : VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC;
}

}  // namespace strida::vulkan
