#pragma once

#include "session/options.h"

namespace strida::cli {

// Sweeps, merges or compares. It prints and saves the results, and throws if it cannot finish.
void BenchCommand(const Options& options, Loader load);

}  // namespace strida::cli
