#include "data/picture_header.h"

#include <zlib.h>

#include <algorithm>

#include "base/text.h"

namespace strida::cli {
namespace {

constexpr std::string_view kExifLabel("Exif\0\0", 6);

// stb's sums overflow from twice this. It admits a camera's 108 megapixels.
constexpr uint64_t kMostPixels = 1 << 28;

// Empty or shorter where the range passes the end.
std::string_view Part(std::string_view bytes, size_t start, size_t size = std::string_view::npos) {
  return bytes.substr(std::min(start, bytes.size()), size);
}

uint32_t Number(std::string_view bytes, size_t start, size_t size, bool big_endian = true) {
  const std::string_view digits = Part(bytes, start, size);
  uint32_t value = 0;
  for (size_t i = 0; i < digits.size(); ++i) {
    value = value << 8 | static_cast<uint8_t>(digits[big_endian ? i : digits.size() - 1 - i]);
  }
  return value;
}

// A chunk is a length, a type, data and a checksum.
PictureHeader ReadPng(std::string_view bytes) {
  bytes = Part(bytes, 8);
  if (Part(bytes, 4, 4) == "CgBI") Fail("it is Apple's own kind of PNG, which Xcode makes; save it as an ordinary one");
  if (Part(bytes, 4, 4) != "IHDR") Fail("the PNG is damaged or cut short: it has no header");
  PictureHeader header = {.height = Number(bytes, 12, 4), .width = Number(bytes, 8, 4)};
  while (true) {
    const size_t size = Number(bytes, 0, 4);
    if (bytes.size() < 12 || size > bytes.size() - 12) Fail("the PNG is cut short");
    const std::string_view type = bytes.substr(4, 4);
    if (type == "IEND") return header;
    if (type == "eXIf") header.orientation = ExifOrientation(bytes.substr(8, size));
    const bool gives_pixels = type == "IHDR" || type == "PLTE" || type == "tRNS" || type == "IDAT";
    if (gives_pixels && crc32_z(0, reinterpret_cast<const Bytef*>(&bytes[4]), size + 4) != Number(bytes, size + 8, 4)) {
      Fail("the PNG is damaged: the checksum of its {} chunk is wrong", type);
    }
    bytes.remove_prefix(size + 12);
  }
}

// From ITU-T T.81, table B.1.
enum JpegMarker {
  kBaselineFrame = 0xC0,
  kProgressiveFrame = 0xC2,
  kHuffmanTables = 0xC4,
  kLastFrame = 0xCF,
  kFirstRestart = 0xD0,
  kLastRestart = 0xD7,
  kEndOfImage = 0xD9,
  kScan = 0xDA,
  kExif = 0xE1,
  kAdobe = 0xEE,
};

// Moves past padding, a scan's data, and the marker that follows them. stb would make up the rest of a cut file.
int NextMarker(std::string_view& bytes) {
  while (true) {
    bytes = Part(bytes, bytes.find('\xFF'));
    bytes = Part(bytes, bytes.find_first_not_of('\xFF'));
    if (bytes.empty()) Fail("the JPEG is cut short");
    const int marker = static_cast<uint8_t>(bytes[0]);
    bytes.remove_prefix(1);
    if (marker != 0 && (marker < kFirstRestart || marker > kLastRestart)) return marker;
  }
}

// A table is a number, 16 counts, and that many codes. stb 2.27 writes out of bounds for more than 256.
void CheckHuffmanTables(std::string_view tables) {
  while (!tables.empty()) {
    size_t codes = 0;
    for (const char count : Part(tables, 1, 16)) codes += static_cast<uint8_t>(count);
    if (codes > 256 || 17 + codes > tables.size()) Fail("the JPEG is damaged: a Huffman table is too long");
    tables.remove_prefix(17 + codes);
  }
}

// A segment is a marker, and a length that counts itself and the data.
PictureHeader ReadJpeg(std::string_view file) {
  PictureHeader header;
  std::string_view exif;
  bool has_tables = false;
  size_t scan_end = 0;
  bool has_inks = false;
  bool is_adobe = false;
  std::string_view bytes = Part(file, 2);
  for (int marker = NextMarker(bytes); marker != kEndOfImage; marker = NextMarker(bytes)) {
    const size_t size = Number(bytes, 0, 2);
    const std::string_view data = Part(Part(bytes, 0, size), 2);
    if (size > bytes.size()) Fail("the JPEG is cut short");
    bytes.remove_prefix(size);
    if (marker == kHuffmanTables) {
      CheckHuffmanTables(data);
      has_tables = true;
    } else if (marker >= kBaselineFrame && marker <= kLastFrame) {
      if (marker > kProgressiveFrame) Fail("the JPEG is lossless or has arithmetic coding; save it as an ordinary one");
      if (Number(data, 0, 1) != 8) Fail("the JPEG has {}-bit samples; save it with 8, or as PNG", Number(data, 0, 1));
      if (header.width != 0) Fail("the JPEG is damaged: it has two frames");
      header = {.height = Number(data, 1, 2), .width = Number(data, 3, 2)};
      has_inks = Number(data, 5, 1) == 4;
    }
    if (marker == kExif && exif.empty() && data.starts_with(kExifLabel)) exif = data;
    is_adobe |= marker == kAdobe && data.starts_with("Adobe");
    if (marker == kScan) {
      std::string_view rest = bytes;
      NextMarker(rest);
      scan_end = file.find_last_not_of('\xFF', file.size() - rest.size() - 2) + 1;
    }
  }
  if (scan_end == 0) Fail("the JPEG is damaged: it has no pixels");
  if (!has_tables) Fail("the JPEG has no Huffman tables, like a frame of Motion JPEG; save it again");
  if (has_inks && !is_adobe) Fail("the JPEG has four channels, and does not say what they are; save it as RGB");
  header.orientation = ExifOrientation(exif);
  header.scan_end = scan_end;
  return header;
}

}  // namespace

PictureHeader ReadPictureHeader(std::string_view bytes) {
  const bool is_png = bytes.starts_with("\x89PNG");
  const PictureHeader header = is_png ? ReadPng(bytes) : ReadJpeg(bytes);
  const uint64_t pixels = uint64_t{header.height} * header.width;
  // Deflate packs 1,032 bytes into one at best. A JPEG spends a bit on each 8 by 8 block of a plane.
  const uint64_t most_per_byte = is_png ? 8 * 1032 : 1024;
  if (pixels > most_per_byte * bytes.size()) {
    Fail("the picture is damaged or cut short: {} bytes cannot hold {}x{} pixels", bytes.size(), header.height,
         header.width);
  }
  if (pixels > kMostPixels) {
    Fail("the picture has {}x{} pixels, but the most is {}; shrink it first", header.height, header.width, kMostPixels);
  }
  return header;
}

// EXIF data is a TIFF header, and then a table. Each entry is a tag, a type, a count and a value, in 12 bytes.
int ExifOrientation(std::string_view exif) {
  constexpr uint32_t kOrientationTag = 0x112;
  constexpr uint32_t kLongType = 4;
  if (exif.starts_with(kExifLabel)) exif.remove_prefix(kExifLabel.size());
  const bool big_endian = exif.starts_with("MM");
  const std::string_view table = Part(exif, Number(exif, 4, 4, big_endian));
  std::string_view entries = Part(table, 2, 12 * Number(table, 0, 2, big_endian));
  for (; entries.size() >= 12; entries.remove_prefix(12)) {
    const uint32_t value = Number(entries, 8, Number(entries, 2, 2, big_endian) == kLongType ? 4 : 2, big_endian);
    if (Number(entries, 0, 2, big_endian) == kOrientationTag && value >= 1 && value <= 8)
      return static_cast<int>(value);
  }
  return 1;
}

}  // namespace strida::cli
