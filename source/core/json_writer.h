#pragma once

#include <concepts>
#include <string>
#include <string_view>

#include "core/format.h"

namespace strida {

// Writes the reports that cross the ABI. Keys are left out inside arrays and at the top.
class JsonWriter {
 public:
  void BeginObject(std::string_view key = {}) { Open(key, '{'); }
  void BeginArray(std::string_view key = {}) { Open(key, '['); }
  void EndObject() { text_ += '}'; }
  void EndArray() { text_ += ']'; }

  // Bytes that are not UTF-8 become U+FFFD, since names come from model files.
  void String(std::string_view key, std::string_view value);
  void Bool(std::string_view key, bool value) { Literal(key, value ? "true" : "false"); }
  void Null(std::string_view key) { Literal(key, "null"); }
  template <typename T>
  requires std::is_arithmetic_v<T>
  void Number(std::string_view key, T value) { Literal(key, Format("{}", value)); }

  const std::string& text() const { return text_; }

 private:
  void Open(std::string_view key, char bracket) { Literal(key, {&bracket, 1}); }
  void Literal(std::string_view key, std::string_view literal);

  std::string text_;
};

}  // namespace strida
