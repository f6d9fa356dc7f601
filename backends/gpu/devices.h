#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string_view>

#include "gpu/buffer_registry.h"
#include "gpu/driver.h"

namespace strida::gpu {

// A device and the pipelines that were made on it, which all the sessions of a process share.
class SharedDevice {
 public:
  explicit SharedDevice(std::unique_ptr<Device> device);

  Device& device() { return *device_; }
  BufferRegistry& buffers() { return buffers_; }
  // Fails in the child of a fork, which lacks the driver's threads and would wait for them for ever.
  Status CheckProcess() const;

  struct Found {
    const Pipeline* pipeline;  // It lives as long as the device.
    bool compiled;             // By this call, and not from the binary.
  };
  // Makes the pipeline, unless it exists. The names in `shader` are kept, so they must be literals.
  Result<Found> Find(const Shader& shader, std::span<const std::byte> binary);

 private:
  std::unique_ptr<Device> device_;
  int64_t process_;
  BufferRegistry buffers_;
  std::mutex mutex_;
  std::map<Shader, std::unique_ptr<Pipeline>> pipelines_;
};

// `choice` is an index, a part of a name in any case, or empty for the best kind. The error lists the devices.
Result<DeviceInfo> ChooseDevice(Driver& driver, std::string_view choice);

// The device that another session has open, unless it was lost, or else a new one.
Result<std::shared_ptr<SharedDevice>> OpenDevice(Driver& driver, std::string_view choice);

}  // namespace strida::gpu
