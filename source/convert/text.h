#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "core/buffer.h"

namespace strida {

inline std::string_view AsText(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}
inline std::string_view AsText(const Buffer& buffer) { return AsText(std::span{buffer.host(), buffer.size()}); }

// Names end up in C strings, JSON and Python, so they must be UTF-8 without a zero byte.
bool IsName(std::string_view text);

// The parts between spaces.
std::vector<std::string_view> Words(std::string_view text);

}  // namespace strida
