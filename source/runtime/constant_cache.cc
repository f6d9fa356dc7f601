#include "runtime/constant_cache.h"

#include <string_view>

namespace strida {

std::shared_ptr<Buffer> ConstantCache::Share(std::shared_ptr<Buffer> constant) {
  if (by_hash_.size() >= sweep_at_) {
    std::erase_if(by_hash_, [](const auto& entry) { return entry.second.expired(); });
    sweep_at_ = 2 * by_hash_.size() + 1;
  }
  const auto bytes = [](const Buffer& buffer) {
    return std::string_view(reinterpret_cast<const char*>(buffer.host()), buffer.size());
  };
  std::weak_ptr<Buffer>& entry = by_hash_[std::hash<std::string_view>()(bytes(*constant))];
  if (std::shared_ptr<Buffer> known = entry.lock(); known && bytes(*known) == bytes(*constant)) return known;
  entry = constant;
  return constant;
}

}  // namespace strida
