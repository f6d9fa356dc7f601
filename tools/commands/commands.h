// The subcommands. Each prints its results, and throws if it cannot finish.
#pragma once

#include "session/options.h"

namespace strida::cli {

void ConvertCommand(const Options& options);
void RunCommand(const Options& options);
void VerifyCommand(const Options& options);
void CompareCommand(const Options& options);
void InspectCommand(const Options& options);
void NeedsCommand(const Options& options);
void DevicesCommand(const Options& options);

// The command line of strida-bench, which is in flags.cc. Returns the exit status.
int RunBenchProgram(Loader load, int argc, char** argv);

}  // namespace strida::cli
