// The flags that commands share. CLI11 is slow to compile, so the subcommands themselves do not include this.
#pragma once

#include <CLI/CLI.hpp>

#include "session/options.h"

namespace strida::cli {

// An unset shell variable would otherwise pass for a flag that was left out.
std::string RefuseEmpty(const std::string& text);

template <typename T>
CLI::Validator Within(T least, T most) {
  const auto check = [=](const std::string& text) {
    T value{};
    const bool fits = CLI::detail::lexical_cast(text, value) && value >= least && value <= most;
    return fits ? "" : Format("it takes a number from {} to {}, not '{}'", least, most, text);
  };
  return {check, ""};
}

void AddShapes(CLI::App& command, Options& options, const char* help);
void AddMemoryLimit(CLI::App& command, SessionOptions& session);
void AddMaxError(CLI::App& command, Options& options);
CLI::Option* AddThreads(CLI::App& command, SessionOptions& session);
// For one run.
void AddBackendFlags(CLI::App& command, Options& options);
// Those, with state and the program cache.
void AddEngineFlags(CLI::App& command, Options& options);
// Returns the flags that give data, with --inputs first.
std::vector<CLI::Option*> AddInputFlags(CLI::App& command, InputOptions& inputs);
void AddBenchFlags(CLI::App& command, Options& options, Loader load);

}  // namespace strida::cli
