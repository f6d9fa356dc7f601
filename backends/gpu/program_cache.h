#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "gpu/devices.h"

namespace strida::gpu {

// The compiled programs of one session. What is stale or damaged is left out, and so is compiled again.
class ProgramCache {
 public:
  // The file need not exist, but it must be possible to write it.
  static Result<std::shared_ptr<ProgramCache>> InFile(const std::string& path);
  // From what Serialize gave, or from nothing.
  static std::shared_ptr<ProgramCache> InMemory(std::span<const std::byte> bytes);

  // Finds the shader's pipeline on the device, with the help of the cache, and notes that the session uses it.
  Result<SharedDevice::Found> Find(const std::shared_ptr<SharedDevice>& device, const Shader& shader);

  // With the binaries of all the pipelines that were found.
  Result<std::vector<std::byte>> Serialize();
  // Writes the file, if there is one and it lacks a program.
  Status Save();
};

}  // namespace strida::gpu
