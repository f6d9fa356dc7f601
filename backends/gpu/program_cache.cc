#include "gpu/program_cache.h"

#include <algorithm>
#include <cctype>
#include <string_view>

#include "core/file.h"
#include "core/file_marks.h"

namespace strida::gpu {
namespace {

// Weights that lie beside a model have nothing but their names to tell them by.
bool HasModelName(std::string path) {
  constexpr std::string_view kEndings[] = {".strida", ".onnx", ".onnx.data", ".onnx_data",
                                           ".tflite", ".lite", ".pb",        "variables.index"};
  std::transform(path.begin(), path.end(), path.begin(), [](unsigned char c) { return std::tolower(c); });
  return std::ranges::any_of(kEndings, [&](std::string_view ending) { return path.ends_with(ending); }) ||
         path.find("variables.data-", path.rfind('/') + 1) != std::string::npos;
}

bool HoldsModel(const Buffer& file) {
  const std::string_view text(reinterpret_cast<const char*>(file.host()), file.size());
  // ONNX, a SavedModel and a GraphDef have no identifier, but each starts with the key of its protobuf's field 1.
  return text.starts_with(std::string_view(kFileIdentifier.data(), kFileIdentifier.size())) ||
         (text.size() >= 8 && text.substr(4, 4) == "TFL3") || text.starts_with('\x08') || text.starts_with('\x0A');
}

// Whatever else the file holds is taken for a damaged cache, and will be replaced.
Result<CachedPrograms> ReadFile(const std::string& path) {
  const Result<std::shared_ptr<Buffer>> file = MapFile(path);
  if (HasModelName(path) || (file.ok() && HoldsModel(**file))) {
    return InvalidArgument("'{}' is a model's file, which the cache of programs would overwrite; give it another path",
                           path);
  }
  return file.ok() ? CachedPrograms::Parse({(*file)->host(), (*file)->size()}) : CachedPrograms();
}

Status WriteFile(const std::string& path, std::span<const std::byte> bytes) {
  STRIDA_ASSIGN(const std::unique_ptr<AtomicFile> file, AtomicFile::Create(path));
  STRIDA_TRY(file->Write(bytes));
  return file->Commit();
}

Status Unwritable(const Status& cause) {
  return IoError("{}; the cache of programs needs a file in a folder that exists and can be written", cause.message());
}

}  // namespace

Result<std::shared_ptr<ProgramCache>> ProgramCache::InFile(const std::string& path) {
  if (path.empty()) return InvalidArgument("the path of the cache of programs is empty; name a file");
  auto cache = std::make_shared<ProgramCache>();
  cache->path_ = path;
  STRIDA_ASSIGN(cache->programs_, ReadFile(path));
  if (const auto trial = AtomicFile::Create(path); !trial.ok()) return Unwritable(trial.status());
  return cache;
}

std::shared_ptr<ProgramCache> ProgramCache::InMemory(std::span<const std::byte> bytes) {
  auto cache = std::make_shared<ProgramCache>();
  cache->programs_ = CachedPrograms::Parse(bytes);
  return cache;
}

Result<SharedDevice::Found> ProgramCache::Find(const std::shared_ptr<SharedDevice>& device, const Shader& shader) {
  const std::lock_guard lock(mutex_);
  const ProgramKey key = ProgramKey::Of(device->device().info(), shader);
  const std::vector<std::byte>* binary = programs_.Find(key);
  STRIDA_ASSIGN(const SharedDevice::Found found,
                device->Find(shader, binary != nullptr ? *binary : std::span<const std::byte>()));
  if (binary == nullptr || found.compiled) missing_.insert_or_assign(key, Missing{device, found.pipeline});
  return found;
}

Status ProgramCache::FetchMissing() {
  for (auto it = missing_.begin(); it != missing_.end(); it = missing_.erase(it)) {
    STRIDA_ASSIGN(std::vector<std::byte> binary, it->second.pipeline->Binary());
    programs_.Put(it->first, std::move(binary));
    unsaved_.push_back(it->first);
  }
  return {};
}

Result<std::vector<std::byte>> ProgramCache::Serialize() {
  const std::lock_guard lock(mutex_);
  STRIDA_TRY(FetchMissing());
  return programs_.Serialize();
}

Status ProgramCache::Save() {
  const std::lock_guard lock(mutex_);
  if (path_.empty() || (missing_.empty() && unsaved_.empty())) return {};
  STRIDA_TRY(FetchMissing());

  // Other sessions may have added to the file since it was read. Those of this process take turns.
  static std::mutex file_mutex;
  const std::lock_guard file_lock(file_mutex);
  STRIDA_ASSIGN(CachedPrograms merged, ReadFile(path_));
  for (const ProgramKey key : unsaved_) {
    if (const std::vector<std::byte>* binary = programs_.Find(key)) merged.Put(key, *binary);
  }
  if (const Status written = WriteFile(path_, merged.Serialize()); !written.ok()) return Unwritable(written);
  unsaved_.clear();
  return {};
}

}  // namespace strida::gpu
