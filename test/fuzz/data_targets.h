#pragma once

#include <string_view>

namespace strida::fuzz {

// Or an archive of them.
bool TestNpy(std::string_view bytes);
// As test data for each kind of port, and as a model whose external files are looked for.
bool TestOnnxData(std::string_view bytes);
bool TestPictureHeader(std::string_view bytes);

}  // namespace strida::fuzz
