#include "gpu/embedded.h"

namespace strida::gpu {

Result<std::string_view> Embedded::Read(std::string_view name) const {
  for (const File& file : files) {
    if (file.name == name) return file.bytes;
  }
  return DeviceError("this build of Strida has no shader file '{}'", name);
}

}  // namespace strida::gpu
