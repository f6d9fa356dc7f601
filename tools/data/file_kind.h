// What a file is, by its content or by its name.
#pragma once

#include <string>
#include <string_view>

namespace strida::cli {

enum class FileKind { kNpy, kNpz, kPng, kJpeg, kOther };

inline bool IsPicture(FileKind kind) { return kind == FileKind::kPng || kind == FileKind::kJpeg; }

// Goes by content. Fails on a folder, an empty file, a Git LFS pointer, and a picture in a format that cannot be read.
FileKind Identify(const std::string& path);

// Whatever the case of the path. `ending` is in lower case.
bool HasEnding(std::string_view path, std::string_view ending);

// The path of `name`, which is in lower case. If the folder has it only in another case, the path is that entry's.
std::string FindInFolder(const std::string& folder, std::string_view name);

}  // namespace strida::cli
