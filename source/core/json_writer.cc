#include "core/json_writer.h"

#include <bit>
#include <cstdint>

namespace strida {
namespace {

// The length of the well-formed UTF-8 character that `text` starts with, or 0.
size_t CharacterLength(std::string_view text) {
  const auto lead = static_cast<uint8_t>(text[0]);
  const size_t length = std::countl_one(lead);
  if (length == 0) return 1;
  if (length == 1 || length > 4 || length > text.size()) return 0;
  uint32_t code = lead & (0x7FU >> length);
  for (const char byte : text.substr(1, length - 1)) {
    if ((byte & 0xC0) != 0x80) return 0;
    code = code << 6 | (byte & 0x3F);
  }
  constexpr uint32_t kSmallest[] = {0, 0, 0x80, 0x800, 0x10000};
  const bool surrogate = code >= 0xD800 && code < 0xE000;
  return code >= kSmallest[length] && code <= 0x10FFFF && !surrogate ? length : 0;
}

std::string Quote(std::string_view text) {
  std::string quoted = "\"";
  while (!text.empty()) {
    const size_t length = CharacterLength(text);
    const auto byte = static_cast<uint8_t>(text[0]);
    if (length == 0) {
      quoted += "\\ufffd";
    } else if (byte < 0x20 || byte == '"' || byte == '\\') {
      quoted += Format("\\u{:04x}", byte);
    } else {
      quoted += text.substr(0, length);
    }
    text.remove_prefix(length == 0 ? 1 : length);
  }
  return quoted + '"';
}

}  // namespace

void JsonWriter::String(std::string_view key, std::string_view value) { Literal(key, Quote(value)); }

void JsonWriter::Literal(std::string_view key, std::string_view literal) {
  if (!text_.empty() && text_.back() != '{' && text_.back() != '[') text_ += ',';
  if (!key.empty()) text_ += Quote(key) + ':';
  text_ += literal;
}

}  // namespace strida
