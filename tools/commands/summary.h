// Shows an output to a person.
#pragma once

#include <string_view>

#include "strida/strida.hpp"

namespace strida::cli {

// A small tensor in full. Of a larger one, its range, and its top values if it looks like scores.
void PrintSummary(std::string_view name, const Value& value);

}  // namespace strida::cli
