#pragma once

#include <span>
#include <string>
#include <string_view>

namespace strida::fuzz {

struct Target {
  std::string_view name;
  // It may refuse any input, but must not crash, hang or leak. Returns whether it took this one.
  bool (*test)(std::string_view bytes);
  // In place of libFuzzer's changes to bytes. It gives nothing if it fails.
  std::string (*mutate)(std::string_view bytes, uint32_t seed) = nullptr;
};

std::span<const Target> Targets();

}  // namespace strida::fuzz
