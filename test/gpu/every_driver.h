#pragma once

#include <cstring>

#include "checks.h"
#include "gpu/driver.h"

#ifdef STRIDA_OPENCL
#include "opencl/opencl_driver.h"
#endif
#ifdef STRIDA_VULKAN
#include "vulkan/vulkan_driver.h"
#endif

namespace strida::test {

// Every test of this program reaches its driver through the faulty one, which passes calls on until it is told not to.
class EveryDriver : public testing::TestWithParam<gpu::Driver*> {
 protected:
  static void SetUpTestSuite() {
    setenv("STRIDA_OPENCL_LIBRARY", FAULTY_DRIVER, 1);
    setenv("STRIDA_VULKAN_LIBRARY", FAULTY_DRIVER, 1);
  }

  static gpu::Driver& driver() { return *GetParam(); }
  static bool is_vulkan() { return driver().name() == "vulkan"; }
};

inline std::vector<gpu::Driver*> Drivers() {
  return {
#ifdef STRIDA_OPENCL
      &OpenClDriver(),
#endif
#ifdef STRIDA_VULKAN
      &VulkanDriver(),
#endif
  };
}

#define FOR_EVERY_DRIVER(Suite)                                   \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::ValuesIn(Drivers()), \
                           [](const auto& row) { return std::string(row.param->name()); })

inline Status RunOnce(gpu::CommandList& list, const std::vector<gpu::Command>& commands, bool timed = false) {
  STRIDA_TRY(list.Record(commands, nullptr, timed));
  STRIDA_TRY(list.Submit());
  return list.Wait();
}

// Sends a word to the device and back, with objects of its own.
inline Status RoundTrip(gpu::Device& device) {
  STRIDA_ASSIGN(const auto staging, device.AllocateStaging(8));
  STRIDA_ASSIGN(const auto buffer, device.Allocate(4));
  STRIDA_ASSIGN(const auto queue, device.NewQueue());
  STRIDA_ASSIGN(const auto list, queue->NewList());
  std::memcpy(staging->host(), "word...", 8);
  STRIDA_TRY(RunOnce(
      *list, {gpu::Copy{staging.get(), 0, buffer.get(), 0, 4}, gpu::Copy{buffer.get(), 0, staging.get(), 4, 4}}, true));
  EXPECT_EQ(std::memcmp(staging->host(), "wordword", 8), 0);
  std::array<double, 2> seconds{};
  return list->ReadSeconds(seconds);
}

}  // namespace strida::test
