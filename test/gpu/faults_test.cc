#include "every_driver.h"
#include "faulty_driver.h"

namespace strida::test {
namespace {

// A function of the API, and the code that it is to give.
struct Fault {
  const char* function;
  int code;
};

class FaultTest : public EveryDriver {
 protected:
  void TearDown() override { EXPECT_EQ(CancelFailures(), 0); }

  static Fault Pick(Fault opencl, Fault vulkan) { return is_vulkan() ? vulkan : opencl; }

  static void ExpectLoss(const std::vector<Fault>& faults) {
    const auto lost = FailsWith(ErrorCode::kDevice, "create a new session");
    const auto device = Must(driver().Open(0));
    for (const Fault& fault : faults) FailCall(fault.function, 0, fault.code);
    EXPECT_THAT(RoundTrip(*device), lost);
    EXPECT_TRUE(device->lost());
    EXPECT_THAT(device->Allocate(4), lost);
    EXPECT_THAT(RoundTrip(*Must(driver().Open(0))), Succeeds());
  }

  // A library is loaded once, so this takes a new process.
  static void ExpectNoDevices(const std::function<void()>& prepare, const std::string& pattern) {
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    const auto list = [&] {
      prepare();
      const auto devices = driver().Devices();
      const bool refused = !devices.ok() && devices.status().code() == ErrorCode::kDevice;
      std::fputs(refused ? devices.status().message().c_str() : "", stderr);
      std::exit(0);
    };
    EXPECT_EXIT(list(), testing::ExitedWithCode(0), pattern + ".*install your GPU's .* or use the cpu backend");
  }

  static void UseLibrary(const char* name) {
    setenv(is_vulkan() ? "STRIDA_VULKAN_LIBRARY" : "STRIDA_OPENCL_LIBRARY", name, 1);
  }
};
FOR_EVERY_DRIVER(FaultTest);

TEST_P(FaultTest, NoLibrary) {
  ExpectNoDevices([] { UseLibrary("libstrida_absent.so"); }, "_LIBRARY names .libstrida_absent.so");
  ExpectNoDevices([] { UseLibrary("libm.so.6"); }, "libm.so.6: it lacks");
}

TEST_P(FaultTest, NoDevice) {
  const Fault fault = Pick({"clGetPlatformIDs", -1001}, {"vkEnumeratePhysicalDevices", -3});
  ExpectNoDevices([&] { FailCall(fault.function, 0, fault.code); }, "there is no .* device");
}

TEST_P(FaultTest, FailedAllocationLeavesTheDeviceWorking) {
  const auto device = Must(driver().Open(0));
  for (const Fault& fault : {Pick({"clCreateBuffer", -4}, {"vkAllocateMemory", -2}),
                             Pick({"clEnqueueWriteBuffer", -5}, {"vkBindBufferMemory", -1})}) {
    FailCall(fault.function, 0, fault.code);
    EXPECT_THAT(device->Allocate(1 << 20), FailsWith(ErrorCode::kOutOfMemory, "use smaller inputs"));
    EXPECT_THAT(RoundTrip(*device), Succeeds());
  }
}

TEST_P(FaultTest, LostAtASubmit) { ExpectLoss({Pick({"clEnqueueReadBuffer", -5}, {"vkQueueSubmit", -4})}); }

TEST_P(FaultTest, LostAtAWait) {
  ExpectLoss({Pick({"clWaitForEvents", -14}, {"vkWaitForFences", -4})});
  if (is_vulkan()) ExpectLoss({{"vkQueueSubmit", 0}, {"vkWaitForFences", 0}});  // Both succeed, and nothing ran.
}

// Under validation, this also finds what a failure leaks.
TEST_P(FaultTest, EachCallCanRunOutOfMemory) {
  const auto work = [&]() -> Status {
    STRIDA_ASSIGN(const auto device, driver().Open(0));
    STRIDA_TRY(RoundTrip(*device));
    STRIDA_ASSIGN(const auto pipeline, device->Compile({"copy", gpu::kMaxLanes}, {}));
    return pipeline->Binary().status();
  };
  ASSERT_THAT(work(), Succeeds());
  for (int passes = 0;; ++passes) {
    FailCall("*", passes, is_vulkan() ? -1 : -6);
    const Status status = work();
    if (CancelFailures() > 0) {
      EXPECT_THAT(status, Succeeds());
      EXPECT_GT(passes, 15);
      return;
    }
    ASSERT_FALSE(status.ok()) << passes;
    EXPECT_THAT(status.message(), testing::HasSubstr("OUT_OF_HOST_MEMORY")) << passes;
  }
}

}  // namespace
}  // namespace strida::test
