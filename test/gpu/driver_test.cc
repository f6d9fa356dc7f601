#include <thread>

#include "every_driver.h"

namespace strida::test {
namespace {

using gpu::Copy;

class DriverTest : public EveryDriver {
 protected:
  const std::unique_ptr<gpu::Device> device_ = Must(driver().Open(0));
  const std::unique_ptr<gpu::Queue> queue_ = Must(device_->NewQueue());
  const std::unique_ptr<gpu::CommandList> list_ = Must(queue_->NewList());
};
FOR_EVERY_DRIVER(DriverTest);

std::string_view TextOf(const Buffer& buffer) { return {reinterpret_cast<const char*>(buffer.host()), buffer.size()}; }

TEST_P(DriverTest, DescribesItsDevices) {
  const std::vector<gpu::DeviceInfo> devices = Must(driver().Devices());
  for (const gpu::DeviceInfo& info : devices) {
    EXPECT_EQ(&devices[info.index], &info);
    EXPECT_THAT(info.api_version, testing::MatchesRegex("[1-9]\\.[0-9]+"));
    EXPECT_THAT(info.identity, testing::AllOf(testing::HasSubstr(info.name), testing::HasSubstr(info.driver)));
    EXPECT_GE(info.limits.buffer_bytes, info.guaranteed.buffer_bytes);
    EXPECT_GE(info.limits.groups, info.guaranteed.groups);
    EXPECT_GE(info.limits.lanes, info.guaranteed.lanes);
    EXPECT_GE(info.limits.local_bytes, info.guaranteed.local_bytes);
  }
  EXPECT_THAT(driver().Open(std::ssize(devices)), FailsWith(ErrorCode::kInvalidArgument, "there is no"));
}

TEST_P(DriverTest, ListsRunInOrderAndCanBeReplayed) {
  const auto in = Must(device_->AllocateStaging(7));
  const auto out = Must(device_->AllocateStaging(5));
  const auto buffer = Must(device_->Allocate(13));
  EXPECT_EQ(buffer->size(), 13);
  EXPECT_EQ(buffer->host(), nullptr);
  const std::vector<gpu::Command> first = {Copy{in.get(), 1, buffer.get(), 3, 5},
                                           Copy{buffer.get(), 3, buffer.get(), 8, 3}};
  const std::vector<gpu::Command> second = {Copy{buffer.get(), 6, out.get(), 0, 5}};
  const auto other = Must(queue_->NewList());
  ASSERT_THAT(list_->Record(first, nullptr, false), Succeeds());
  ASSERT_THAT(other->Record(second, nullptr, true), Succeeds());
  for (const auto& [input, output] : {std::pair(".abcde.", "deabc"), std::pair(".12345.", "45123")}) {
    std::memcpy(in->host(), input, in->size());
    EXPECT_THAT(list_->Submit(), Succeeds());
    EXPECT_THAT(other->Submit(), Succeeds());
    EXPECT_THAT(other->Wait(), Succeeds());
    EXPECT_EQ(TextOf(*out), output);
    EXPECT_THAT(list_->Wait(), Succeeds());
  }
  EXPECT_THAT(RunOnce(*list_, {}, true), Succeeds());
}

TEST_P(DriverTest, TimesEachCommand) {
  const auto buffer = Must(device_->Allocate(2 << 20));
  const Copy copy{buffer.get(), 0, buffer.get(), 1 << 20, 1 << 20};
  ASSERT_THAT(RunOnce(*list_, {copy, copy, copy}, true), Succeeds());
  std::array<double, 3> seconds{};
  ASSERT_THAT(list_->ReadSeconds(seconds), Succeeds());
  EXPECT_THAT(seconds, testing::Each(testing::Gt(0)));
}

// The sizes cover those that share a block of Vulkan's memory and those that do not.
TEST_P(DriverTest, BuffersDoNotOverlap) {
  std::vector<std::unique_ptr<Buffer>> buffers(200);
  size_t total = 0;
  for (const size_t step : {1, 3}) {
    for (size_t i = 0; i < buffers.size(); i += step) buffers[i] = Must(device_->Allocate(i % 2 ? 256 : 1 + 400 * i));
  }
  for (const auto& buffer : buffers) total += buffer->size();
  const auto in = Must(device_->AllocateStaging(total));
  const auto out = Must(device_->AllocateStaging(total));
  std::vector<gpu::Command> commands(2 * buffers.size());
  for (size_t i = 0, at = 0; i < buffers.size(); at += buffers[i++]->size()) {
    std::memset(in->host() + at, static_cast<int>(i + 1), buffers[i]->size());
    commands[i] = Copy{in.get(), at, buffers[i].get(), 0, buffers[i]->size()};
    commands[buffers.size() + i] = Copy{buffers[i].get(), 0, out.get(), at, buffers[i]->size()};
  }
  ASSERT_THAT(RunOnce(*list_, commands), Succeeds());
  EXPECT_TRUE(TextOf(*in) == TextOf(*out));
}

TEST_P(DriverTest, RefusesABufferBeyondItsLimit) {
  EXPECT_THAT(device_->Allocate(device_->info().limits.buffer_bytes + 1),
              FailsWith(ErrorCode::kOutOfMemory, "its largest buffer has"));
  EXPECT_THAT(RoundTrip(*device_), Succeeds());
}

TEST_P(DriverTest, ThreadsShareADevice) {
  std::array<std::thread, 4> threads;
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      for (int i = 0; i < 20; ++i) EXPECT_THAT(RoundTrip(*device_), Succeeds());
    });
  }
  for (std::thread& thread : threads) thread.join();
}

TEST_P(DriverTest, TakesItsOwnBinaryAndCompilesInSpiteOfAnother) {
  const gpu::Shader shader{"copy", gpu::kMaxLanes};
  testing::internal::CaptureStderr();
  const auto compiled = device_->Compile(shader, {});
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
  ASSERT_THAT(compiled, Succeeds());
  EXPECT_FALSE((*compiled)->from_binary());
  const auto reopened = Must(driver().Open(0));
  EXPECT_TRUE(Must(reopened->Compile(shader, Must((*compiled)->Binary())))->from_binary());
  EXPECT_FALSE(Must(reopened->Compile(shader, std::vector<std::byte>(100, std::byte{7})))->from_binary());
}

TEST_P(DriverTest, SaysWhyAShaderDoesNotCompile) {
  EXPECT_THAT(device_->Compile({"absent", gpu::kMaxLanes}, {}), FailsWith(ErrorCode::kDevice, "absent"));
  EXPECT_THAT(device_->Compile({"map", gpu::kMaxLanes, {{"Absent", 1}}}, {}), FailsWith(ErrorCode::kDevice, "Absent"));
}

}  // namespace
}  // namespace strida::test
