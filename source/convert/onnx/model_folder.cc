#include "convert/onnx/model_folder.h"

#include <algorithm>
#include <filesystem>

#include "core/file.h"

namespace strida::onnx {

namespace fs = std::filesystem;

Result<std::string> ModelFolder::Locate(std::string_view location) const {
  const fs::path model(model_path_);
  const fs::path relative(location);
  if (relative.empty()) return InvalidModel("its external data has no location");
  if (relative.is_absolute() || std::find(relative.begin(), relative.end(), "..") != relative.end()) {
    return InvalidModel("its external data '{}' must be inside the model's folder, with no absolute path or '..'",
                        location);
  }
  std::error_code error;
  const fs::path folder = fs::canonical(model.has_parent_path() ? model.parent_path() : ".", error);
  const fs::path path = folder / relative;
  const fs::path real = error ? path : fs::canonical(path, error);
  if (error) {
    return IoError("cannot open its external data '{}': {}; keep that file beside the model", path.string(),
                   error.message());
  }
  const bool is_inside = std::mismatch(folder.begin(), folder.end(), real.begin(), real.end()).first == folder.end();
  if (!is_inside || fs::is_symlink(path, error)) {
    return InvalidModel("its external data '{}' is reached by a symbolic link; copy the model and its data to a folder",
                        location);
  }
  if (fs::is_regular_file(real, error) && fs::hard_link_count(real, error) != 1) {
    return InvalidModel("its external data '{}' has several hard links; copy the model and its data to a folder",
                        location);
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

}  // namespace strida::onnx
