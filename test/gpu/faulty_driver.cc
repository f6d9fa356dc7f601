#include "faulty_driver.h"

#include <dlfcn.h>

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <tuple>
#include <utility>

#ifdef STRIDA_OPENCL
#include "opencl/api.h"
#endif
#ifdef STRIDA_VULKAN
#include "vulkan/api.h"
#endif

namespace {

struct Failure {
  int passes;
  int code;
};

std::mutex mutex;
std::map<std::string, Failure> failures;

// Destructors make these calls, and have nobody to tell. The one after an unmapping waits for it.
bool LetsGo(const std::string& function) {
  thread_local bool unmaps = false;
  return std::exchange(unmaps, function == "clEnqueueUnmapMemObject") || unmaps || function.starts_with("clRelease");
}

std::optional<int> TakeFailure(const std::string& function) {
  const std::lock_guard lock(mutex);
  auto it = failures.find(function);
  if (!LetsGo(function) && it == failures.end()) it = failures.find("*");
  if (it == failures.end() || it->second.passes-- > 0) return std::nullopt;
  return failures.extract(it).mapped().code;
}

// `Unique` keeps apart the functions that have one signature.
template <typename Pointer, typename Unique>
struct Hook;

template <typename Returned, typename... Args, typename Unique>
struct Hook<Returned (*)(Args...), Unique> {
  static inline Returned (*real)(Args...);
  static inline const char* name;

  static void* Install(const char* function, void* address) {
    name = function;
    real = reinterpret_cast<Returned (*)(Args...)>(address);
    return address != nullptr ? reinterpret_cast<void*>(&Call) : nullptr;
  }

  static Returned Call(Args... args) {
    if constexpr (!std::is_void_v<Returned>) {
      if (const std::optional<int> code = TakeFailure(name)) {
        if constexpr (std::is_pointer_v<Returned>) {
          *std::get<sizeof...(Args) - 1>(std::tie(args...)) = *code;
          return nullptr;
        } else {
          return static_cast<Returned>(*code);
        }
      }
    }
    return real(args...);
  }
};

void* SystemSymbol(const char* library, const char* name) {
  void* handle = dlopen(library, RTLD_NOW | RTLD_LOCAL);
  return handle != nullptr ? dlsym(handle, name) : nullptr;
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name.
#define HOOK(function)                     \
  if (std::string_view(name) == #function) \
    return Hook<decltype(Api::function), struct function##Tag>::Install(#function, real);
// NOLINTEND(bugprone-macro-parentheses)

#pragma GCC visibility push(default)
extern "C" {

void FailCall(const char* function, int passes, int code) {
  const std::lock_guard lock(mutex);
  failures[function] = {passes, code};
}

int CancelFailures() {
  const std::lock_guard lock(mutex);
  return static_cast<int>(std::exchange(failures, {}).size());
}

#ifdef STRIDA_OPENCL
// OpenCL is offered as Pixel phones offer it.
void enableOpenCL() {}

void* loadOpenCLPointer(const char* name) {
  using strida::opencl::Api;
  void* real = SystemSymbol("libOpenCL.so.1", name);
  STRIDA_OPENCL_FUNCTIONS(HOOK)
  return real;
}
#endif

#ifdef STRIDA_VULKAN
void* vkGetInstanceProcAddr(VkInstance instance, const char* name) {
  using strida::vulkan::Api;
  const auto get = reinterpret_cast<PFN_vkGetInstanceProcAddr>(SystemSymbol("libvulkan.so.1", "vkGetInstanceProcAddr"));
  void* real = get != nullptr ? reinterpret_cast<void*>(get(instance, name)) : nullptr;
  STRIDA_VULKAN_FUNCTIONS(HOOK)
  return real;
}
#endif
}
#pragma GCC visibility pop
