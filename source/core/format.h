#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

namespace strida {

// `spec` is what printf would have after its %, such as "04x", or nothing.
void AppendValue(std::string& text, std::string_view spec, int64_t value);
void AppendValue(std::string& text, std::string_view spec, uint64_t value);
void AppendValue(std::string& text, std::string_view spec, double value);

// Refers to an argument, and owns nothing. The engine has a thousand messages, so a call must be little code.
class FormatArg {
 public:
  template <typename T>
  [[gnu::always_inline]] FormatArg(const T& value) : value_(&value), append_(Append<T>) {}
  template <size_t kSize>
  [[gnu::always_inline]] FormatArg(const char (&text)[kSize]) : value_(text), append_(AppendLiteral) {}

  void AppendTo(std::string& text, std::string_view spec) const { append_(text, spec, value_); }

 private:
  static void AppendLiteral(std::string& text, std::string_view spec, const void* literal);

  template <typename T>
  static void Append(std::string& text, std::string_view spec, const void* erased) {
    const T& value = *static_cast<const T*>(erased);
    if constexpr (std::signed_integral<T>) {
      AppendValue(text, spec, int64_t{value});
    } else if constexpr (std::unsigned_integral<T>) {
      AppendValue(text, spec, uint64_t{value});
    } else if constexpr (std::floating_point<T>) {
      AppendValue(text, spec, double{value});
    } else if constexpr (std::convertible_to<const T&, std::string_view>) {
      text += value;
    } else {
      text += ToString(value);
    }
  }

  const void* value_;
  void (*append_)(std::string& text, std::string_view spec, const void* value);
};

std::string FormatArgs(const char* pattern, std::initializer_list<FormatArg> args);

// Fills each {} or {:spec} with a number, a string or anything that has a ToString. {{ and }} are braces.
template <typename... Args>
[[gnu::always_inline]] inline std::string Format(const char* pattern, const Args&... args) {
  return FormatArgs(pattern, {FormatArg(args)...});
}

// "a, b, c".
template <typename Items>
std::string Join(const Items& items, std::string_view separator = ", ") {
  std::string text;
  std::string_view gap;
  for (const auto& item : items) {
    text += Format("{}{}", gap, item);
    gap = separator;
  }
  return text;
}

}  // namespace strida
