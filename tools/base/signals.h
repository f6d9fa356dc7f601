// How the command ends when it is told to.
#pragma once

#include <string>

namespace strida::cli {

// From then on, SIGINT, SIGTERM and SIGHUP end the command with a message and the status 1. A write beyond the limit on
// a file's size fails, as on a full disk, where it would have killed the command.
void HandleSignals();

// Has those three signals call `handler` instead. One that is ignored, as under nohup, stays so.
void OnInterruption(void (*handler)(int));

// A file or folder that is removed at the end of the scope, or else when an interruption ends the command.
// The first one starts a thread.
class TemporaryPath {
 public:
  explicit TemporaryPath(std::string path);
  TemporaryPath(const TemporaryPath&) = delete;
  TemporaryPath& operator=(const TemporaryPath&) = delete;
  ~TemporaryPath();

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

}  // namespace strida::cli
