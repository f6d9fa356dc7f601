#include "data/zip_reader.h"

#include <zlib.h>

#include <algorithm>
#include <cstring>
#include <new>
#include <vector>

#include "base/memory.h"
#include "base/text.h"

// The records and the offsets of their fields are those of PKWARE's APPNOTE.TXT, section 4.3.
namespace strida::cli {
namespace {

constexpr size_t kChunkBytes = 1 << 16;

void Check(bool ok) {
  if (!ok) Fail("the archive is damaged or cut short");
}

template <typename T>
T Field(std::string_view record, size_t offset) {
  Check(offset + sizeof(T) <= record.size());
  T value = 0;
  std::memcpy(&value, &record[offset], sizeof(T));
  return value;
}

std::string ReadRecord(SeekableSource& file, std::string_view signature, size_t size) {
  std::string record = file.ReadString(size);
  Check(record.starts_with(signature));
  return record;
}

struct Entry {
  std::string name;
  bool is_deflated = false;
  uint32_t checksum = 0;
  uint64_t size = 0;
  uint64_t stored_size = 0;
  uint64_t header_offset = 0;
};

// Moves to the central directory, and returns its number of entries.
uint64_t FindDirectory(SeekableSource& file) {
  constexpr size_t kEndBytes = 22;
  constexpr size_t kLocatorBytes = 20;
  constexpr size_t kLongestComment = 0xFFFF;
  file.Seek(file.size() - std::min<uint64_t>(file.size(), kLocatorBytes + kEndBytes + kLongestComment));
  const std::string tail = file.ReadString(file.remaining());
  const size_t end = tail.rfind("PK\5\6", tail.size() - kEndBytes);
  Check(end != std::string::npos);
  if (end < kLocatorBytes || tail.compare(end - kLocatorBytes, 4, "PK\6\7") != 0) {
    file.Seek(Field<uint32_t>(tail, end + 16));
    return Field<uint16_t>(tail, end + 10);
  }
  file.Seek(Field<uint64_t>(tail, end - kLocatorBytes + 8));
  const std::string end64 = ReadRecord(file, "PK\6\6", 56);
  file.Seek(Field<uint64_t>(end64, 48));
  return Field<uint64_t>(end64, 32);
}

// A 32-bit field of all ones has its value in the extra block with the tag 1.
void WidenToZip64(Entry& entry, std::string_view extra) {
  size_t block = 0;
  while (block + 4 <= extra.size() && Field<uint16_t>(extra, block) != 1)
    block += 4 + Field<uint16_t>(extra, block + 2);
  size_t next = block + 4;
  for (uint64_t* field : {&entry.size, &entry.stored_size, &entry.header_offset}) {
    if (*field != UINT32_MAX) continue;
    *field = Field<uint64_t>(extra, next);
    next += sizeof(uint64_t);
  }
}

Entry ReadDirectoryEntry(SeekableSource& file) {
  const std::string record = ReadRecord(file, "PK\1\2", 46);
  const bool is_encrypted = (Field<uint16_t>(record, 8) & 1) != 0;
  const auto method = Field<uint16_t>(record, 10);
  if (is_encrypted || (method != 0 && method != Z_DEFLATED)) {
    Fail("it is encrypted, or compressed in a way that NumPy does not use; write it with numpy.savez");
  }
  Entry entry{.name = file.ReadString(Field<uint16_t>(record, 28)),
              .is_deflated = method == Z_DEFLATED,
              .checksum = Field<uint32_t>(record, 16),
              .size = Field<uint32_t>(record, 24),
              .stored_size = Field<uint32_t>(record, 20),
              .header_offset = Field<uint32_t>(record, 42)};
  WidenToZip64(entry, file.ReadString(Field<uint16_t>(record, 30)));
  file.ReadString(Field<uint16_t>(record, 32));  // A comment.
  // Readers trust the size with memory, so it must be one that the file could hold.
  constexpr uint64_t kBestDeflateRatio = 1032;
  Check(entry.stored_size <= file.size());
  Check(entry.size <= entry.stored_size * (entry.is_deflated ? kBestDeflateRatio : 1));
  return entry;
}

class Content final : public ByteSource {
 public:
  Content(SeekableSource& file, const Entry& entry) : ByteSource(entry.size), file_(file), entry_(entry) {
    file.Seek(entry.header_offset);
    const std::string header = ReadRecord(file, "PK\3\4", 30);
    file.ReadString(Field<uint16_t>(header, 26) + Field<uint16_t>(header, 28));  // The name and extra blocks, again.
    if (inflateInit2(&stream_, -MAX_WBITS) != Z_OK) throw std::bad_alloc();
  }
  ~Content() override { inflateEnd(&stream_); }

 private:
  void Fill(std::span<std::byte> bytes) override {
    if (entry_.is_deflated) {
      Inflate(bytes);
    } else {
      file_.Read(bytes);
    }
    checksum_ = crc32_z(checksum_, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
    if (bytes.size() == remaining() && checksum_ != entry_.checksum) Fail("it is damaged: its checksum is wrong");
  }

  void Inflate(std::span<std::byte> bytes) {
    while (!bytes.empty()) {
      if (stream_.avail_in == 0) {
        input_ = file_.ReadString(std::min<uint64_t>(file_.remaining(), kChunkBytes));
        stream_.next_in = reinterpret_cast<Bytef*>(input_.data());
        stream_.avail_in = input_.size();
      }
      const size_t room = std::min(bytes.size(), kChunkBytes);
      stream_.next_out = reinterpret_cast<Bytef*>(bytes.data());
      stream_.avail_out = room;
      const int status = inflate(&stream_, Z_NO_FLUSH);
      bytes = bytes.subspan(room - stream_.avail_out);
      Check(status == Z_OK || (status == Z_STREAM_END && bytes.empty()));
    }
  }

  SeekableSource& file_;
  const Entry& entry_;
  z_stream stream_{};
  std::string input_;
  uLong checksum_ = 0;
};

}  // namespace

void ForEachZipEntry(SeekableSource& file,
                     const std::function<void(const std::string& name, ByteSource& content)>& visit) {
  std::vector<Entry> entries;
  uint64_t stored_bytes = 0;
  uint64_t unpacked_bytes = 0;
  for (uint64_t count = FindDirectory(file); count > 0; --count) {
    const Entry& entry = entries.emplace_back(ReadDirectoryEntry(file));
    stored_bytes += entry.stored_size;
    unpacked_bytes += entry.size;
    Check(stored_bytes <= file.size());  // Entries that share their data could multiply it without limit.
  }
  RequireMemory(unpacked_bytes);
  for (const Entry& entry : entries) {
    Content content(file, entry);
    visit(entry.name, content);
  }
}

}  // namespace strida::cli
