#pragma once

#include <span>

#include "core/status.h"

namespace strida {

bool IsLfsPointer(std::span<const std::byte> file);

// Fails, saying what the file is, if it is one of the things that people often get in place of a model.
Status RefuseForeignFile(std::span<const std::byte> file);

}  // namespace strida
