#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "core/huge_pages.h"

namespace strida::cpu {

// Packed weights, which it keeps alive.
using Packed = std::shared_ptr<const std::byte>;

// One way in which a constant is packed.
struct FormKey {
  std::weak_ptr<Buffer> constant;
  std::string name;

  bool operator<(const FormKey& other) const {
    return constant.owner_before(other.constant) || (!other.constant.owner_before(constant) && name < other.name);
  }
};

// The packed constants that one backend uses. Backends that read the same constant share one copy, on any threads.
class WeightCache {
 public:
  // Of one constant. Each shape of an input may take another slice of it, so these must have a limit.
  static constexpr int kMaxIdleForms = 4;

  Result<Packed> Get(const FormKey& key, const std::function<Result<std::shared_ptr<Buffer>>(HugeHeap&)>& pack);
  // Lets go of what was packed from constants that are gone, and of surplus forms that no kernel holds. A large cache
  // ignores most calls, so that they take constant time on average.
  void Sweep();
  size_t size_bytes() const;

 private:
  struct Use;

  HugeHeap heap_;
  std::map<FormKey, std::shared_ptr<const Use>> uses_;
  size_t sweeps_to_skip_ = 0;
};

}  // namespace strida::cpu
