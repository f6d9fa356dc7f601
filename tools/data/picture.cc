#include "data/picture.h"

#include <stb_image.h>
#include <stb_image_resize.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstdint>
#include <functional>
#include <memory>
#include <new>
#include <utility>

#include "base/memory.h"
#include "base/text.h"
#include "data/picture_header.h"

namespace strida::cli {
namespace {

// How to find a pixel of the upright picture in the stored one.
struct Turn {
  bool transpose;
  bool from_bottom;
  bool from_right;
};
constexpr Turn kTurns[] = {{false, false, false}, {false, false, true}, {false, true, true}, {false, true, false},
                           {true, false, false},  {true, true, false},  {true, true, true},  {true, false, true}};

// Bits other than zeros, and then the marker that ends a JPEG.
constexpr std::string_view kOtherEnding = "\xAA\xAA\xAA\xAA\xAA\xAA\xAA\xAA\xFF\xD9";

struct Stored {
  int height = 0;
  int width = 0;
  std::unique_ptr<uint16_t[], decltype(&stbi_image_free)> rgba = {nullptr, stbi_image_free};

  size_t Hash() const {
    const size_t size_bytes = static_cast<size_t>(height) * width * 4 * sizeof(uint16_t);
    return std::hash<std::string_view>()({reinterpret_cast<const char*>(rgba.get()), size_bytes});
  }
};

Stored Decode(std::string_view bytes) {
  Stored stored;
  errno = 0;  // stb gives no reason for some of the allocations that fail.
  stored.rgba.reset(stbi_load_16_from_memory(reinterpret_cast<const stbi_uc*>(bytes.data()),
                                             static_cast<int>(bytes.size()), &stored.width, &stored.height, nullptr,
                                             STBI_rgb_alpha));
  if (stored.rgba) return stored;
  if (errno == ENOMEM) Fail("there is not enough memory to decode the picture; shrink it first");
  const char* reason = stbi_failure_reason();
  Fail("the picture is damaged, cut short or of an unsupported kind ({})", reason != nullptr ? reason : "unknown");
}

// Where a scan's data runs out, stb goes on with zeros. The pixels of a whole scan do not depend on what follows it.
Stored DecodeJpeg(std::string_view bytes, size_t scan_end) {
  const size_t otherwise = Decode(std::string(bytes.substr(0, scan_end)).append(kOtherEnding)).Hash();
  Stored stored = Decode(bytes);
  if (stored.Hash() != otherwise) Fail("the JPEG is cut short: its data ends before its last pixel");
  return stored;
}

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
  if (bytes.size() > INT_MAX - kOtherEnding.size()) Fail("the picture is over 2 GiB");
  const PictureHeader header = ReadPictureHeader(bytes);
  RequireMemory(uint64_t{header.height} * header.width * (4 * sizeof(uint16_t) + channels * sizeof(float)));
  const Turn turn = kTurns[header.orientation - 1];
  const Stored stored = header.scan_end > 0 ? DecodeJpeg(bytes, header.scan_end) : Decode(bytes);
  const int height = stored.height;
  const int width = stored.width;

  Picture picture{.height = height, .width = width, .channels = channels};
  if (turn.transpose) std::swap(picture.height, picture.width);
  picture.samples.reserve(static_cast<size_t>(height) * width * channels);
  for (int y = 0; y < picture.height; ++y) {
    for (int x = 0; x < picture.width; ++x) {
      size_t row = turn.transpose ? x : y;
      size_t column = turn.transpose ? y : x;
      if (turn.from_bottom) row = height - 1 - row;
      if (turn.from_right) column = width - 1 - column;
      AppendPixel(&stored.rgba[(row * width + column) * 4], picture);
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
