// Opens models for the subcommands.
#pragma once

#include <string>

#include "commands.h"
#include "ports.h"
#include "terminal.h"

namespace strida::cli {

// Opens a .strida file, or converts any other model in memory.
Model ImportModel(const std::string& path, ImportOptions options, Progress& progress);

// The model as it is, once `shapes` are known to fit it.
Model LoadModel(const std::string& path, const Shapes& shapes, Progress& progress);

Session OpenSession(const Model& model, const Options& options);

// A new session, with no state or cache, that has run. Inputs that the model lacks are ignored.
Session RunOnce(const Model& model, const Values& inputs, const Options& options);

}  // namespace strida::cli
