#include "convert/text.h"

#include <algorithm>
#include <bit>
#include <cstdint>

namespace strida {

bool IsName(std::string_view text) {
  constexpr uint32_t kLeast[] = {1, UINT32_MAX, 0x80, 0x800, 0x10000};  // By the number of leading ones.
  for (size_t i = 0; i < text.size();) {
    const auto lead = static_cast<uint8_t>(text[i++]);
    const int ones = std::countl_one(lead);
    uint32_t code = lead & (0x7F >> ones);
    int length = 1;
    for (; length < ones && i < text.size() && (text[i] & 0xC0) == 0x80; ++length)
      code = code << 6 | (text[i++] & 0x3F);
    if (ones > 4 || length < ones || code < kLeast[ones] || code > 0x10FFFF || (code >= 0xD800 && code < 0xE000)) {
      return false;
    }
  }
  return true;
}

std::vector<std::string_view> Words(std::string_view text) {
  std::vector<std::string_view> words;
  for (size_t start = 0; start < text.size();) {
    const size_t end = std::min(text.find(' ', start), text.size());
    words.push_back(text.substr(start, end - start));
    start = end + 1;
  }
  return words;
}

}  // namespace strida
