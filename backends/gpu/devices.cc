#include "gpu/devices.h"

#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <charconv>

namespace strida::gpu {
namespace {

bool ContainsInAnyCase(std::string_view text, std::string_view part) {
  const auto same = [](unsigned char a, unsigned char b) { return std::tolower(a) == std::tolower(b); };
  return part.empty() || std::search(text.begin(), text.end(), part.begin(), part.end(), same) != text.end();
}

// A number is always an index, so that "1" never picks a device for a digit in its name.
bool Matches(const DeviceInfo& device, std::string_view choice) {
  int index = -1;
  const char* end = choice.data() + choice.size();
  const bool is_number = !choice.empty() && std::from_chars(choice.data(), end, index).ptr == end;
  return is_number ? device.index == index : ContainsInAnyCase(device.name, choice);
}

}  // namespace

SharedDevice::SharedDevice(std::unique_ptr<Device> device) : device_(std::move(device)), process_(getpid()) {}

Status SharedDevice::CheckProcess() const {
  if (getpid() == process_) return {};
  return DeviceError("the GPU was opened before this process was forked; start the process by spawn, or use the cpu");
}

Result<SharedDevice::Found> SharedDevice::Find(const Shader& shader, std::span<const std::byte> binary) {
  STRIDA_TRY(CheckProcess());
  const std::lock_guard lock(mutex_);
  if (const auto it = pipelines_.find(shader); it != pipelines_.end()) return Found{it->second.get(), false};
  STRIDA_ASSIGN(std::unique_ptr<Pipeline> pipeline, device_->Compile(shader, binary));
  const Found found{pipeline.get(), !pipeline->from_binary()};
  pipelines_.emplace(shader, std::move(pipeline));
  return found;
}

Result<DeviceInfo> ChooseDevice(Driver& driver, std::string_view choice) {
  STRIDA_ASSIGN(const std::vector<DeviceInfo> devices, driver.Devices());
  const DeviceInfo* best = nullptr;
  std::vector<std::string> listed;
  for (const DeviceInfo& device : devices) {
    if (Matches(device, choice) && (best == nullptr || device.kind < best->kind)) best = &device;
    listed.push_back(Format("{} '{}'", device.index, device.name));
  }
  if (best != nullptr) return *best;
  return InvalidArgument("the {} backend has no device '{}'; give the index, or a part of the name, of one of: {}",
                         driver.name(), choice, Join(listed));
}

Result<std::shared_ptr<SharedDevice>> OpenDevice(Driver& driver, std::string_view choice) {
  struct Registry {
    std::mutex mutex;
    std::map<std::pair<const Driver*, int>, std::weak_ptr<SharedDevice>> open;
  };
  static Registry& registry = *new Registry;  // Never destroyed: threads may outlive main.

  STRIDA_ASSIGN(const DeviceInfo info, ChooseDevice(driver, choice));
  const std::lock_guard lock(registry.mutex);
  std::weak_ptr<SharedDevice>& slot = registry.open[{&driver, info.index}];
  std::shared_ptr<SharedDevice> shared = slot.lock();
  if (shared == nullptr || shared->device().lost()) {
    STRIDA_ASSIGN(std::unique_ptr<Device> device, driver.Open(info.index));
    slot = shared = std::make_shared<SharedDevice>(std::move(device));
  }
  return shared;
}

}  // namespace strida::gpu
