#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <variant>

namespace strida {

using FormatArg = std::variant<int64_t, uint64_t, double, std::string>;

std::string FormatArgs(std::string_view pattern, std::initializer_list<FormatArg> args);

template <typename T>
FormatArg ToFormatArg(const T& value) {
  if constexpr (std::signed_integral<T>) {
    return int64_t{value};
  } else if constexpr (std::unsigned_integral<T>) {
    return uint64_t{value};
  } else if constexpr (std::floating_point<T>) {
    return double{value};
  } else if constexpr (std::convertible_to<const T&, std::string_view>) {
    return std::string(value);
  } else {
    return std::string(ToString(value));
  }
}

// Fills an fmt pattern with numbers, strings and anything that has a ToString.
template <typename... Args>
std::string Format(std::string_view pattern, const Args&... args) {
  return FormatArgs(pattern, {ToFormatArg(args)...});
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
