#include "base/signals.h"

#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <filesystem>
#include <mutex>
#include <set>
#include <string_view>
#include <thread>
#include <utility>

namespace strida::cli {
namespace {

// A handler may not remove a folder, so it asks a thread to, through this pipe.
std::atomic<int> cleaner_pipe = -1;

struct Temporaries {
  std::mutex mutex;
  std::set<std::string> paths;
};

Temporaries& AllTemporaries() {
  static auto* const all = new Temporaries;  // The cleaner outlives main.
  return *all;
}

void Remove(const std::string& path) {
  std::error_code ignored;
  std::filesystem::remove_all(path, ignored);
}

[[noreturn]] void EndInterrupted() {
  // A terminal may show a line of progress.
  const std::string_view message =
      isatty(STDERR_FILENO) != 0 ? "\r\x1b[Kstrida: it was interrupted\n" : "strida: it was interrupted\n";
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, message.data(), message.size());
  _exit(1);
}

void Interrupt(int /*number*/) {
  if (cleaner_pipe < 0 || write(cleaner_pipe, "", 1) != 1) EndInterrupted();
}

void StartCleaner() {
  int ends[2];
  if (pipe(ends) != 0) return;
  for (const int end : ends) fcntl(end, F_SETFD, FD_CLOEXEC);
  std::thread([requests = ends[0]] {
    char byte = 0;
    while (read(requests, &byte, 1) < 0 && errno == EINTR) {
    }
    Temporaries& all = AllTemporaries();
    const std::lock_guard lock(all.mutex);
    for (const std::string& path : all.paths) Remove(path);
    EndInterrupted();
  }).detach();
  cleaner_pipe = ends[1];
}

}  // namespace

void HandleSignals() {
  std::signal(SIGXFSZ, SIG_IGN);
  OnInterruption(Interrupt);
}

void OnInterruption(void (*handler)(int)) {
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    if (std::signal(number, handler) == SIG_IGN) std::signal(number, SIG_IGN);
  }
}

TemporaryPath::TemporaryPath(std::string path) : path_(std::move(path)) {
  Temporaries& all = AllTemporaries();
  const std::lock_guard lock(all.mutex);
  if (cleaner_pipe < 0) StartCleaner();
  all.paths.insert(path_);
}

TemporaryPath::~TemporaryPath() {
  Temporaries& all = AllTemporaries();
  const std::lock_guard lock(all.mutex);
  Remove(path_);
  all.paths.erase(path_);
}

}  // namespace strida::cli
