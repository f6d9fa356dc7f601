#include "base/text.h"

#include <fmt/format.h>

namespace strida::cli {

std::string FormatArguments(fmt::string_view format, fmt::format_args arguments) {
  return fmt::vformat(format, arguments);
}

std::string Join(std::span<const std::string> parts, std::string_view separator) {
  std::string text;
  for (size_t i = 0; i < parts.size(); ++i) text.append(i == 0 ? "" : separator).append(parts[i]);
  return text;
}

std::string Join(std::span<const int64_t> numbers, std::string_view separator) {
  std::string text;
  for (const int64_t number : numbers) text.append(text.empty() ? "" : separator).append(std::to_string(number));
  return text;
}

std::string Abridge(std::span<const std::string> parts, size_t most) {
  return parts.size() <= most ? Join(parts) : Format("{} and {} more", Join(parts.first(most)), parts.size() - most);
}

std::string Lowercase(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return lower;
}

std::string Counted(int64_t count, std::string_view noun) {
  return Format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string FormatBytes(int64_t bytes) {
  const auto size = static_cast<double>(bytes);
  if (bytes < 1 << 10) return Format("{} B", bytes);
  if (bytes < 1 << 20) return Format("{:.1f} KiB", size / (1 << 10));
  if (bytes < 1 << 30) return Format("{:.1f} MiB", size / (1 << 20));
  return Format("{:.2f} GiB", size / (1 << 30));
}

std::string FormatSeconds(double seconds) {
  if (seconds < 1e-3) return Format("{:.1f} us", seconds * 1e6);
  return seconds < 1 ? Format("{:.2f} ms", seconds * 1e3) : Format("{:.2f} s", seconds);
}

}  // namespace strida::cli
