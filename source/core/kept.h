// What a build that is cut down for some models keeps. See docs/sdk.md.
#pragma once

#include <string_view>

namespace strida {

// Only such a build defines the lists: enumerators of Op with commas, and names of which none is part of another.
#ifdef STRIDA_KEPT_OPERATORS
inline constexpr bool kIsCutDown = true;
#else
inline constexpr bool kIsCutDown = false;
#define STRIDA_KEPT_OPERATORS
#define STRIDA_KEPT_KERNELS ""
#endif

// Whether the CPU backend has the kernels of a primitive, or of a kind that cmake/cut_down.cmake lists.
constexpr bool KeepsKernel(std::string_view name) {
  constexpr std::string_view kList = STRIDA_KEPT_KERNELS;  // NOLINT(readability-redundant-string-init)
  return !kIsCutDown || kList.find(name) != std::string_view::npos;
}

}  // namespace strida
