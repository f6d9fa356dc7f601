#pragma once

#include <memory>
#include <string>

#include "core/buffer.h"

namespace strida {

enum class FileFormat { kStrida, kOnnx, kTflite, kGraphDef, kSavedModel };

// As reports have it.
std::string_view ToString(FileFormat format);

struct SourceFile {
  std::string path;  // For a SavedModel, that of its saved_model.pb.
  std::shared_ptr<Buffer> bytes;
  FileFormat format = FileFormat::kOnnx;  // It has no mark of its own, so it is also whatever is not recognised.
};

// Maps a model's file, and tells its format by its content. It fails if a signature is wanted of a format that has
// none. Errors name the path.
Result<SourceFile> OpenSource(const std::string& path, std::string_view signature);

}  // namespace strida
