#pragma once

#include <memory>
#include <string_view>

#include "gpu/driver.h"

namespace strida::gpu {

// A device and the pipelines that were made on it, which all the sessions of a process share.
class SharedDevice {
 public:
  virtual ~SharedDevice() = default;

  virtual Device& device() = 0;

  struct Found {
    const Pipeline* pipeline;  // It lives as long as the device.
    bool compiled;             // By this call, and not from the binary.
  };
  // Makes the pipeline, unless it exists.
  virtual Result<Found> Find(const Shader& shader, std::span<const std::byte> binary) = 0;
};

// `choice` is an index, a part of a name in any case, or empty for the best kind. The error lists the devices.
Result<DeviceInfo> ChooseDevice(Driver& driver, std::string_view choice);

// The device that another session has open, unless it was lost, or else a new one.
Result<std::shared_ptr<SharedDevice>> OpenDevice(Driver& driver, std::string_view choice);

}  // namespace strida::gpu
