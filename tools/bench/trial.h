#pragma once

#include "base/json.h"
#include "session/options.h"

namespace strida::cli {

// Loads, times and checks one model with the `shapes` and `session` of the options. Returns the measured fields of its
// row: see docs/benchmark-tool.md. `unused` lists the flags that were for other models. The peak of memory is the
// process's, so the process should be new.
Json RunTrial(const std::string& path, Options options, Loader load);

}  // namespace strida::cli
