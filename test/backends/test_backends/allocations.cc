#include "test_backends/allocations.h"

#include <atomic>
#include <cstdlib>
#include <new>

// The linker puts the program's code between these.
extern "C" const char __executable_start[], etext[];

namespace {

std::atomic<int64_t> allocation_count = 0;
std::atomic<int64_t> own_allocation_count = 0;
std::atomic<int64_t> failing_allocation = -1;

}  // namespace

int64_t strida::test::AllocationCount() { return allocation_count; }
int64_t strida::test::OwnAllocationCount() { return own_allocation_count; }
void strida::test::FailOwnAllocation(int64_t number) { failing_allocation = number; }

void* operator new(size_t size, const std::nothrow_t& /*tag*/) noexcept {
  ++allocation_count;
  return std::malloc(size == 0 ? 1 : size);
}

void* operator new(size_t size) {
  const auto* caller = static_cast<const char*>(__builtin_return_address(0));
  if (caller >= +__executable_start && caller < +etext && own_allocation_count++ == failing_allocation)
    throw std::bad_alloc();
  void* memory = operator new(size, std::nothrow);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}

void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t /*size*/) noexcept { std::free(memory); }
