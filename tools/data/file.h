// Reads files. Errors here and in the readers do not name the file: callers do, with About.
#pragma once

#include <cstdint>
#include <cstdio>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace strida::cli {

// A stream whose length is known, so that a reader can check a header before it trusts it with memory.
class ByteSource {
 public:
  explicit ByteSource(uint64_t size) : size_(size) {}
  ByteSource(const ByteSource&) = delete;
  virtual ~ByteSource() = default;

  uint64_t size() const { return size_; }
  uint64_t remaining() const { return size_ - position_; }
  void Require(uint64_t size) const;
  void Read(std::span<std::byte> bytes);
  std::string ReadString(uint64_t size);

 protected:
  void set_position(uint64_t position) { position_ = position; }

 private:
  virtual void Fill(std::span<std::byte> bytes) = 0;

  uint64_t size_;
  uint64_t position_ = 0;
};

class SeekableSource : public ByteSource {
 public:
  using ByteSource::ByteSource;

  void Seek(uint64_t position);

 private:
  virtual void MoveTo(uint64_t /*position*/) {}
};

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};

class InputFile final : public SeekableSource {
 public:
  explicit InputFile(const std::string& path);

 private:
  void Fill(std::span<std::byte> bytes) override;
  void MoveTo(uint64_t position) override;

  std::unique_ptr<std::FILE, CloseFile> file_;
};

// Bytes that the caller keeps.
class MemorySource final : public SeekableSource {
 public:
  explicit MemorySource(std::string_view bytes) : SeekableSource(bytes.size()), bytes_(bytes) {}

 private:
  void Fill(std::span<std::byte> bytes) override;

  std::string_view bytes_;
};

// Fails on the text that Git LFS leaves in place of a file.
void RefusePointer(std::string_view bytes);

std::string ReadFile(const std::string& path);

}  // namespace strida::cli
