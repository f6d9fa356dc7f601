#include "session/picture_input.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "base/text.h"
#include "data/picture.h"

namespace strida::cli {
namespace {

// stb counts bytes in an int.
constexpr double kMostPixels = 1 << 26;

struct Layout {
  int channels = 1;
  size_t height_axis = 0;  // The width follows it.
  std::optional<size_t> channel_axis;
};

Layout FindLayout(const Shape& shape) {
  const size_t rank = shape.size();
  // [1, n] and [batch, n] are rows of features, and squeezing a picture into one would give nonsense.
  if (rank == 2 && (shape[0] > 1 || (shape[0] < 0 && shape[1] < 0))) return {};
  if (rank == 3 || (rank == 4 && (shape[0] == 1 || shape[0] < 0))) {
    const int64_t first = shape[rank - 3];
    const int64_t last = shape[rank - 1];
    if (first != 1 && first != 3 && (last == 1 || last == 3 || last == 4)) {
      return {.channels = static_cast<int>(last), .height_axis = rank - 3, .channel_axis = rank - 1};
    }
    const int64_t channels = first >= 0 ? first : rank == 4 ? 3 : 1;  // An open axis before [H, W] is a batch.
    if (channels == 1 || channels == 3 || channels == 4) {
      return {.channels = static_cast<int>(channels), .height_axis = rank - 2, .channel_axis = rank - 3};
    }
  }
  Fail(
      "a picture fits only [1, C, H, W], [1, H, W, C], [C, H, W], [H, W, C] or [H, W], where C is 1, 3 or 4; "
      "give a .npy file");
}

// `size` is the input's height and width. Where one of them is open, the picture keeps its proportions.
Picture Fit(Picture picture, std::span<const int64_t> size, const Shape& resize) {
  if (!resize.empty()) {
    if ((size[0] >= 0 && size[0] != resize[0]) || (size[1] >= 0 && size[1] != resize[1])) {
      Fail("--resize {} contradicts the input's own size; leave it out", Join(resize, "x"));
    }
    size = resize;
  }
  if (size[0] < 0 && size[1] < 0) return picture;
  auto height = static_cast<double>(size[0]);
  auto width = static_cast<double>(size[1]);
  if (height < 0) height = std::max(1.0, std::round(width * picture.height / picture.width));
  if (width < 0) width = std::max(1.0, std::round(height * picture.width / picture.height));
  if (height * width == 0 || height * width > kMostPixels) {
    Fail("cannot resize a picture to {}x{}: the result must have from 1 to {} pixels", height, width, kMostPixels);
  }
  return Resize(std::move(picture), static_cast<int>(height), static_cast<int>(width));
}

std::vector<double> PerChannel(std::string_view flag, std::vector<double> given, double fallback, size_t channels) {
  if (given.size() == channels) return given;
  if (given.size() > 1)
    Fail("{} has {} numbers, but the input has {}", flag, given.size(), Counted(channels, "channel"));
  given.resize(channels, given.empty() ? fallback : given[0]);
  return given;
}

}  // namespace

Array PictureToArray(std::string_view bytes, DType dtype, Shape shape, const PictureOptions& options) {
  if (dtype == STRIDA_BOOL) Fail("a picture cannot become bool; give a .npy file");
  const Layout layout = FindLayout(shape);
  const size_t channels = layout.channels;
  const std::vector<double> mean = PerChannel("--mean", options.mean, 0, channels);
  const std::vector<double> scale = PerChannel("--scale", options.scale, IsFloat(dtype) ? 1.0 / 255 : 1, channels);
  const Picture picture =
      Fit(DecodePicture(bytes, layout.channels), std::span(shape).subspan(layout.height_axis, 2), options.resize);

  shape[0] = 1;
  shape[layout.height_axis] = picture.height;
  shape[layout.height_axis + 1] = picture.width;
  if (layout.channel_axis) shape[*layout.channel_axis] = layout.channels;
  const bool channels_last = layout.channel_axis == shape.size() - 1;

  Array array = Array::Zeros(dtype, std::move(shape));
  const size_t pixels = picture.samples.size() / channels;
  for (size_t i = 0; i < picture.samples.size(); ++i) {
    const size_t channel = i % channels;
    array.Set(channels_last ? i : channel * pixels + i / channels,
              (picture.samples[i] - mean[channel]) * scale[channel]);
  }
  return array;
}

}  // namespace strida::cli
