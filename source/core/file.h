#pragma once

#include <memory>
#include <span>
#include <string>

#include "core/buffer.h"

namespace strida {

// Maps a regular file, read-only. Errors name the path.
Result<std::shared_ptr<Buffer>> MapFile(const std::string& path);

// The same for a range of an open file, at any offset. A size of -1 reaches the end. The descriptor is not kept.
Result<std::shared_ptr<Buffer>> MapRange(int descriptor, int64_t offset, int64_t size, const std::string& name);

// Writes a file under a temporary name, so that its path holds either what it held before or the whole new content.
// Without a successful Commit, nothing is left behind: on Linux, not even if the process is killed.
class AtomicFile {
 public:
  static Result<std::unique_ptr<AtomicFile>> Create(const std::string& path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  Status Write(std::span<const std::byte> bytes);
  Status Commit();

 private:
  AtomicFile() = default;

  std::string Folder() const { return target_.substr(0, target_.rfind('/') + 1); }
  std::string NewName() const;
  Status OpenNamed();
  // To a file that was opened without one, since only a rename can replace the target.
  Status GiveName();

  std::string path_;       // As the caller gave it, for messages.
  std::string target_;     // With links followed.
  std::string temporary_;  // Empty when there is nothing to remove.
  int descriptor_ = -1;
};

}  // namespace strida
