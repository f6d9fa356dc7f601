// Makes sessions as the flags ask.
#pragma once

#include "session/options.h"

namespace strida::cli {

Session OpenSession(const Model& model, const Options& options);

// A new session that has run, for options with no state. Inputs that the model lacks are ignored.
Session RunOnce(const Model& model, const Values& inputs, const Options& options);

}  // namespace strida::cli
