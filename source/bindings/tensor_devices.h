// The devices that tensors are on. Each is made when it is first named, and lasts for as long as the process.
#pragma once

#include <mutex>

#include "gpu/devices.h"
#include "lazy/device.h"

namespace strida {

// The lock on all tensors, which the functions below need. In the child of a fork, it first mends the CPU's device.
std::unique_lock<std::recursive_mutex> LockTensors();

// Such as "cpu" or "vulkan:1". Null is the CPU.
Result<lazy::Device*> FindTensorDevice(const char* name);
// The one whose memory a session can bind. `gpu` is null for the host.
Result<lazy::Device*> TensorDeviceOf(std::string_view backend, const std::shared_ptr<gpu::SharedDevice>& gpu);

Status SetTensorThreads(int threads);
Result<int> TensorThreads();

}  // namespace strida
