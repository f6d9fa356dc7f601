#pragma once

#include "base/json.h"
#include "session/options.h"

namespace strida::cli {

struct SweepResults {
  Json results;
  std::string fault;  // Of the sweep as a whole, to report once the results are saved. Empty if there is none.
};

// Tries every configuration, each in a process of its own, and returns the machine's results. It prints each as it
// comes, unless JSON is asked for, and each failure.
SweepResults Sweep(const Options& options, Loader load);

}  // namespace strida::cli
