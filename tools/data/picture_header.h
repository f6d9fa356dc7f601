// What a PNG or JPEG file says of itself, and the checks that stb leaves out.
#pragma once

#include <cstdint>
#include <string_view>

namespace strida::cli {

struct PictureHeader {
  uint32_t height = 0;  // As stored, before any turn.
  uint32_t width = 0;
  int orientation = 1;
  size_t scan_end = 0;  // The offset at which the data of a JPEG's last scan ends. 0 for a PNG.
};

// Walks the whole file. Fails if it is damaged, too large, or of a kind that stb would misread.
PictureHeader ReadPictureHeader(std::string_view bytes);

// From 1 to 8. It is 1, upright, if the data has none or is damaged.
int ExifOrientation(std::string_view exif);

}  // namespace strida::cli
