#include <gtest/gtest.h>

#include <atomic>
#include <cstdlib>
#include <new>
#include <vector>

#include "strida/strida.hpp"

namespace {
std::atomic<int64_t> allocations = 0;
}  // namespace

// Every buffer of the engine's has an owner that is made with new, so this counts those too.
[[gnu::noinline]] void* operator new(size_t size, const std::nothrow_t& /*tag*/) noexcept {
  ++allocations;
  return std::malloc(size == 0 ? 1 : size);
}
[[gnu::noinline]] void* operator new(size_t size) {
  void* memory = operator new(size, std::nothrow);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, size_t /*size*/) noexcept { std::free(memory); }

namespace strida {
namespace {

TEST(Allocations, ASteadyRunIntoTheCallersBuffersMakesNone) {
  const int64_t shape[] = {100'000, 3};
  const std::vector<float> x(300'000, 1);
  std::vector<float> sum(x.size());
  std::vector<float> turned(x.size());
  Session session(Model::Open(MODELS "add.strida"), {.threads = 2});
  const auto count_run = [&] {
    const int64_t before = allocations;
    session.ClearBindings();
    session.SetInput("x", {shape, x.data()});
    session.SetOutputBuffer("sum", std::as_writable_bytes(std::span(sum)));
    session.SetOutputBuffer("turned", std::as_writable_bytes(std::span(turned)));
    session.Run();
    EXPECT_EQ(session.output("turned").tensor().elements<float>().back(), 31);
    return allocations - before;
  };
  EXPECT_GT(count_run(), 0);
  for (int i = 0; i < 3; ++i) EXPECT_EQ(count_run(), 0);
}

}  // namespace
}  // namespace strida
