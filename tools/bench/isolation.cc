#include "bench/isolation.h"

#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>

#ifdef __linux__
#include <sys/prctl.h>
#endif

#include "base/signals.h"
#include "base/terminal.h"
#include "bench/measure.h"

namespace strida::cli {
namespace {

// The last byte of a reply. One that lacks it was cut short.
enum Outcome : char { kDone = 1, kFailed, kMisused };

volatile std::sig_atomic_t interrupted = 0;

[[noreturn]] void Serve(const std::function<std::string()>& work, int pipe) {
#ifdef __linux__
  prctl(PR_SET_PDEATHSIG, SIGKILL);
#endif
  OnInterruption(SIG_IGN);             // The parent decides.
  dup2(STDERR_FILENO, STDOUT_FILENO);  // What a driver prints must not land among the results.
  std::string reply;
  try {
    reply = work() + char{kDone};
  } catch (const UsageError& error) {
    reply = std::string(error.what()) + char{kMisused};
  } catch (const std::bad_alloc&) {
    reply = std::string(kOutOfMemory) + char{kFailed};
  } catch (const std::exception& error) {
    reply = std::string(error.what()) + char{kFailed};
  }
  std::FILE* const stream = fdopen(pipe, "w");
  const bool sent = stream != nullptr && std::fwrite(reply.data(), 1, reply.size(), stream) == reply.size() &&
                    std::fclose(stream) == 0;
  std::fflush(nullptr);
  _exit(sent ? 0 : 1);  // Some drivers crash or hang in their exit handlers.
}

// Until the child ends, which its own children may keep the pipe from showing. Returns false if it gives up first.
bool Collect(pid_t child, int pipe, double deadline_seconds, std::string& reply, int& status) {
  constexpr int kWakeMilliseconds = 250;
  const Stopwatch watch;
  bool ended = false;
  while (ended || (!WasInterrupted() && (deadline_seconds == 0 || watch.seconds() < deadline_seconds))) {
    pollfd waiting = {.fd = pipe, .events = POLLIN};
    char bytes[4096];
    const ssize_t count = poll(&waiting, 1, ended ? 0 : kWakeMilliseconds) > 0 ? read(pipe, bytes, sizeof(bytes)) : -1;
    if (count > 0) {
      reply.append(bytes, count);
    } else if (ended) {
      return true;
    } else {
      if (count == 0) usleep(1000);  // It has closed the pipe, and is about to end.
      ended = waitpid(child, &status, WNOHANG) != 0;
    }
  }
  return false;
}

}  // namespace

void CatchInterruptions() {
  OnInterruption([](int) { interrupted = 1; });
}

bool WasInterrupted() { return interrupted != 0; }

bool Rest(double seconds) {
  for (const Stopwatch watch; watch.seconds() < seconds && !WasInterrupted();) usleep(10'000);
  return !WasInterrupted();
}

std::string RunIsolated(const std::function<std::string()>& work, double deadline_seconds) {
  FlushOutput();
  int ends[2];
  if (pipe(ends) != 0) Fail("cannot make a pipe: {}", std::strerror(errno));
  const pid_t child = fork();
  if (child == 0) {
    close(ends[0]);
    Serve(work, ends[1]);
  }
  const int fork_error = errno;
  close(ends[1]);
  std::string reply;
  int status = 0;
  const bool ended = child > 0 && Collect(child, ends[0], deadline_seconds, reply, status);
  close(ends[0]);
  if (child < 0) Fail("cannot start a process: {}", std::strerror(fork_error));
  if (!ended) {
    kill(child, SIGKILL);
    waitpid(child, nullptr, 0);
    Fail("it was stopped at the deadline of {:g} s", deadline_seconds);
  }
  if (WIFSIGNALED(status)) {
    Fail("it crashed with signal {} ({}){}", WTERMSIG(status), strsignal(WTERMSIG(status)),
         WTERMSIG(status) == SIGKILL ? ", as happens when the system runs out of memory" : "");
  }
  const char outcome = reply.empty() ? '\0' : reply.back();
  if (outcome != '\0') reply.pop_back();
  if (outcome == kMisused) throw UsageError(reply);
  if (outcome == kFailed) throw std::runtime_error(reply);
  if (outcome != kDone || status != 0) Fail("it ended early, or with the status {}", WEXITSTATUS(status));
  return reply;
}

}  // namespace strida::cli
