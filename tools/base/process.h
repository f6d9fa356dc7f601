// Runs other programs, which exchange files with the command.
#pragma once

#include <string>
#include <vector>

#include "base/signals.h"

namespace strida::cli {

// A new folder that only this user can enter. It goes at the end, with all that it holds.
class TemporaryFolder : public TemporaryPath {
 public:
  TemporaryFolder();

  std::string operator/(const char* name) const { return path() + '/' + name; }
};

struct Ending {
  bool succeeded = false;
  std::string message;  // What it printed, or how it ended if that was nothing.
};

// The first argument is the program, which is looked for on the PATH. No shell is involved. `log` is a file to use.
Ending RunProgram(std::vector<std::string> arguments, const std::string& log);

}  // namespace strida::cli
