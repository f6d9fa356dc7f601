#include "data/output_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <memory>
#include <optional>
#include <random>

#include "base/signals.h"
#include "base/text.h"
#include "data/file.h"

namespace strida::cli {
namespace {

namespace fs = std::filesystem;

// Where the system allows, it has no name until it is complete, so that even SIGKILL leaves nothing behind.
class TemporaryFile {
 public:
  explicit TemporaryFile(const fs::path& folder)
      : name_(folder / Format(".strida-{:08x}.tmp", std::random_device()())) {
#ifdef O_TMPFILE
    if (access("/proc/self/fd", X_OK) == 0) descriptor_ = open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
    if (descriptor_ >= 0) return;
#endif
    descriptor_ = open(name_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor_ < 0) Fail("cannot write there: {}", std::strerror(errno));
    named_.emplace(name_);
  }
  TemporaryFile(const TemporaryFile&) = delete;
  ~TemporaryFile() { close(descriptor_); }

  std::string path() const { return named_ ? name_ : Format("/proc/self/fd/{}", descriptor_); }

  void MoveTo(const fs::path& target) {
    // Some file systems have no permissions to keep, so a failure here is no error.
    if (struct stat old{}; stat(target.c_str(), &old) == 0) fchmod(descriptor_, old.st_mode & 0777);
    CheckWrite(fsync(descriptor_) == 0);
    if (!named_) {  // Only a rename can replace a file.
      const bool linked = linkat(AT_FDCWD, path().c_str(), AT_FDCWD, name_.c_str(), AT_SYMLINK_FOLLOW) == 0;
      CheckWrite(linked || errno != EEXIST);
      named_.emplace(name_);
      // A sandbox may forbid links.
      if (std::error_code error; !linked && !fs::copy_file(fs::path(path()), name_, error))
        Fail("cannot write: {}", error.message());
    }
    CheckWrite(std::rename(name_.c_str(), target.c_str()) == 0);
  }

 private:
  std::string name_;
  int descriptor_ = -1;
  std::optional<TemporaryPath> named_;
};

}  // namespace

void WriteAtomically(const std::string& path, const std::function<void(const std::string& temporary)>& write) {
  // Renaming would replace a link, a device or a pipe, where the user means to write through it.
  std::error_code error;
  const fs::path target = fs::weakly_canonical(fs::absolute(path), error);
  if (error) Fail("cannot write there: {}", error.message());
  if (fs::exists(target) && !fs::is_regular_file(target)) Fail("it exists, and is not a regular file");
  TemporaryFile temporary(target.parent_path());
  write(temporary.path());
  temporary.MoveTo(target);
}

void WriteFile(const std::string& path, std::initializer_list<std::string_view> parts) {
  WriteAtomically(path, [&](const std::string& temporary) {
    std::unique_ptr<std::FILE, CloseFile> file(std::fopen(temporary.c_str(), "wb"));
    CheckWrite(file != nullptr);
    for (const std::string_view part : parts) {
      CheckWrite(part.empty() || std::fwrite(part.data(), part.size(), 1, file.get()) == 1);
    }
    CheckWrite(std::fclose(file.release()) == 0);
  });
}

void CheckWrite(bool ok) {
  if (!ok) Fail("cannot write it: {}", std::strerror(errno));
}

void RefuseToOverwrite(const std::string& source, const std::string& target, std::string_view flag) {
  std::error_code missing;
  if (fs::equivalent(source, target, missing)) {
    Fail("{} {} would overwrite a file that is being read", flag, target);
  }
}

}  // namespace strida::cli
