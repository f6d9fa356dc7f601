// Opens models for the subcommands.
#pragma once

#include <string>

#include "base/terminal.h"
#include "session/options.h"
#include "session/ports.h"

namespace strida::cli {

// For the whole model as it is.
ImportOptions ImportOptionsOf(const Options& options);

// Opens a .strida file, or converts any other model in memory.
Model ImportModel(const std::string& path, ImportOptions options, Progress& progress);

// The model as it is, once the options' shapes are known to fit it.
Model LoadModel(const std::string& path, const Options& options, Progress& progress);

}  // namespace strida::cli
