#pragma once

#include <memory>
#include <unordered_map>

#include "core/buffer.h"

namespace strida {

// Lets plans share the constants that each of them computes, and with those the weights that a backend packed.
class ConstantCache {
 public:
  // A buffer with the same bytes that a plan still holds, or else this one.
  std::shared_ptr<Buffer> Share(std::shared_ptr<Buffer> constant);

 private:
  std::unordered_map<size_t, std::weak_ptr<Buffer>> by_hash_;
  size_t sweep_at_ = 0;
};

}  // namespace strida
