#include "convert/model_folder.h"

#include <algorithm>
#include <filesystem>

#include "core/file.h"

namespace strida {
namespace {

namespace fs = std::filesystem;

bool IsInside(const fs::path& path, const fs::path& folder) {
  return !folder.empty() && std::mismatch(folder.begin(), folder.end(), path.begin(), path.end()).first == folder.end();
}

bool HasOtherNames(const fs::path& path) {
  std::error_code error;
  return fs::is_regular_file(path, error) && fs::hard_link_count(path, error) != 1;
}

}  // namespace

Result<std::string> ModelFolder::Locate(std::string_view location) const {
  const fs::path model(model_path_);
  const fs::path relative(location);
  if (relative.empty()) return InvalidModel("its {} has no location", what_);
  if (relative.is_absolute() || std::find(relative.begin(), relative.end(), "..") != relative.end()) {
    return InvalidModel("its {} '{}' must be inside the model's folder, with no absolute path or '..'", what_,
                        location);
  }
  std::error_code error;
  const fs::path folder = fs::canonical(model.has_parent_path() ? model.parent_path() : ".", error);
  const fs::path path = folder / relative;
  const fs::path real = error ? path : fs::canonical(path, error);
  if (error) {
    return IoError("cannot open its {} '{}': {}; keep that file beside the model", what_, path.string(),
                   error.message());
  }
  // A download cache keeps its files in one folder, and links to each of them, the model's own included.
  if (!IsInside(real, folder) && !IsInside(real, fs::canonical(model, error).parent_path())) {
    return InvalidModel(
        "its {} '{}' is a symbolic link that leaves the model's folder; copy the model and its data to one", what_,
        location);
  }
  if (HasOtherNames(real) && !HasOtherNames(model)) {
    return InvalidModel("its {} '{}' has several hard links; copy the model and its data to a folder", what_, location);
  }
  return real.string();
}

Result<std::shared_ptr<Buffer>> ModelFolder::Map(std::string_view location) {
  if (const auto found = by_location_.find(location); found != by_location_.end()) return found->second;
  STRIDA_ASSIGN(const std::string path, Locate(location));
  std::shared_ptr<Buffer>& file = by_path_[path];
  if (!file) {
    STRIDA_ASSIGN(file, MapFile(path));
    allowance_.AddFile(file->size());
  }
  by_location_.emplace(location, file);
  return file;
}

}  // namespace strida
