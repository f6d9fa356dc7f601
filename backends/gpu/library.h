#pragma once

#include <functional>
#include <span>

#include "core/status.h"

namespace strida::gpu {

// Gives the address of a library's function, or null.
using SymbolFinder = std::function<void*(const char* name)>;

struct LibrarySearch {
  std::string_view api;
  const char* variable;  // Of the environment. If it is set, only the library that it names is tried.
  std::span<const char* const> names;
  std::string_view advice;  // What to install.
};

// Loads the first library that `bind` accepts. None is ever unloaded, since drivers leave threads behind.
Status LoadLibrary(const LibrarySearch& search, const std::function<Status(const SymbolFinder&)>& bind);

// Sets a typed pointer to the function of that name.
template <typename Function>
Status BindSymbol(const SymbolFinder& find, const char* name, Function*& function) {
  function = reinterpret_cast<Function*>(find(name));
  return function != nullptr ? Status() : DeviceError("it lacks {}", name);
}

}  // namespace strida::gpu
