#include "core/format.h"

#include <fmt/compile.h>

#include <cstdio>

namespace strida {
namespace {

template <typename T>
void AppendBySpec(std::string& text, std::string_view spec, const char* length, T value) {
  const std::string pattern = "%" + std::string(spec.substr(0, spec.size() - 1)) + length + spec.back();
  char digits[64];
  std::snprintf(digits, sizeof(digits), pattern.c_str(), value);
  text += digits;
}

}  // namespace

void AppendValue(std::string& text, std::string_view spec, int64_t value) {
  if (!spec.empty()) return AppendBySpec<long long>(text, spec, "ll", value);
  text += fmt::format_int(value).c_str();
}

void AppendValue(std::string& text, std::string_view spec, uint64_t value) {
  if (!spec.empty()) return AppendBySpec<unsigned long long>(text, spec, "ll", value);
  text += fmt::format_int(value).c_str();
}

// The shortest digits that read back, in any locale. All of fmt would be a tenth of a cut-down library.
void AppendValue(std::string& text, std::string_view spec, double value) {
  if (!spec.empty()) return AppendBySpec(text, spec, "", value);
  char digits[32];
  text.append(digits, fmt::format_to(digits, FMT_COMPILE("{}"), value));
}

void FormatArg::AppendLiteral(std::string& text, std::string_view /*spec*/, const void* literal) {
  text += static_cast<const char*>(literal);
}

std::string FormatArgs(const char* pattern, std::initializer_list<FormatArg> args) {
  std::string text;
  const FormatArg* next = args.begin();
  std::string_view rest = pattern;
  for (size_t brace = 0; (brace = rest.find_first_of("{}")) != std::string_view::npos;) {
    text += rest.substr(0, brace);
    rest.remove_prefix(brace);
    const bool is_doubled = rest.size() > 1 && rest[1] == rest[0];
    const size_t end = rest.find('}');
    if (is_doubled || end == 0 || end == std::string_view::npos || next == args.end()) {
      text += rest[0];
      rest.remove_prefix(is_doubled ? 2 : 1);
    } else {
      next++->AppendTo(text, end > 2 ? rest.substr(2, end - 2) : "");
      rest.remove_prefix(end + 1);
    }
  }
  return text.append(rest);
}

}  // namespace strida
