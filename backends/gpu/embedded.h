#pragma once

#include <span>
#include <string_view>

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
};

}  // namespace strida::gpu
