#include "vulkan/command_list.h"

#include <algorithm>
#include <chrono>
#include <map>

#include "vulkan/pipeline.h"

namespace strida::vulkan {
namespace {

using Clock = std::chrono::steady_clock;
using Bindings = std::array<const Buffer*, gpu::kBindings>;

constexpr VkPipelineStageFlags kWorkStages = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT;
constexpr VkAccessFlags kWrites = VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT;
constexpr VkAccessFlags kReads = VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_UNIFORM_READ_BIT | VK_ACCESS_TRANSFER_READ_BIT;
constexpr std::string_view kRecord = "record commands";

// The descriptor sets of one list. Dispatches that bind the same buffers share one.
class DescriptorSets {
 public:
  explicit DescriptorSets(Context& context) : context_(context), vk_(context.vk()) {}

  Status Rebuild(std::span<const gpu::Command> commands, const Buffer* table) {
    sets_.clear();
    for (const gpu::Command& command : commands) {
      if (const auto* dispatch = std::get_if<gpu::Dispatch>(&command)) sets_.try_emplace(dispatch->buffers);
    }
    if (sets_.empty()) return {};
    STRIDA_TRY(EmptyPool(sets_.size()));
    VkDescriptorSetLayout layout = context_.set_layout();
    const VkDescriptorSetAllocateInfo info{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                           .descriptorPool = *pool_,
                                           .descriptorSetCount = 1,
                                           .pSetLayouts = &layout};
    for (auto& [buffers, set] : sets_) {
      STRIDA_TRY(context_.Check(vk_.vkAllocateDescriptorSets(context_.device(), &info, &set), kRecord));
      Fill(set, buffers, *table);
    }
    return {};
  }

  const VkDescriptorSet& Of(const gpu::Dispatch& dispatch) const { return sets_.at(dispatch.buffers); }

 private:
  Status EmptyPool(uint32_t sets) {
    if (sets <= capacity_) return context_.Check(vk_.vkResetDescriptorPool(context_.device(), *pool_, 0), kRecord);
    const VkDescriptorPoolSize sizes[] = {{DescriptorType(0), sets * gpu::kBindings},
                                          {DescriptorType(gpu::kBindings), sets}};
    STRIDA_ASSIGN(pool_, context_.Create(vk_.vkCreateDescriptorPool, vk_.vkDestroyDescriptorPool,
                                         {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                          .maxSets = sets,
                                          .poolSizeCount = std::size(sizes),
                                          .pPoolSizes = sizes},
                                         kRecord));
    capacity_ = sets;
    return {};
  }

  void Fill(VkDescriptorSet set, const Bindings& buffers, const Buffer& table) const {
    std::array<VkDescriptorBufferInfo, gpu::kBindings + 1> ranges{};
    std::array<VkWriteDescriptorSet, gpu::kBindings + 1> writes{};
    for (uint32_t i = 0; i < writes.size(); ++i) {
      const bool is_params = i == gpu::kBindings;
      const Buffer& buffer = is_params || buffers[i] == nullptr ? table : *buffers[i];
      ranges[i] = {Allocator::HandleOf(buffer), 0, is_params ? gpu::kParamsBytes : VK_WHOLE_SIZE};
      writes[i] = {.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                   .dstSet = set,
                   .dstBinding = i,
                   .descriptorCount = 1,
                   .descriptorType = DescriptorType(i),
                   .pBufferInfo = &ranges[i]};
    }
    vk_.vkUpdateDescriptorSets(context_.device(), writes.size(), writes.data(), 0, nullptr);
  }

  Context& context_;
  const Api& vk_;
  Owned<VkDescriptorPool> pool_;
  uint32_t capacity_ = 0;
  std::map<Bindings, VkDescriptorSet> sets_;
};

class CommandList final : public gpu::CommandList {
 public:
  CommandList(Context& context, VkCommandPool pool)
      : context_(context), vk_(context.vk()), pool_(pool), sets_(context) {}
  ~CommandList() override { vk_.vkFreeCommandBuffers(context_.device(), pool_, 1, &commands_); }

