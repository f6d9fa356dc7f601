// HTML in which a string is text, unless it is already Markup.
#pragma once

#include <concepts>
#include <string>

#include "base/terminal.h"

namespace strida::cli {

struct Markup {
  std::string text;

  Markup& operator+=(const Markup& more) {
    text += more.text;
    return *this;
  }
};

inline const std::string& Escaped(const Markup& markup) { return markup.text; }

template <typename T>
requires std::is_arithmetic_v<T> T Escaped(T number) { return number; }

inline std::string Escaped(std::string_view text) {
  std::string safe;
  for (const char letter : Printable(text)) {
    const bool is_special = std::string_view("<>&\"'").find(letter) != std::string_view::npos;
    safe += is_special ? Format("&#{};", int{letter}) : std::string(1, letter);
  }
  return safe;
}

template <typename... Args>
Markup Html(fmt::format_string<const std::remove_cvref_t<decltype(Escaped(std::declval<const Args&>()))>&...> pattern,
            const Args&... args) {
  return {Format(pattern, Escaped(args)...)};
}

}  // namespace strida::cli
