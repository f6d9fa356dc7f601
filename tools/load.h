// Opens models for the subcommands.
#pragma once

#include <string>

#include "commands.h"
#include "ports.h"
#include "terminal.h"

namespace strida::cli {

// Opens a .strida file, or converts any other model in memory. The inputs in `fixed` lose their open sizes.
Model ImportModel(const std::string& path, const Shapes& fixed, Progress& progress);

// The model as it is, once `shapes` are known to fit it.
Model LoadModel(const std::string& path, const Shapes& shapes, Progress& progress);

Session OpenSession(const Model& model, const Options& options);

}  // namespace strida::cli
