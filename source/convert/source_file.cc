#include "convert/source_file.h"

#include <algorithm>
#include <cctype>
#include <filesystem>

#include "convert/text.h"
#include "core/file.h"
#include "graph/file_header.h"
#include "graph/foreign_file.h"

namespace strida {
namespace {

namespace fs = std::filesystem;

// Skips a protobuf field's key and length.
bool EnterField(std::string_view& bytes, char key) {
  if (!bytes.starts_with(key)) return false;
  const auto last = std::find_if(bytes.begin() + 1, bytes.end(), [](char byte) { return (byte & 0x80) == 0; });
  bytes.remove_prefix(last == bytes.end() ? bytes.size() : last + 1 - bytes.begin());
  return true;
}

// A GraphDef starts with a node: a name, and then an operator. The graph of a checkpoint starts with a version, and
// then a list of operators. The result is the first byte of either, or 0.
char StartOfSecondField(std::string_view bytes) {
  if (!EnterField(bytes, '\x0A')) return 0;
  if (bytes.starts_with('\x0A') && bytes.size() > 2) {
    const size_t low = static_cast<uint8_t>(bytes[1]);
    const size_t size = low < 0x80 ? 2 + low : 3 + (low & 0x7F) + (size_t{static_cast<uint8_t>(bytes[2])} << 7);
    bytes.remove_prefix(std::min(size, bytes.size()));
  }
  return EnterField(bytes, '\x12') && !bytes.empty() ? bytes[0] : '\0';
}

Result<std::string> FindSavedModel(const fs::path& folder) {
  std::error_code ignored;
  if (fs::exists(folder / "saved_model.pb", ignored)) return (folder / "saved_model.pb").string();
  std::string_view advice = "give a model's file, or the folder of a SavedModel";
  if (fs::exists(folder / "1" / "saved_model.pb", ignored)) advice = "give the folder of one version, such as its 1";
  if (fs::exists(folder / "model.weights.h5", ignored)) advice = kKerasAdvice;
  if (fs::exists(folder / "checkpoint", ignored)) advice = kCheckpointAdvice;
  if (fs::exists(folder / "saved_model.pbtxt", ignored)) advice = "save it again without `as_text`";
  return IoError("'{}' is a folder without a saved_model.pb; {}", folder.string(), advice);
}

}  // namespace

std::string_view ToString(FileFormat format) {
  constexpr std::string_view kNames[] = {"strida", "onnx", "tflite", "graphdef", "savedmodel"};
  return kNames[static_cast<int>(format)];
}

Result<SourceFile> OpenSource(const std::string& path, std::string_view signature) {
  SourceFile file{.path = path};
  if (std::error_code ignored; fs::is_directory(path, ignored)) {
    STRIDA_ASSIGN(file.path, FindSavedModel(path));
  }
  STRIDA_ASSIGN(file.bytes, MapFile(file.path));
  const std::span<const std::byte> bytes(file.bytes->host(), file.bytes->size());
  const std::string_view text = AsText(bytes);
  const char second = StartOfSecondField(text);
  if (IsModelFile(bytes)) {
    file.format = FileFormat::kStrida;
  } else if (text.size() >= 8 && text.substr(4, 4) == "TFL3") {
    file.format = FileFormat::kTflite;
  } else if (text.starts_with("\x08\x01\x12")) {  // ONNX's first version, which starts alike, had no opsets.
    file.format = FileFormat::kSavedModel;
  } else if (std::isalpha(static_cast<uint8_t>(second)) != 0 || second == '_') {
    file.format = FileFormat::kGraphDef;
  } else if (second == '\x0A' ||
             fs::path(path).extension().string().starts_with(".data-0")) {  // That has no mark at all.
    return InvalidModel("'{}' is a part of a TensorFlow checkpoint; {}", path, kCheckpointAdvice);
  }
  if (signature.empty() || file.format == FileFormat::kTflite || file.format == FileFormat::kSavedModel) return file;
  return InvalidArgument("'{}': it has no signatures, so '{}' cannot be chosen; leave that out", path, signature);
}

}  // namespace strida
