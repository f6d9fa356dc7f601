#pragma once

#include <string>
#include <string_view>

namespace strida::fuzz {

// A path in a folder of this process's own, which goes when it exits.
std::string ScratchPath(std::string_view name);
// Returns the file's path.
std::string WriteScratch(std::string_view name, std::string_view bytes);

}  // namespace strida::fuzz
