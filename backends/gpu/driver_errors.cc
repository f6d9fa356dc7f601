#include "gpu/driver_errors.h"

namespace strida::gpu {

Status DeviceLost(const DeviceInfo& device, std::string_view cause) {
  return DeviceError("the device '{}' was lost ({}), with all that it held; create a new session", device.name, cause);
}

Status DeviceOutOfMemory(const DeviceInfo& device, std::string_view action, std::string_view cause) {
  return OutOfMemory(
      "the device '{}' is out of memory and cannot {} ({}); close other sessions, or use smaller inputs or the cpu "
      "backend",
      device.name, action, cause);
}

Status DeviceFailed(const DeviceInfo& device, std::string_view action, std::string_view cause) {
  return DeviceError("the device '{}' cannot {} ({}); update its driver, or use another device or the cpu backend",
                     device.name, action, cause);
}

Status CheckBufferSize(const DeviceInfo& device, size_t size_bytes) {
  if (size_bytes <= device.limits.buffer_bytes) return {};
  return DeviceOutOfMemory(device, Format("allocate {} bytes", size_bytes),
                           Format("its largest buffer has {}", device.limits.buffer_bytes));
}

}  // namespace strida::gpu
