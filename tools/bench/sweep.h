#pragma once

#include "commands.h"
#include "json.h"

namespace strida::cli {

// Tries every configuration, each in a process of its own, and returns the machine's results. It prints each as it
// comes, unless JSON is asked for, and each failure.
Json Sweep(const Options& options, Loader load);

}  // namespace strida::cli
