#pragma once

#include <memory>
#include <string>

#include "core/buffer.h"

namespace strida {

// Maps a regular file, read-only. Errors name the path.
Result<std::shared_ptr<Buffer>> MapFile(const std::string& path);

}  // namespace strida
