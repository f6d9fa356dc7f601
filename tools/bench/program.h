#pragma once

#include "commands.h"

namespace strida::cli {

// The command line of strida-bench, which is in flags.cc. Returns the exit status.
int RunBenchProgram(Loader load, int argc, char** argv);

}  // namespace strida::cli
