// Messages and the errors that carry them.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

namespace strida::cli {

// Not a template, so that fmt's machinery is compiled once.
std::string FormatArguments(fmt::string_view format, fmt::format_args arguments);

template <typename... Args>
std::string Format(fmt::format_string<const Args&...> format, const Args&... args) {
  return FormatArguments(format, fmt::make_format_args(args...));
}

template <typename... Args>
[[noreturn]] void Fail(fmt::format_string<const Args&...> format, const Args&... args) {
  throw std::runtime_error(Format<Args...>(format, args...));
}

inline constexpr const char* kOutOfMemory = "out of memory; check the sizes of the inputs";

// A command line that is wrong whatever the files hold.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Calls `work`, and puts "subject: " before the message of any failure.
template <typename Work>
auto About(std::string_view subject, const Work& work) {
  try {
    return work();
  } catch (const std::runtime_error& error) {
    Fail("{}: {}", subject, error.what());
  }
}

std::string Join(std::span<const std::string> parts, std::string_view separator = ", ");
std::string Join(std::span<const int64_t> numbers, std::string_view separator = ", ");
// The first `most`, and how many more there are.
std::string Abridge(std::span<const std::string> parts, size_t most);

// Of ASCII letters only.
std::string Lowercase(std::string_view text);

// "1 run", "2 runs".
std::string Counted(int64_t count, std::string_view noun);
std::string FormatBytes(int64_t bytes);
std::string FormatSeconds(double seconds);

}  // namespace strida::cli
