#include "data/picture.h"

#include <stb_image.h>
#include <stb_image_resize.h>

#include <algorithm>
#include <climits>
#include <cstdint>
#include <memory>
#include <new>
#include <utility>

#include "base/text.h"

namespace strida::cli {
namespace {

using namespace std::string_view_literals;

// Empty or shorter where the range passes the end.
std::string_view Part(std::string_view bytes, size_t start, size_t size = std::string_view::npos) {
  return bytes.substr(std::min(start, bytes.size()), size);
}

size_t Number(std::string_view bytes, bool big_endian = true) {
  size_t value = 0;
  for (size_t i = 0; i < bytes.size(); ++i) {
    value = value << 8 | static_cast<uint8_t>(bytes[big_endian ? i : bytes.size() - 1 - i]);
  }
  return value;
}

std::string_view PngExif(std::string_view bytes) {
  // A chunk is a length, a type, data and a checksum.
  for (bytes = Part(bytes, 8); !bytes.empty(); bytes = Part(bytes, Number(Part(bytes, 0, 4)) + 12)) {
    if (Part(bytes, 4, 4) == "eXIf") return Part(bytes, 8, Number(Part(bytes, 0, 4)));
  }
  return {};
}

// Also fails if the image has no end, since stb would make up the rest.
std::string_view JpegExif(std::string_view bytes) {
  std::string_view exif;
  // Up to the first scan, a segment is a marker, and a length that counts itself and the data.
  for (bytes = Part(bytes, 2); bytes.starts_with('\xFF') && !bytes.starts_with("\xFF\xDA");) {
    const size_t size = bytes.starts_with("\xFF\xFF") ? 1 : Number(Part(bytes, 2, 2)) + 2;
    if (bytes.starts_with("\xFF\xE1") && Part(bytes, 4, 6) == "Exif\0\0"sv) exif = Part(Part(bytes, 0, size), 10);
    bytes = Part(bytes, size);
  }
  if (bytes.find("\xFF\xD9") == std::string_view::npos) Fail("the JPEG is cut short");
  return exif;
}

// From 1 (upright) to 8. EXIF data is a TIFF header, and then a table with entries of 12 bytes.
size_t Orientation(std::string_view exif) {
  constexpr size_t kOrientationTag = 0x112;
  const bool big_endian = exif.starts_with("MM");
  const std::string_view table = Part(exif, Number(Part(exif, 4, 4), big_endian));
  for (size_t i = 0; i < Number(Part(table, 0, 2), big_endian); ++i) {
    const std::string_view entry = Part(table, 2 + 12 * i, 12);
    const size_t value = Number(Part(entry, 8, 2), big_endian);
    if (Number(Part(entry, 0, 2), big_endian) == kOrientationTag && value >= 1 && value <= 8) return value;
  }
  return 1;
}

// How to find a pixel of the upright picture in the stored one.
struct Turn {
  bool transpose;
  bool from_bottom;
  bool from_right;
};
constexpr Turn kTurns[] = {{false, false, false}, {false, false, true}, {false, true, true}, {false, true, false},
                           {true, false, false},  {true, true, false},  {true, true, true},  {true, false, true}};

void AppendPixel(const uint16_t* rgba, Picture& picture) {
  constexpr double kToByte = 255.0 / 65535;
  const double opacity = picture.channels == 4 ? 1 : rgba[3] / 65535.0;
  const auto add = [&](double level) {
    picture.samples.push_back(static_cast<float>(level * kToByte * opacity + 255 * (1 - opacity)));
  };
  if (picture.channels == 1) {
    add(0.299 * rgba[0] + 0.587 * rgba[1] + 0.114 * rgba[2]);  // ITU-R BT.601.
  } else {
    std::for_each(rgba, rgba + picture.channels, add);
  }
}

}  // namespace

Picture DecodePicture(std::string_view bytes, int channels) {
  if (bytes.size() > INT_MAX) Fail("the picture is over 2 GiB");
  const Turn turn = kTurns[Orientation(bytes.starts_with("\x89PNG") ? PngExif(bytes) : JpegExif(bytes)) - 1];
  int width = 0;
  int height = 0;
  const std::unique_ptr<uint16_t[], decltype(&stbi_image_free)> stored(
      stbi_load_16_from_memory(reinterpret_cast<const stbi_uc*>(bytes.data()), static_cast<int>(bytes.size()), &width,
                               &height, nullptr, STBI_rgb_alpha),
      stbi_image_free);
  if (!stored) {
    const char* reason = stbi_failure_reason();
    Fail("the picture is damaged, cut short or of an unsupported kind ({})", reason != nullptr ? reason : "unknown");
  }

  Picture picture{.height = height, .width = width, .channels = channels};
  if (turn.transpose) std::swap(picture.height, picture.width);
  picture.samples.reserve(static_cast<size_t>(height) * width * channels);
  for (int y = 0; y < picture.height; ++y) {
    for (int x = 0; x < picture.width; ++x) {
      size_t row = turn.transpose ? x : y;
      size_t column = turn.transpose ? y : x;
      if (turn.from_bottom) row = height - 1 - row;
      if (turn.from_right) column = width - 1 - column;
      AppendPixel(&stored[(row * width + column) * 4], picture);
    }
  }
  return picture;
}

Picture Resize(Picture picture, int height, int width) {
  if (picture.height == height && picture.width == width) return picture;
  Picture resized{.height = height, .width = width, .channels = picture.channels};
  resized.samples.resize(static_cast<size_t>(height) * width * picture.channels);
  if (stbir_resize_float_generic(picture.samples.data(), picture.width, picture.height, 0, resized.samples.data(),
                                 width, height, 0, picture.channels, STBIR_ALPHA_CHANNEL_NONE, 0, STBIR_EDGE_CLAMP,
                                 STBIR_FILTER_TRIANGLE, STBIR_COLORSPACE_LINEAR, nullptr) == 0) {
    throw std::bad_alloc();
  }
  return resized;
}

}  // namespace strida::cli
