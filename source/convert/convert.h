#pragma once

#include <string>
#include <string_view>

#include "convert/options.h"

namespace strida {

// Reads a model in any format that Strida knows, .strida included. The content tells the format. A folder is a
// SavedModel.
Result<CheckedGraph> Import(const std::string& path, const ConvertOptions& options);

// Of a file as it is. Its operators need not be supported.
Result<Wiring> ReadWiring(const std::string& path, std::string_view signature);

}  // namespace strida
