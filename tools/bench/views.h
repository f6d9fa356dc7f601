// The forms that results take. Each keeps names from a model as text.
#pragma once

#include <optional>

#include "base/json.h"

namespace strida::cli {

// These print.
void PrintRow(const Json& row);
void PrintSummary(const Json& results);
void PrintFastest(const Json& fastest, std::optional<double> max_error);
void PrintChanges(const Json& changes);

// These give the contents of a file.
std::string ToCsv(const Json& devices);
std::string ToTrace(const Json& devices);
std::string ToHtml(const Json& devices, std::optional<double> max_error);

}  // namespace strida::cli
