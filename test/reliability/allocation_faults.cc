#include "allocation_faults.h"

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <new>

extern "C" {
// The linker puts the program's code between these.
extern const char __executable_start[], etext[];
int __real_posix_memalign(void** memory, size_t alignment, size_t size);
}

namespace strida::test {
namespace {

Fault planned;
std::atomic<bool> watching = false;
std::atomic<bool> failing = false;
std::atomic<int64_t> watched = 0;
std::atomic<int64_t> live = 0;

bool Fails(const void* caller) {
  const bool is_own = caller >= +__executable_start && caller < +etext;
  if (!watching || (planned.only_own && !is_own)) return false;
  if (watched++ != planned.number) return failing;
  failing = planned.lasts;
  return true;
}

void* TryAllocate(size_t size, size_t alignment, const void* caller) {
  void* memory = nullptr;
  if (Fails(caller) ||
      __real_posix_memalign(&memory, std::max(alignment, sizeof(void*)), std::max<size_t>(size, 1)) != 0)
    return nullptr;
  ++live;
  return memory;
}

void* Allocate(size_t size, size_t alignment, const void* caller) {
  void* memory = TryAllocate(size, alignment, caller);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}

void Free(void* memory) {
  if (memory != nullptr) --live;
  std::free(memory);
}

}  // namespace

void PlanFault(const Fault& fault) {
  planned = fault;
  watched = 0;
}

int64_t WatchedAllocations() { return watched; }
int64_t LiveAllocations() { return live; }

Watch::Watch() { watching = true; }
Watch::~Watch() { watching = failing = false; }

}  // namespace strida::test

// Its memory is not counted as live, but it always has an owner that is.
extern "C" int __wrap_posix_memalign(void** memory, size_t alignment, size_t size) {
  return strida::test::Fails(__builtin_return_address(0)) ? ENOMEM : __real_posix_memalign(memory, alignment, size);
}

constexpr size_t kUsualAlignment = __STDCPP_DEFAULT_NEW_ALIGNMENT__;

void* operator new(size_t size) { return strida::test::Allocate(size, kUsualAlignment, __builtin_return_address(0)); }
void* operator new[](size_t size) { return strida::test::Allocate(size, kUsualAlignment, __builtin_return_address(0)); }
void* operator new(size_t size, std::align_val_t alignment) {
  return strida::test::Allocate(size, static_cast<size_t>(alignment), __builtin_return_address(0));
}
void* operator new(size_t size, const std::nothrow_t& /*tag*/) noexcept {
  return strida::test::TryAllocate(size, kUsualAlignment, __builtin_return_address(0));
}
void operator delete(void* memory) noexcept { strida::test::Free(memory); }
void operator delete(void* memory, size_t /*size*/) noexcept { strida::test::Free(memory); }
void operator delete[](void* memory) noexcept { strida::test::Free(memory); }
void operator delete[](void* memory, size_t /*size*/) noexcept { strida::test::Free(memory); }
void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept { strida::test::Free(memory); }
void operator delete(void* memory, size_t /*size*/, std::align_val_t /*alignment*/) noexcept {
  strida::test::Free(memory);
}
