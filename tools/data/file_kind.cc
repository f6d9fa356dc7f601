#include "data/file_kind.h"

#include <algorithm>
#include <filesystem>

#include "base/text.h"
#include "data/file.h"

namespace strida::cli {
namespace {

namespace fs = std::filesystem;
using namespace std::string_view_literals;

struct OtherFormat {
  std::string_view start;  // '?' stands for any byte.
  std::string_view name;
};

constexpr OtherFormat kOtherPictures[] = {
    {"????ftyphei", "HEIC"},
    {"????ftyphev", "HEIC"},
    {"????ftypavi", "AVIF"},
    {"????ftypmif1", "HEIF"},
    {"RIFF????WEBP", "WebP"},
    {"GIF8?a", "GIF"},
    {"BM????\0\0\0\0"sv, "BMP"},
    {"II*\0"sv, "TIFF"},
    {"MM\0*"sv, "TIFF"},
    {"????jP  \r\n", "JPEG 2000"},
    {"????JXL \r\n", "JPEG XL"},
    {"\xFF\x0A", "JPEG XL"},
    {"8BPS", "Photoshop"},
    {"P5\n", "PGM"},
    {"P6\n", "PPM"},
};

void RefuseOtherPictures(std::string_view head) {
  const auto matches = [](char wanted, char byte) { return wanted == '?' || wanted == byte; };
  for (const OtherFormat& format : kOtherPictures) {
    if (std::ranges::equal(format.start, head.substr(0, format.start.size()), matches)) {
      Fail("it is a picture in the {} format, which cannot be read; save it as PNG or JPEG", format.name);
    }
  }
}

}  // namespace

FileKind Identify(const std::string& path) {
  InputFile file(path);
  const std::string head = file.ReadString(std::min<uint64_t>(file.remaining(), 64));
  if (head.empty()) Fail("the file is empty");
  if (head.starts_with("\x93NUMPY")) return FileKind::kNpy;
  if (head.starts_with("PK\3\4") || head.starts_with("PK\5\6")) return FileKind::kNpz;
  if (head.starts_with("\x89PNG")) return FileKind::kPng;
  if (head.starts_with("\xFF\xD8\xFF")) return FileKind::kJpeg;
  RefusePointer(head);
  RefuseOtherPictures(head);
  return FileKind::kOther;
}

bool HasEnding(std::string_view path, std::string_view ending) { return Lowercase(path).ends_with(ending); }

std::string FindInFolder(const std::string& folder, std::string_view name) {
  const fs::path exact = fs::path(folder) / name;
  std::error_code ignored;
  if (fs::exists(exact, ignored)) return exact;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    if (Lowercase(entry.path().filename().string()) == name) return entry.path();
  }
  return exact;
}

}  // namespace strida::cli
