#include "core/format.h"

#include <fmt/args.h>
#include <fmt/format.h>

namespace strida {

std::string FormatArgs(std::string_view pattern, std::initializer_list<FormatArg> args) {
  fmt::dynamic_format_arg_store<fmt::format_context> store;
  for (const FormatArg& arg : args) std::visit([&](const auto& value) { store.push_back(value); }, arg);
  return fmt::vformat(pattern, store);
}

}  // namespace strida
