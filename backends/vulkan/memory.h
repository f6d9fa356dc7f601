#pragma once

#include <list>

#include "vulkan/context.h"

namespace strida::vulkan {

enum class Usage { kDevice, kStaging };

// Makes buffers. A device may allow only 4096 allocations, so small buffers take slots in blocks that they share.
class Allocator {
 public:
  explicit Allocator(Context& context) : context_(context) {}

  Result<std::unique_ptr<Buffer>> Allocate(size_t size_bytes, Usage usage);

  // Of a buffer that Allocate made.
  static VkBuffer HandleOf(const Buffer& buffer);

 private:
  struct Block {
    Owned<VkDeviceMemory> memory;
    std::byte* host = nullptr;
    Usage usage = Usage::kDevice;
    VkDeviceSize slot_bytes = 0;
    int slots = 0;
    uint64_t taken = 0;  // A bit for each slot.
  };
  struct Slot {
    std::list<Block>::iterator block;
    int index = 0;
  };
  class SlotBuffer;

  Result<Slot> Take(const VkMemoryRequirements& needs, Usage usage);
  void Release(Slot slot);
  Result<Block> NewBlock(VkDeviceSize slot_bytes, int slots, uint32_t allowed_types, Usage usage);

  Context& context_;
  std::mutex mutex_;
  std::list<Block> blocks_;  // The newest first.
};

}  // namespace strida::vulkan
