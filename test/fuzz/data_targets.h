#pragma once

#include <string_view>

namespace strida::fuzz {

// Or an archive of them.
bool TestNpy(std::string_view bytes);
bool TestPictureHeader(std::string_view bytes);

}  // namespace strida::fuzz
