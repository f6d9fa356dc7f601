#include <map>

#include "every_driver.h"
#include "faulty_driver.h"
#include "vulkan/linker.h"
#include "vulkan/pipeline.h"

namespace strida::test {
namespace {

class VulkanTest : public EveryDriver {};
INSTANTIATE_TEST_SUITE_P(, VulkanTest, testing::Values(&VulkanDriver()), [](const auto&) { return "vulkan"; });

enum Opcode { kName = 5, kExecutionMode = 16, kFunction = 54, kFunctionCall = 57 };

// How often each opcode occurs in the map shader, linked with a program.
std::map<int, int> Count(const std::vector<gpu::Call>& program, vulkan::FloatControls controls = {}) {
  const auto words = Must(vulkan::Link(Must(vulkan::EmbeddedFiles().ReadWords("map.spv")), program, controls));
  std::map<int, int> counts;
  for (size_t at = 5; at < words.size(); at += words[at] >> 16) ++counts[static_cast<int>(words[at] & 0xFFFF)];
  return counts;
}

TEST(Linker, KeepsOnlyTheFunctionsThatAreCalled) {
  auto none = Count({});
  auto same = Count({{"QuadSame", 1, {0}}, {"QuadSame", 1, {1}}});
  EXPECT_EQ(same[kFunction], none[kFunction] + 1);
  EXPECT_EQ(same[kFunctionCall], none[kFunctionCall] + 2);
  EXPECT_EQ(same[kName], 0);
}

TEST(Linker, AddsTheFloatModesThatADeviceOffers) {
  EXPECT_EQ(Count({})[kExecutionMode], 1);
  EXPECT_EQ(Count({}, {.special_values = true})[kExecutionMode], 2);
  EXPECT_EQ(Count({}, {.special_values = true, .denormals = true})[kExecutionMode], 3);
}

// The validation layer checks each module with spirv-val. The backend's tests check what they compute.
TEST_P(VulkanTest, EveryShaderLinks) {
  const auto device = Must(driver().Open(0));
  for (const gpu::Embedded::File& file : vulkan::EmbeddedFiles().files) {
    EXPECT_THAT(device->Compile({file.name.substr(0, file.name.find('.')), gpu::kMaxLanes}, {}), Succeeds());
  }
  const std::vector<gpu::Call> program = {
      {"FloatInput", 0, {1}}, {"QuadErf", 1, {1}}, {"QuadLess", 2, {0, 2}}, {"QuadSelect", 3, {3, 1, 2}}};
  EXPECT_THAT(device->Compile({"map", gpu::kMaxLanes, program}, {}), Succeeds());
  EXPECT_THAT(device->Compile({"copy", gpu::kMaxLanes, program}, {}), FailsWith(ErrorCode::kDevice, "no map program"));
}

TEST_P(VulkanTest, SmallBuffersShareAllocations) {
  const auto device = Must(driver().Open(0));
  FailCall("vkAllocateMemory", 100, -10);
  std::vector<std::unique_ptr<Buffer>> buffers(5000);
  for (auto& buffer : buffers) buffer = Must(device->Allocate(1000));
  EXPECT_EQ(CancelFailures(), 1);
}

TEST_P(VulkanTest, ValidationMessageFailsACallAndTheProcess) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto copy_too_much = [] {
    setenv("STRIDA_VULKAN_VALIDATE", "1", 1);
    const auto device = Must(driver().Open(0));
    const auto buffer = Must(device->Allocate(16));
    const auto queue = Must(device->NewQueue());
    const Status status = RunOnce(*Must(queue->NewList()), {gpu::Copy{buffer.get(), 0, buffer.get(), 12, 8}});
    std::fputs(status.ok() ? "" : "the call failed\n", stderr);
    std::exit(0);
  };
  EXPECT_EXIT(copy_too_much(), testing::ExitedWithCode(1), "Vulkan validation: .*vkCmdCopyBuffer.*the call failed");
}

}  // namespace
}  // namespace strida::test
