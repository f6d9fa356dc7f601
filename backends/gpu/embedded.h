#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "core/status.h"

namespace strida::gpu {

// The shader files that the build puts into a driver.
struct Embedded {
  struct File {
    std::string_view name;
    std::string_view bytes;
  };

  std::span<const File> files;
  std::string_view fingerprint;  // Of the files and Strida's version.

  Result<std::string_view> Read(std::string_view name) const;
  // For SPIR-V, which is embedded in a code of bytes.
  Result<std::vector<uint32_t>> ReadWords(std::string_view name) const;
};

}  // namespace strida::gpu