  Status Create(Allocator& allocator) {
    STRIDA_ASSIGN(finished_, allocator.Allocate(sizeof(uint32_t), Usage::kStaging));
    STRIDA_ASSIGN(fence_, context_.Create(vk_.vkCreateFence, vk_.vkDestroyFence,
                                          {.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO}, kRecord));
    const VkCommandBufferAllocateInfo info{
        .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, .commandPool = pool_, .commandBufferCount = 1};
    return context_.Check(vk_.vkAllocateCommandBuffers(context_.device(), &info, &commands_), kRecord);
  }

  Status Record(std::span<const gpu::Command> commands, const Buffer* table, bool timed) override {
    STRIDA_TRY(context_.RequireAlive());
    STRIDA_TRY(context_.Check(vk_.vkResetCommandBuffer(commands_, 0), kRecord));
    STRIDA_TRY(sets_.Rebuild(commands, table));
    count_ = commands.size();
    timestamps_ = {};
    if (timed && context_.physical().timestamp_bits > 0) STRIDA_TRY(CreateTimestamps());

    const VkCommandBufferBeginInfo begin{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    STRIDA_TRY(context_.Check(vk_.vkBeginCommandBuffer(commands_, &begin), kRecord));
    if (has_timestamps()) vk_.vkCmdResetQueryPool(commands_, *timestamps_, 0, count_ + 1);
    for (uint32_t i = 0; i < count_; ++i) {
      AddBoundary(i);
      std::visit([this](const auto& command) { Add(command); }, commands[i]);
    }
    AddBoundary(count_);
    vk_.vkCmdFillBuffer(commands_, Allocator::HandleOf(*finished_), 0, VK_WHOLE_SIZE, ~0U);
    AddBarrier(VK_PIPELINE_STAGE_HOST_BIT, VK_ACCESS_HOST_READ_BIT | VK_ACCESS_HOST_WRITE_BIT);
    return context_.Check(vk_.vkEndCommandBuffer(commands_), kRecord);
  }

  Status Submit() override {
    constexpr std::string_view kAction = "start work";
    STRIDA_TRY(context_.RequireAlive());
    STRIDA_TRY(context_.Check(vk_.vkResetFences(context_.device(), 1, &*fence_), kAction));
    *finished_->host() = std::byte{0};
    submitted_at_ = Clock::now();
    const VkResult result = context_.Submit(commands_, *fence_);
    pending_ = result == VK_SUCCESS;
    if (pending_) return {};
    context_.WaitIdle();
    return context_.Check(result, kAction);
  }

  Status Wait() override {
    if (!std::exchange(pending_, false)) return context_.RequireAlive();
    const VkResult result = vk_.vkWaitForFences(context_.device(), 1, &*fence_, VK_TRUE, UINT64_MAX);
    host_seconds_ = std::chrono::duration<double>(Clock::now() - submitted_at_).count();
    if (result != VK_SUCCESS || *finished_->host() == std::byte{0}) {
      context_.WaitIdle();
      if (result == VK_SUCCESS) return context_.Lose("it did not finish its work");
    }
    STRIDA_TRY(context_.Check(result, "finish work"));
    return context_.RequireAlive();
  }

  Status ReadSeconds(std::span<double> seconds) override {
    if (!has_timestamps()) {
      std::fill(seconds.begin(), seconds.end(), host_seconds_ / std::max(count_, 1U));
      return {};
    }
    std::vector<uint64_t> ticks(count_ + 1);
    STRIDA_TRY(context_.Check(
        vk_.vkGetQueryPoolResults(context_.device(), *timestamps_, 0, ticks.size(), ticks.size() * sizeof(uint64_t),
                                  ticks.data(), sizeof(uint64_t), VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT),
        "tell times"));
    const uint64_t mask = UINT64_MAX >> (64 - context_.physical().timestamp_bits);
    const double tick_seconds = 1e-9 * context_.physical().properties.limits.timestampPeriod;
    for (uint32_t i = 0; i < count_; ++i) seconds[i] = tick_seconds * ((ticks[i + 1] - ticks[i]) & mask);
    return {};
  }

 private:
  bool has_timestamps() const { return *timestamps_ != VK_NULL_HANDLE; }

  Status CreateTimestamps() {
    STRIDA_ASSIGN(timestamps_, context_.Create(vk_.vkCreateQueryPool, vk_.vkDestroyQueryPool,
                                               {.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                                .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                                .queryCount = count_ + 1},
                                               kRecord));
    return {};
  }

  // What comes before command i, and after the one before it.
  void AddBoundary(uint32_t i) {
    if (has_timestamps()) vk_.vkCmdWriteTimestamp(commands_, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, *timestamps_, i);
    AddBarrier(kWorkStages, kReads | kWrites);
  }

  void AddBarrier(VkPipelineStageFlags next_stages, VkAccessFlags next_access) {
    const VkMemoryBarrier barrier{
        .sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER, .srcAccessMask = kWrites, .dstAccessMask = next_access};
    vk_.vkCmdPipelineBarrier(commands_, kWorkStages, next_stages, 0, 1, &barrier, 0, nullptr, 0, nullptr);
  }

  void Add(const gpu::Dispatch& dispatch) {
    VkPipelineLayout layout = context_.pipeline_layout();
    const auto params_offset = static_cast<uint32_t>(dispatch.params_offset);
    vk_.vkCmdBindPipeline(commands_, VK_PIPELINE_BIND_POINT_COMPUTE,
                          static_cast<const Pipeline*>(dispatch.pipeline)->handle());
    vk_.vkCmdBindDescriptorSets(commands_, VK_PIPELINE_BIND_POINT_COMPUTE, layout, 0, 1, &sets_.Of(dispatch), 1,
                                &params_offset);
    vk_.vkCmdPushConstants(commands_, layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(int32_t), &dispatch.first_group);
    vk_.vkCmdDispatch(commands_, dispatch.groups, 1, 1);
  }

  void Add(const gpu::Copy& copy) {
    const VkBufferCopy range{copy.from_offset, copy.to_offset, copy.size_bytes};
    vk_.vkCmdCopyBuffer(commands_, Allocator::HandleOf(*copy.from), Allocator::HandleOf(*copy.to), 1, &range);
  }

  Context& context_;
  const Api& vk_;
  VkCommandPool pool_;
  VkCommandBuffer commands_ = VK_NULL_HANDLE;
  uint32_t count_ = 0;
  DescriptorSets sets_;
  Owned<VkFence> fence_;
  bool pending_ = false;
  // A wait may succeed on a device that is lost, so the list ends by setting this word.
  std::unique_ptr<Buffer> finished_;
  Owned<VkQueryPool> timestamps_;
  Clock::time_point submitted_at_;
  double host_seconds_ = 0;
};

// All of a device's share its one VkQueue. What each has for itself is a command pool, which takes one thread at a
// time.
class Queue final : public gpu::Queue {
 public:
  Queue(Context& context, Allocator& allocator, Owned<VkCommandPool> pool)
      : context_(context), allocator_(allocator), pool_(std::move(pool)) {}

  Result<std::unique_ptr<gpu::CommandList>> NewList() override {
    auto list = std::make_unique<CommandList>(context_, *pool_);
    STRIDA_TRY(list->Create(allocator_));
    return list;
  }

 private:
  Context& context_;
  Allocator& allocator_;
  Owned<VkCommandPool> pool_;
};

}  // namespace

Result<std::unique_ptr<gpu::Queue>> MakeQueue(Context& context, Allocator& allocator) {
  STRIDA_TRY(context.RequireAlive());
  STRIDA_ASSIGN(Owned<VkCommandPool> pool,
                context.Create(context.vk().vkCreateCommandPool, context.vk().vkDestroyCommandPool,
                               {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                                .queueFamilyIndex = context.physical().queue_family},
                               "make a queue"));
  return std::make_unique<Queue>(context, allocator, std::move(pool));
}

}  // namespace strida::vulkan
