#include "base/process.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iterator>

#ifdef __linux__
#include <sys/prctl.h>
#endif

#include "base/text.h"

namespace strida::cli {
namespace {

constexpr int kNotStarted = 127;  // As a shell has it.

std::string Explain(int status, const std::string& log) {
  std::ifstream file(log, std::ios::binary);
  std::string text(std::istreambuf_iterator<char>(file), {});
  text.erase(text.find_last_not_of(" \n") + 1);
  if (WIFSIGNALED(status))
    return Format("it ended with signal {}{}{}", WTERMSIG(status), text.empty() ? "" : "\n", text);
  if (!text.empty()) return text;
  return WEXITSTATUS(status) == kNotStarted ? "it cannot be started" : Format("its status is {}", WEXITSTATUS(status));
}

std::string MakeFolder() {
  std::error_code error;
  std::string name = std::filesystem::temp_directory_path(error) / "strida-XXXXXX";
  if (error || mkdtemp(name.data()) == nullptr) {
    Fail("cannot make a temporary folder: {}; set TMPDIR to one that can be written",
         error ? error.message() : std::strerror(errno));
  }
  return name;
}

}  // namespace

TemporaryFolder::TemporaryFolder() : TemporaryPath(MakeFolder()) {}

// Older Androids have no posix_spawn.
Ending RunProgram(std::vector<std::string> arguments, const std::string& log) {
  std::vector<char*> pointers(arguments.size() + 1);
  for (size_t i = 0; i < arguments.size(); ++i) pointers[i] = arguments[i].data();
  const pid_t child = fork();
  if (child == 0) {
#ifdef __linux__
    prctl(PR_SET_PDEATHSIG, SIGKILL);
#endif
    const int output = open(log.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (dup2(output, STDOUT_FILENO) >= 0 && dup2(output, STDERR_FILENO) >= 0) execvp(pointers[0], pointers.data());
    _exit(kNotStarted);
  }
  int status = 0;
  while (child < 0 || waitpid(child, &status, 0) < 0) {
    if (child < 0 || errno != EINTR) Fail("cannot run {}: {}", arguments[0], std::strerror(errno));
  }
  return {.succeeded = status == 0, .message = Explain(status, log)};
}

}  // namespace strida::cli
