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

std::string LinkTo(int descriptor) { return Format("/proc/self/fd/{}", descriptor); }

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
  const auto release = [](const int* opened) { close(*opened); };
  const std::unique_ptr<const int, decltype(release)> closer(&descriptor);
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
  // A file without a name vanishes if the process is killed. It can get one only through /proc.
  file->descriptor_ = open((file->Folder() + ".").c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
  if (file->descriptor_ >= 0 && !file->CanBeNamed()) close(std::exchange(file->descriptor_, -1));
#endif
  if (file->descriptor_ < 0) STRIDA_TRY(file->TakeTemporaryName());
  // Some file systems have no permissions to keep, so a failure here is no error.
  if (replaces) fchmod(file->descriptor_, old.st_mode & 0777);
  return file;
}

// Android forbids apps to make links.
bool AtomicFile::CanBeNamed() const {
#ifdef __ANDROID__
  return false;
#else
  return access(LinkTo(descriptor_).c_str(), F_OK) == 0;
#endif
}

Status AtomicFile::TakeTemporaryName() {
  static std::atomic<int> serial;
  const bool is_open = descriptor_ >= 0;
  while (true) {
    std::string name = Format("{}.strida-{}-{}.tmp", Folder(), getpid(), serial++);
    if (!is_open) descriptor_ = open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (is_open ? linkat(AT_FDCWD, LinkTo(descriptor_).c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) == 0
                : descriptor_ >= 0) {
      temporary_ = std::move(name);
      return {};
    }
    if (errno != EEXIST) return SystemError("write", path_);
  }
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
  if (temporary_.empty()) STRIDA_TRY(TakeTemporaryName());
  if (close(std::exchange(descriptor_, -1)) != 0 || std::rename(temporary_.c_str(), target_.c_str()) != 0) {
    return SystemError("write", path_);
  }
  temporary_.clear();
  return {};
}

}  // namespace strida
