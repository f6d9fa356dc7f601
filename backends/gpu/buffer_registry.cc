#include "gpu/buffer_registry.h"

#include <algorithm>

namespace strida::gpu {

void BufferRegistry::Add(const Buffer* buffer) {
  const std::lock_guard lock(mutex_);
  generations_[buffer] = ++generation_;
}

void BufferRegistry::Remove(const Buffer* buffer) {
  const std::lock_guard lock(mutex_);
  generations_.erase(buffer);
}

int64_t BufferRegistry::generation() const {
  const std::lock_guard lock(mutex_);
  return generation_;
}

bool BufferRegistry::Predate(std::span<const Command> commands, int64_t generation) const {
  const std::lock_guard lock(mutex_);
  const auto is_old = [&](const Buffer* buffer) {
    const auto found = generations_.find(buffer);
    return buffer == nullptr || (found != generations_.end() && found->second <= generation);
  };
  return generation == generation_ || std::ranges::all_of(commands, [&](const Command& command) {
           const auto* copy = std::get_if<Copy>(&command);
           if (copy != nullptr) return is_old(copy->from) && is_old(copy->to);
           return std::ranges::all_of(std::get<Dispatch>(command).buffers, is_old);
         });
}

}  // namespace strida::gpu
