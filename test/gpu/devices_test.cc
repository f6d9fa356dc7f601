#include "gpu/devices.h"

#include "checks.h"
#include "fake_driver.h"

namespace strida::test {
namespace {

using gpu::DeviceInfo;

TEST(Devices, AreChosenByKindIndexOrName) {
  FakeDriver driver;
  driver.devices = {{.index = 0, .name = "Soft 2", .kind = DeviceInfo::kSoftware},
                    {.index = 1, .name = "Small GPU 730", .kind = DeviceInfo::kIntegrated},
                    {.index = 2, .name = "Big GPU", .kind = DeviceInfo::kDiscrete},
                    {.index = 3, .name = "Big GPU", .kind = DeviceInfo::kDiscrete}};
  const std::pair<const char*, int> cases[] = {{"", 2},     {"0", 0},   {"2", 2},  {"3", 3},
                                               {"SOFT", 0}, {"gpu", 2}, {"u 7", 1}};
  for (const auto& [choice, index] : cases) EXPECT_EQ(Must(ChooseDevice(driver, choice)).index, index) << choice;
  for (const char* choice : {"4", "-1", "730", "99999999999999999999", "other"}) {
    EXPECT_THAT(ChooseDevice(driver, choice), FailsWith(ErrorCode::kInvalidArgument, "0 'Soft 2', 1 'Small GPU 730'"));
  }
}

TEST(Devices, AreSharedUntilLost) {
  FakeDriver driver;
  const auto first = Must(OpenDevice(driver, ""));
  EXPECT_EQ(Must(OpenDevice(driver, "fake")), first);
  driver.lost = true;
  const auto second = Must(OpenDevice(driver, ""));
  EXPECT_NE(second, first);
  driver.lost = false;
  EXPECT_EQ(Must(OpenDevice(driver, "")), second);
}

TEST(Devices, CompileEachShaderOnce) {
  FakeDriver driver;
  const auto device = Must(OpenDevice(driver, ""));
  const auto first = Must(device->Find({"a", 64}, {}));
  const auto again = Must(device->Find({"a", 64}, {}));
  EXPECT_TRUE(first.compiled);
  EXPECT_FALSE(again.compiled);
  EXPECT_EQ(again.pipeline, first.pipeline);
  EXPECT_TRUE(Must(device->Find({"a", 32}, {})).compiled);
}

}  // namespace
}  // namespace strida::test
