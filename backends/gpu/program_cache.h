#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "gpu/cache_format.h"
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

 private:
  // A pipeline whose binary the cache lacks. It is asked for only when needed, since that can be slow.
  struct Missing {
    std::shared_ptr<SharedDevice> device;
    const Pipeline* pipeline;
  };

  Status FetchMissing();

  std::mutex mutex_;
  std::string path_;  // Empty in memory.
  CachedPrograms programs_;
  std::map<ProgramKey, Missing> missing_;
  std::vector<ProgramKey> unsaved_;  // Fetched, and not yet in the file.
};

}  // namespace strida::gpu
