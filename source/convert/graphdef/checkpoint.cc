#include "convert/graphdef/checkpoint.h"

#include <array>
#include <filesystem>

#include "convert/graphdef/messages.h"
#include "convert/protobuf.h"
#include "convert/stored_tensor.h"
#include "core/file.h"
#include "graph/foreign_file.h"

namespace strida::tf {
namespace {

using protobuf::Field;
using protobuf::Malformed;
using Entries = std::map<std::string, std::string, std::less<>>;

// CRC-32C, rotated and offset as LevelDB stores it.
[[maybe_unused]] uint32_t Checksum(std::string_view bytes) {
  static constexpr auto kTable = [] {
    std::array<uint32_t, 256> table{};
    for (uint32_t byte = 0; byte < 256; ++byte) {
      table[byte] = byte;
      for (int bit = 0; bit < 8; ++bit) table[byte] = table[byte] >> 1 ^ (table[byte] & 1) * 0x82F63B78;
    }
    return table;
  }();
  uint32_t crc = UINT32_MAX;
  for (const char byte : bytes) crc = crc >> 8 ^ kTable[(crc ^ static_cast<uint8_t>(byte)) & 0xFF];
  return (~crc >> 15 | ~crc << 17) + 0xA282EAD8;
}

bool IsIntact([[maybe_unused]] std::string_view bytes, [[maybe_unused]] uint64_t checksum) {
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
  return true;  // No changed file would get further.
#else
  return Checksum(bytes) == checksum;
#endif
}

uint64_t TakeNumber(std::string_view& bytes) {
  const char* next = bytes.data();
  const uint64_t number = protozero::decode_varint(&next, bytes.data() + bytes.size());
  bytes.remove_prefix(next - bytes.data());
  return number;
}

std::string_view TakeBytes(std::string_view& bytes, uint64_t size) {
  if (size > bytes.size()) throw protozero::end_of_buffer_exception();
  const std::string_view taken = bytes.substr(0, size);
  bytes.remove_prefix(size);
  return taken;
}

uint32_t TakeWord(std::string_view& bytes) {
  uint32_t word = 0;
  std::memcpy(&word, TakeBytes(bytes, 4).data(), 4);
  return word;
}

// A handle is a block's offset and size. After the block come its kind of compression and a checksum. Its entries
// share the start of their keys, and are followed by a list of where searches may start, and that list's length.
template <typename Visit>
void ForEachEntry(std::string_view file, std::string_view handle, Allowance& allowance, Visit visit) {
  const auto spend = [&](uint64_t size_bytes) {
    if (!allowance.TakeDescription(size_bytes).ok())
      throw Malformed("its keys or blocks repeat far more than it holds");
  };
  TakeBytes(file, TakeNumber(handle));
  std::string_view block = TakeBytes(file, TakeNumber(handle));
  spend(block.size());
  const std::string_view compression = TakeBytes(file, 1);
  if (!IsIntact({block.data(), block.size() + 1}, TakeWord(file))) throw Malformed("a block has the wrong checksum");
  if (compression[0] != 0) throw Malformed("a block is compressed, which TensorFlow never does");
  std::string_view last = block.substr(block.size() - std::min<size_t>(block.size(), 4));
  const uint64_t trailer = 4 * (uint64_t{TakeWord(last)} + 1);
  if (trailer > block.size()) throw Malformed("a block is too short");
  block.remove_suffix(trailer);
  for (std::string key; !block.empty();) {
    const uint64_t shared = TakeNumber(block);
    const uint64_t fresh = TakeNumber(block);
    const uint64_t size = TakeNumber(block);
    key = key.substr(0, shared).append(TakeBytes(block, fresh));
    spend(key.size());
    visit(key, TakeBytes(block, size));
  }
}

// The footer starts with the handles of two blocks. The second lists those of the entries.
void ReadTable(std::string_view file, Allowance& allowance, Entries& entries) {
  constexpr size_t kFooterBytes = 48;
  if (file.size() < kFooterBytes || !file.ends_with(kCheckpointMagic))
    throw Malformed("it is cut short, or is no index");
  std::string_view footer = file.substr(file.size() - kFooterBytes);
  TakeNumber(footer);
  TakeNumber(footer);
  ForEachEntry(file, footer, allowance, [&](const std::string& /*last_key*/, std::string_view handle) {
    ForEachEntry(file, handle, allowance, [&](const std::string& key, std::string_view value) {
      if (!entries.emplace(key, value).second) throw Malformed("a key is there twice");
    });
  });
}

// Of a TrackableObject.
std::string_view KeyOfValue(std::string_view object) {
  std::string_view key;
  protobuf::ForEachField(object, [&](const Field& attribute) {
    if (attribute.number != 2) return;
    protobuf::ForEachField(attribute.Bytes(), [&](const Field& field) {
      if (field.number == 3 && field.Bytes().ends_with("/VARIABLE_VALUE")) key = protobuf::Name(field);
    });
  });
  return key;
}

Status Damaged(std::string_view key, std::string_view cause) {
  return InvalidModel("the variables are damaged at '{}': {}; copy or export the model again", key, cause);
}

Result<std::shared_ptr<Buffer>> MapVariables(const std::string& path) {
  Result<std::shared_ptr<Buffer>> file = MapFile(path);
  if (!file.ok()) return file.status().In("its variables are missing; copy the whole folder");
  if (!IsLfsPointer({(*file)->host(), (*file)->size()})) return file;
  return InvalidModel("'{}' is a Git LFS pointer; run `git lfs pull`", path);
}

}  // namespace

Result<Checkpoint> Checkpoint::Open(const std::string& model_path, Allowance& allowance,
                                    const std::function<void(const std::string&)>& note_source) {
  // Links are followed, as download caches need. A model cannot choose these names, and other files fail the checksums.
  const auto map_part = [&](const std::string& suffix) -> Result<std::shared_ptr<Buffer>> {
    const std::string path = std::filesystem::path(model_path).parent_path() / ("variables/variables." + suffix);
    if (note_source) note_source(path);
    STRIDA_ASSIGN(std::shared_ptr<Buffer> file, MapVariables(path));
    allowance.AddFile(file->size());
    return file;
  };
  STRIDA_ASSIGN(const std::shared_ptr<Buffer> index, map_part("index"));
  Checkpoint checkpoint;
  int64_t shards = 0;
  const Status status = protobuf::Parse([&] {
    ReadTable(AsText(*index), allowance, checkpoint.entries_);
    protobuf::ForEachField(checkpoint.entries_[""], [&](const Field& field) {
      if (field.number == 1) shards = field.Int();
      if (field.number == 2 && field.Int() != 0) throw Malformed("it is big-endian");
    });
  });
  if (!status.ok())
    return InvalidModel("its variables.index is damaged: {}; copy or export it again", status.message());
  for (int64_t shard = 0; shard < shards; ++shard) {
    STRIDA_ASSIGN(checkpoint.shards_.emplace_back(), map_part(Format("data-{:05d}-of-{:05d}", shard, shards)));
  }
  return checkpoint;
}

Result<Checkpoint::Entry> Checkpoint::Find(std::string_view key) const {
  const auto found = entries_.find(key);
  if (found == entries_.end()) return Damaged(key, "the index lacks it");
  Entry entry{.tensor = {.type = TypeFromNumber(0), .shape = std::vector<int64_t>(), .is_constant = true}};
  uint64_t shard = 0;
  uint64_t offset = 0;
  uint64_t size = 0;
  const Status status = protobuf::Parse([&] {
    protobuf::ForEachField(found->second, [&](const Field& field) {
      if (field.number == 1) entry.tensor.type = TypeFromNumber(field.Int());
      if (field.number == 2) entry.tensor.shape = ParseShape(field.Bytes());
      if (field.number == 3) shard = field.bits;
      if (field.number == 4) offset = field.bits;
      if (field.number == 5) size = field.bits;
      if (field.number == 6) entry.checksum = field.bits;
      if (field.number == 7) entry.tensor.type = {.other = "a partitioned variable"};
    });
  });
  if (!status.ok()) return Damaged(key, status.message());
  if (shard >= shards_.size() || offset > shards_[shard]->size() || size > shards_[shard]->size() - offset) {
    return Damaged(key, "its file is cut short (truncated)");
  }
  entry.bytes = SliceHost(shards_[shard], offset, size);
  return entry;
}

Result<SourceTensor> Checkpoint::Load(std::string_view key, Allowance& allowance) const {
  STRIDA_ASSIGN(Entry entry, Find(key));
  if (!entry.tensor.type.other.empty()) return entry.tensor;
  if (!IsIntact(AsText(*entry.bytes), entry.checksum)) return Damaged(key, "it has the wrong checksum");
  const Result<Dims> shape = ToDims(entry.tensor.shape);
  const Result<Tensor> constant =
      shape.ok() ? StoredTensor(entry.tensor.type.dtype, *shape, entry.bytes, allowance) : shape.status();
  if (!constant.ok()) return Damaged(key, constant.status().message());
  entry.tensor.constant = *constant;
  return entry.tensor;
}

// A string is its length, a checksum of that, and its bytes. The entry's own checksum takes the length as four bytes.
Result<std::vector<std::string>> Checkpoint::ObjectKeys() const {
  constexpr std::string_view kKey = "_CHECKPOINTABLE_OBJECT_GRAPH";
  STRIDA_ASSIGN(const Entry entry, Find(kKey));
  std::vector<std::string> keys;
  const Status status = protobuf::Parse([&] {
    std::string_view bytes = AsText(*entry.bytes);
    const auto length = static_cast<uint32_t>(TakeNumber(bytes));
    if (!IsIntact(std::string(reinterpret_cast<const char*>(&length), 4).append(bytes), entry.checksum))
      throw Malformed("it has the wrong checksum");
    TakeWord(bytes);
    protobuf::ForEachField(bytes, [&](const Field& field) {
      if (field.number == 1) keys.emplace_back(KeyOfValue(field.Bytes()));
    });
  });
  if (!status.ok()) return Damaged(kKey, status.message());
  return keys;
}

}  // namespace strida::tf
