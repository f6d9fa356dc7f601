#include "core/file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <system_error>

#include "core/on_exit.h"

namespace strida {
namespace {

Status SystemError(std::string_view action, const std::string& path) {
  return IoError("cannot {} '{}': {}", action, path, std::generic_category().message(errno));
}

Status RequireRegular(const struct stat& info, std::string_view action, const std::string& path) {
  if (S_ISREG(info.st_mode)) return {};
  return IoError("cannot {} '{}': it is {}", action, path,
                 S_ISDIR(info.st_mode) ? "a directory, not a file" : "not a regular file");
}

class MappedBuffer final : public Buffer {
 public:
  MappedBuffer(int descriptor, int64_t offset, size_t size) {
    void* memory = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, offset);
    if (memory == MAP_FAILED) return;
    host_ = static_cast<std::byte*>(memory);
    size_ = size;
  }
  ~MappedBuffer() override {
    if (host_ != nullptr) munmap(host_, size_);
  }

  void Evict(size_t offset, size_t size) const override {
    const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
    const size_t begin = AlignUp(offset, page);
    const size_t end = std::min(offset + size, size_) / page * page;
    if (begin < end) madvise(host_ + begin, end - begin, MADV_DONTNEED);
  }
};

std::string FollowLinks(const std::string& path) {
  const std::unique_ptr<char, decltype(&std::free)> real(realpath(path.c_str(), nullptr), std::free);
  return real ? real.get() : path;
}

}  // namespace

Result<std::shared_ptr<Buffer>> MapRange(int descriptor, int64_t offset, int64_t size, const std::string& name) {
  struct stat info {};
  if (fstat(descriptor, &info) != 0) return SystemError("open", name);
  STRIDA_TRY(RequireRegular(info, "open", name));
  const int64_t file_bytes = info.st_size;
  if (offset < 0 || offset > file_bytes || size < -1 || size > file_bytes - offset) {
    return InvalidArgument("'{}' has {} bytes, so it has no range of {} from {} on", name, file_bytes, size, offset);
  }
  if (size == -1) size = file_bytes - offset;
  if (size == 0) return AllocateHost(0);  // An empty range cannot be mapped.
  const int64_t skipped = offset % sysconf(_SC_PAGESIZE);
  if (size > PTRDIFF_MAX - skipped) return OutOfMemory("'{}' is larger than the address space", name);
  auto mapped = std::make_shared<MappedBuffer>(descriptor, offset - skipped, skipped + size);
  if (mapped->host() == nullptr) return SystemError("map", name);
  return SliceHost(std::move(mapped), skipped, size);
}

Result<std::shared_ptr<Buffer>> MapFile(const std::string& path) {
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) return SystemError("open", path);
  const OnExit closer([descriptor] { close(descriptor); });
  return MapRange(descriptor, 0, -1, path);
}

Result<std::unique_ptr<AtomicFile>> AtomicFile::Create(const std::string& path) {
  struct stat old {};
  const bool replaces = stat(path.c_str(), &old) == 0;
  if (replaces) STRIDA_TRY(RequireRegular(old, "write", path));

  std::unique_ptr<AtomicFile> file(new AtomicFile);
  file->path_ = path;
  file->target_ = FollowLinks(path);
#ifdef O_TMPFILE
  // A file without a name vanishes if the process is killed.
  file->descriptor_ = open((file->Folder() + ".").c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0666);
#endif
  if (file->descriptor_ < 0) STRIDA_TRY(file->OpenNamed());
  // Some file systems have no permissions to keep, so a failure here is no error.
  if (replaces) fchmod(file->descriptor_, old.st_mode & 0777);
  return file;
}

std::string AtomicFile::NewName() const {
  static std::atomic<int> serial;
  return Format("{}.strida-{}-{}.tmp", Folder(), getpid(), serial++);
}

Status AtomicFile::OpenNamed() {
  while (true) {
    std::string name = NewName();
    descriptor_ = open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor_ >= 0) {
      temporary_ = std::move(name);
      return {};
    }
    if (errno != EEXIST) return SystemError("write", path_);
  }
}

Status AtomicFile::GiveName() {
  std::string name = NewName();
  if (linkat(AT_FDCWD, Format("/proc/self/fd/{}", descriptor_).c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) ==
      0) {
    temporary_ = std::move(name);
    return {};
  }
  // Sandboxes, Android's among them, may forbid links or hide /proc.
  struct stat info {};
  if (fstat(descriptor_, &info) != 0) return SystemError("write", path_);
  STRIDA_ASSIGN(const std::shared_ptr<Buffer> content, MapRange(descriptor_, 0, -1, path_));
  close(std::exchange(descriptor_, -1));
  STRIDA_TRY(OpenNamed());
  fchmod(descriptor_, info.st_mode & 0777);
  STRIDA_TRY(Write({content->host(), content->size()}));
  return fsync(descriptor_) == 0 ? Status() : SystemError("write", path_);
}

AtomicFile::~AtomicFile() {
  if (descriptor_ >= 0) close(descriptor_);
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

Status AtomicFile::Write(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return SystemError("write", path_);
    if (written > 0) bytes = bytes.subspan(written);
  }
  return {};
}

Status AtomicFile::Commit() {
  if (fsync(descriptor_) != 0) return SystemError("write", path_);
  if (temporary_.empty()) STRIDA_TRY(GiveName());
  if (close(std::exchange(descriptor_, -1)) != 0 || std::rename(temporary_.c_str(), target_.c_str()) != 0) {
    return SystemError("write", path_);
  }
  temporary_.clear();
  return {};
}

}  // namespace strida
