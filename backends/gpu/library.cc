#include "gpu/library.h"

#include <dlfcn.h>

#include <cstdlib>

namespace strida::gpu {
namespace {

Status Load(const char* name, const std::function<Status(const SymbolFinder&)>& bind) {
  void* library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) return DeviceError("{}", dlerror());
  const Status bound = bind([library](const char* symbol) { return dlsym(library, symbol); });
  return bound.ok() ? bound : bound.In(name);
}

}  // namespace

Status LoadLibrary(const LibrarySearch& search, const std::function<Status(const SymbolFinder&)>& bind) {
  if (const char* chosen = std::getenv(search.variable); chosen != nullptr && *chosen != '\0') {
    const Status loaded = Load(chosen, bind);
    if (loaded.ok()) return {};
    return DeviceError("cannot load the {} library that {} names ({}); correct or unset the variable, and {}",
                       search.api, search.variable, loaded.message(), search.advice);
  }
  // Tools such as Oclgrind step in by preloading, which a library's own handle would bypass.
  const auto find_preloaded = [](const char* symbol) { return dlsym(RTLD_DEFAULT, symbol); };
  if (std::getenv("LD_PRELOAD") != nullptr && bind(find_preloaded).ok()) return {};
  Status first;
  for (const char* name : search.names) {
    const Status loaded = Load(name, bind);
    if (loaded.ok()) return {};
    if (first.ok()) first = loaded;
  }
  return DeviceError("cannot load the {} library ({}); {}", search.api, first.message(), search.advice);
}

}  // namespace strida::gpu
