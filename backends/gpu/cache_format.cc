#include "gpu/cache_format.h"

#include <algorithm>
#include <cstring>

#include "core/file_marks.h"

namespace strida::gpu {
namespace {

// The last byte is the version. No release needs to read another's: it compiles again.
constexpr std::array<char, 8> kIdentifier = {'\x89', 'S', 'T', 'R', 'G', 'P', 'U', 1};

struct EntryHeader {
  uint64_t checksum = 0;  // Of the rest of the entry.
  ProgramKey key;
  uint64_t binary_bytes = 0;
};
static_assert(sizeof(EntryHeader) == 32);

uint64_t EntryChecksum(std::span<const std::byte> entry) {
  return Checksum(entry.subspan(sizeof(EntryHeader::checksum)));
}

uint64_t Hash(std::string_view text) { return Checksum(std::as_bytes(std::span(text))); }

}  // namespace

ProgramKey ProgramKey::Of(const DeviceInfo& device, const Shader& shader) {
  std::string text = Format("{} {}", shader.name, shader.lanes);
  for (const Call& call : shader.program) text += Format(" {}/{}({})", call.function, call.arity, Join(call.operands));
  return {Hash(device.identity), Hash(text)};
}

CachedPrograms CachedPrograms::Parse(std::span<const std::byte> bytes) {
  CachedPrograms programs;
  if (bytes.size() < kIdentifier.size() || std::memcmp(bytes.data(), kIdentifier.data(), kIdentifier.size()) != 0) {
    return programs;
  }
  bytes = bytes.subspan(kIdentifier.size());
  for (EntryHeader header; bytes.size() >= sizeof(header);) {
    std::memcpy(&header, bytes.data(), sizeof(header));
    if (header.binary_bytes > bytes.size() - sizeof(header)) break;
    const std::span<const std::byte> entry = bytes.first(sizeof(header) + header.binary_bytes);
    if (EntryChecksum(entry) == header.checksum) {
      programs.entries_.push_back({header.key, {entry.begin() + sizeof(header), entry.end()}});
    }
    bytes = bytes.subspan(entry.size());
  }
  return programs;
}

std::vector<std::byte> CachedPrograms::Serialize() const {
  std::vector<std::byte> bytes(kIdentifier.size());
  std::memcpy(bytes.data(), kIdentifier.data(), kIdentifier.size());
  for (const Entry& entry : entries_) {
    const size_t start = bytes.size();
    EntryHeader header{.key = entry.key, .binary_bytes = entry.binary.size()};
    bytes.resize(start + sizeof(header));
    bytes.insert(bytes.end(), entry.binary.begin(), entry.binary.end());
    std::memcpy(&bytes[start], &header, sizeof(header));
    header.checksum = EntryChecksum(std::span(bytes).subspan(start));
    std::memcpy(&bytes[start], &header, sizeof(header));
  }
  return bytes;
}

const std::vector<std::byte>* CachedPrograms::Find(ProgramKey key) const {
  const auto it = std::find_if(entries_.begin(), entries_.end(), [&](const Entry& entry) { return entry.key == key; });
  return it == entries_.end() ? nullptr : &it->binary;
}

void CachedPrograms::Put(ProgramKey key, std::vector<std::byte> binary) {
  std::erase_if(entries_, [&](const Entry& entry) { return entry.key == key; });
  entries_.push_back({key, std::move(binary)});

  std::vector<uint64_t> recent;
  const auto is_recent = [&](const Entry& entry) { return std::count(recent.begin(), recent.end(), entry.key.device); };
  for (auto it = entries_.rbegin(); it != entries_.rend() && recent.size() < kMaxDevices; ++it) {
    if (!is_recent(*it)) recent.push_back(it->key.device);
  }
  std::erase_if(entries_, [&](const Entry& entry) { return !is_recent(entry); });
}

}  // namespace strida::gpu
