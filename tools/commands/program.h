// What both programs do around a command: signals, parsing, error messages and the exit status.
#pragma once

#include <CLI/CLI.hpp>
#include <functional>

#include "session/options.h"

namespace strida::cli {

// Parses and runs what `describe` declares, and reports any failure. Returns the exit status.
int RunCommandLine(const char* program, const std::function<void(CLI::App&, Options&)>& describe, int argc,
                   char** argv);

}  // namespace strida::cli
