#pragma once

#include <functional>
#include <string>

namespace strida::cli {

// Calls `work` in a copy of this process, which must have only one thread and no driver loaded, and returns its text.
// What it throws is thrown here, as is a crash, or the passing of a deadline other than 0.
std::string RunIsolated(const std::function<std::string()>& work, double deadline_seconds);

// From then on, SIGINT, SIGTERM and SIGHUP only make RunIsolated and Rest give up, so that results can be saved.
void CatchInterruptions();
bool WasInterrupted();
// Returns false if it was interrupted, now or earlier.
bool Rest(double seconds);

}  // namespace strida::cli
