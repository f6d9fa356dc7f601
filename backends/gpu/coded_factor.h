#pragma once

#include "gpu/context.h"

// Weights that stay compressed on the device.
namespace strida::gpu {

// Compressed weights on the device.
struct CodedFactor {
  const Buffer* buffer = nullptr;
  CodedParams params{};
  bool normalized = false;  // For float16 arithmetic.
  std::shared_ptr<const void> hold;
};

// The most that they can take there.
size_t CodedFactorBytes(const Step& step);

// Packs them, unless that has been done.
Result<CodedFactor> PlaceCodedFactor(Context& context, const Step& step);

}  // namespace strida::gpu
