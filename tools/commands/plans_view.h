// Shows the plans report of docs/reports.md to a person.
#pragma once

#include "base/json.h"

namespace strida::cli {

// Each plan's operators, then what the operators became in sum, then the copies that remain.
void PrintPlans(const Json& plans);

}  // namespace strida::cli
