// The parts of strida._native that concern models and sessions.
#pragma once

#include <nanobind/nanobind.h>

#include "strida/strida.hpp"

namespace strida {

namespace nb = nanobind;

inline std::string ToString(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

using Links = std::vector<std::pair<nb::bytes, nb::bytes>>;

inline std::vector<StateLink> ToLinks(const Links& pairs) {
  std::vector<StateLink> links;
  for (const auto& [input, output] : pairs) links.push_back({ToString(input), ToString(output)});
  return links;
}

void DefineModels(nb::module_& module);
void DefineSession(nb::module_& module);

}  // namespace strida
