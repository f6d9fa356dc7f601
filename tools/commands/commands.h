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

}  // namespace strida::cli
