#include "data/file.h"

#include <cerrno>
#include <cstring>
#include <filesystem>

#include "base/memory.h"
#include "base/text.h"

namespace strida::cli {
namespace {

namespace fs = std::filesystem;

uint64_t FileSize(const std::string& path) {
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (error) Fail("{}", error.message());
  if (!fs::is_regular_file(status)) Fail("it is {}", fs::is_directory(status) ? "a folder" : "not a regular file");
  return fs::file_size(path);
}

}  // namespace

void ByteSource::Require(uint64_t size) const {
  if (size > remaining()) Fail("it is cut short: {} more bytes are needed, but {} remain", size, remaining());
}

void ByteSource::Read(std::span<std::byte> bytes) {
  Require(bytes.size());
  if (!bytes.empty()) Fill(bytes);
  position_ += bytes.size();
}

std::string ByteSource::ReadString(uint64_t size) {
  Require(size);
  RequireMemory(size);
  std::string text(size, '\0');
  Read(std::as_writable_bytes(std::span(text)));
  return text;
}

void SeekableSource::Seek(uint64_t position) {
  if (position > size()) Fail("it is damaged or cut short: it refers to byte {} of {}", position, size());
  MoveTo(position);
  set_position(position);
}

InputFile::InputFile(const std::string& path) : SeekableSource(FileSize(path)), file_(std::fopen(path.c_str(), "rb")) {
  if (!file_) Fail("{}", std::strerror(errno));
}

void InputFile::MoveTo(uint64_t position) {
  if (fseeko(file_.get(), static_cast<off_t>(position), SEEK_SET) != 0) Fail("{}", std::strerror(errno));
}

void InputFile::Fill(std::span<std::byte> bytes) {
  if (std::fread(bytes.data(), bytes.size(), 1, file_.get()) != 1) Fail("cannot read it to its end");
}

void MemorySource::Fill(std::span<std::byte> bytes) {
  std::memcpy(bytes.data(), bytes_.data() + (size() - remaining()), bytes.size());
}

void RefusePointer(std::string_view bytes) {
  if (bytes.starts_with("version https://git-lfs"))
    Fail("it is a Git LFS pointer; fetch its content with `git lfs pull`");
}

std::string ReadFile(const std::string& path) {
  InputFile file(path);
  std::string bytes = file.ReadString(file.remaining());
  RefusePointer(bytes);
  return bytes;
}

}  // namespace strida::cli
