#include "vulkan/memory.h"

#include <algorithm>
#include <bit>
#include <optional>

#include "gpu/driver_errors.h"

namespace strida::vulkan {
namespace {

constexpr VkDeviceSize kSmallestSlot = 256;
constexpr VkDeviceSize kLargestSlot = 64 << 10;
constexpr int kSlotsPerBlock = 64;

// Staging memory is coherent, so that nothing needs flushing. Every device has such a type, and a device-local one.
uint32_t ChooseType(const VkPhysicalDeviceMemoryProperties& memory, uint32_t allowed, Usage usage) {
  const auto first_with = [&](VkMemoryPropertyFlags flags) {
    uint32_t type = 0;
    while (type < memory.memoryTypeCount &&
           ((allowed >> type & 1) == 0 || (memory.memoryTypes[type].propertyFlags & flags) != flags)) {
      ++type;
    }
    return type;
  };
  if (usage == Usage::kDevice) return first_with(VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
  constexpr VkMemoryPropertyFlags kCoherent =
      VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
  const uint32_t cached = first_with(kCoherent | VK_MEMORY_PROPERTY_HOST_CACHED_BIT);
  return cached < memory.memoryTypeCount ? cached : first_with(kCoherent);
}

}  // namespace

class Allocator::SlotBuffer final : public Buffer {
 public:
  SlotBuffer(Allocator& allocator, Owned<VkBuffer> handle, size_t size)
      : Buffer(nullptr, size), allocator_(allocator), handle_(std::move(handle)) {}
  ~SlotBuffer() override {
    handle_ = {};
    if (slot_) allocator_.Release(*slot_);
  }

  // Takes a slot, which from then on has an owner whatever fails.
  Status Bind(Usage usage) {
    Context& context = allocator_.context_;
    VkMemoryRequirements needs{};
    context.vk().vkGetBufferMemoryRequirements(context.device(), *handle_, &needs);
    STRIDA_ASSIGN(slot_, allocator_.Take(needs, usage));
    const Block& block = *slot_->block;
    const VkDeviceSize offset = slot_->index * block.slot_bytes;
    if (block.host != nullptr) host_ = block.host + offset;
    return context.Check(context.vk().vkBindBufferMemory(context.device(), *handle_, *block.memory, offset),
                         "bind a buffer");
  }

  VkBuffer handle() const { return *handle_; }

 private:
  Allocator& allocator_;
  Owned<VkBuffer> handle_;
  std::optional<Slot> slot_;
};

VkBuffer Allocator::HandleOf(const Buffer& buffer) { return static_cast<const SlotBuffer&>(buffer).handle(); }

Result<std::unique_ptr<Buffer>> Allocator::Allocate(size_t size_bytes, Usage usage) {
  STRIDA_TRY(context_.RequireAlive());
  STRIDA_TRY(gpu::CheckBufferSize(context_.physical().info, size_bytes));
  const Api& vk = context_.vk();
  VkBufferCreateInfo info{.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                          .size = size_bytes,
                          .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT};
  if (usage == Usage::kDevice) info.usage |= VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT;
  STRIDA_ASSIGN(Owned<VkBuffer> handle, context_.Create(vk.vkCreateBuffer, vk.vkDestroyBuffer, info, "make a buffer"));

  auto buffer = std::make_unique<SlotBuffer>(*this, std::move(handle), size_bytes);
  STRIDA_TRY(buffer->Bind(usage));
  return buffer;
}

// Buffers of one usage allow the same types of memory, so a block of that usage suits them all.
Result<Allocator::Slot> Allocator::Take(const VkMemoryRequirements& needs, Usage usage) {
  const bool shares = needs.size <= kLargestSlot;
  const VkDeviceSize slot_bytes =
      shares ? std::bit_ceil(std::max({needs.size, needs.alignment, kSmallestSlot})) : needs.size;
  const std::lock_guard lock(mutex_);
  auto block = std::find_if(blocks_.begin(), blocks_.end(), [&](const Block& other) {
    return other.usage == usage && other.slot_bytes == slot_bytes && std::countr_one(other.taken) < other.slots;
  });
  if (block == blocks_.end()) {
    STRIDA_ASSIGN(Block fresh, NewBlock(slot_bytes, shares ? kSlotsPerBlock : 1, needs.memoryTypeBits, usage));
    block = blocks_.insert(blocks_.begin(), std::move(fresh));
  }
  const int index = std::countr_one(block->taken);
  block->taken |= uint64_t{1} << index;
  return Slot{block, index};
}

void Allocator::Release(Slot slot) {
  const std::lock_guard lock(mutex_);
  slot.block->taken &= ~(uint64_t{1} << slot.index);
  if (slot.block->taken == 0) blocks_.erase(slot.block);
}

Result<Allocator::Block> Allocator::NewBlock(VkDeviceSize slot_bytes, int slots, uint32_t allowed_types, Usage usage) {
  const Api& vk = context_.vk();
  const Physical& physical = context_.physical();
  const VkMemoryAllocateInfo info{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                  .allocationSize = slot_bytes * slots,
                                  .memoryTypeIndex = ChooseType(physical.memory, allowed_types, usage)};
  const std::string action = Format("allocate {} bytes", info.allocationSize);
  // To ask for more than these limits is not an error that a driver has to catch.
  if (blocks_.size() >= physical.properties.limits.maxMemoryAllocationCount) {
    return context_.Check(VK_ERROR_TOO_MANY_OBJECTS, action);
  }
  const uint32_t heap = physical.memory.memoryTypes[info.memoryTypeIndex].heapIndex;
  if (info.allocationSize > physical.memory.memoryHeaps[heap].size) {
    return context_.Check(VK_ERROR_OUT_OF_DEVICE_MEMORY, action);
  }

  STRIDA_ASSIGN(Owned<VkDeviceMemory> memory, context_.Create(vk.vkAllocateMemory, vk.vkFreeMemory, info, action));
  void* host = nullptr;
  if (usage == Usage::kStaging) {
    STRIDA_TRY(context_.Check(vk.vkMapMemory(context_.device(), *memory, 0, VK_WHOLE_SIZE, 0, &host), action));
  }
  return Block{std::move(memory), static_cast<std::byte*>(host), usage, slot_bytes, slots};
}

}  // namespace strida::vulkan
