#include "frame/channels.h"

#include <algorithm>

namespace strida::frame {
namespace {

// Where a format keeps each channel.
struct Recipe {
  Space space;
  std::array<int, 3> plane;
  std::array<int, 3> byte;
  std::array<int, 3> pixel_bytes;  // By plane.
};

constexpr Recipe kRecipes[] = {
    {Space::kRgb, {0, 0, 0}, {0, 1, 2}, {3}},        // STRIDA_RGB
    {Space::kRgb, {0, 0, 0}, {2, 1, 0}, {3}},        // STRIDA_BGR
    {Space::kGrey, {0, 0, 0}, {0, 0, 0}, {1}},       // STRIDA_GREY
    {Space::kRgb, {0, 0, 0}, {0, 1, 2}, {4}},        // STRIDA_RGBA
    {Space::kRgb, {0, 0, 0}, {2, 1, 0}, {4}},        // STRIDA_BGRA
    {Space::kYuv, {0, 1, 1}, {0, 1, 0}, {1, 2}},     // STRIDA_NV21
    {Space::kYuv, {0, 1, 1}, {0, 0, 1}, {1, 2}},     // STRIDA_NV12
    {Space::kYuv, {0, 1, 2}, {0, 0, 0}, {1, 1, 1}},  // STRIDA_YUV_420_888
};

YuvMatrix MakeMatrix(strida_yuv_encoding encoding) {
  const bool is_709 = encoding == STRIDA_BT709_FULL || encoding == STRIDA_BT709_LIMITED;
  const bool limited = encoding == STRIDA_BT601_LIMITED || encoding == STRIDA_BT709_LIMITED;
  const float red = is_709 ? 0.2126F : 0.299F;  // The shares of the colours in Y.
  const float blue = is_709 ? 0.0722F : 0.114F;
  const float green = 1 - red - blue;
  const float chroma_gain = limited ? 255.F / 224 : 1;
  const float red_v = 2 * (1 - red) * chroma_gain;
  const float blue_u = 2 * (1 - blue) * chroma_gain;
  return {.black = limited ? 16.F : 0,
          .luma_gain = limited ? 255.F / 219 : 1,
          .red_v = red_v,
          .green_u = -blue_u * blue / green,
          .green_v = -red_v * red / green,
          .blue_u = blue_u};
}

// The plane with its strides filled in.
Result<strida_plane> CheckPlane(strida_plane plane, int32_t width, int32_t height, int pixel_bytes,
                                std::span<const std::byte> output) {
  if (plane.data == nullptr) return InvalidArgument("its data is null");
  if (plane.pixel_stride_bytes == 0) plane.pixel_stride_bytes = pixel_bytes;
  if (plane.pixel_stride_bytes < pixel_bytes) {
    return InvalidArgument("its pixel stride is {} bytes, but a pixel has {}", plane.pixel_stride_bytes, pixel_bytes);
  }
  const int64_t row_bytes = int64_t{width - 1} * plane.pixel_stride_bytes + pixel_bytes;
  const int64_t row_stride =
      plane.row_stride_bytes != 0 ? plane.row_stride_bytes : int64_t{width} * plane.pixel_stride_bytes;
  if (row_stride < row_bytes) {
    return InvalidArgument("its row stride is {} bytes, but a row of {} pixels takes {}", row_stride, width, row_bytes);
  }
  if (row_stride > INT32_MAX || (height - 1) * row_stride + row_bytes > INT32_MAX) {
    return InvalidArgument("it reaches beyond 2 GiB; check the size and the strides");
  }
  const auto needed = static_cast<size_t>((height - 1) * row_stride + row_bytes);
  if (plane.size_bytes < needed) {
    return InvalidArgument("it has {} bytes, but {} by {} pixels with a row stride of {} need {}", plane.size_bytes,
                           width, height, row_stride, needed);
  }
  const auto begin = reinterpret_cast<uintptr_t>(plane.data);
  const auto output_begin = reinterpret_cast<uintptr_t>(output.data());
  if (begin < output_begin + output.size() && output_begin < begin + needed) {
    return InvalidArgument("it overlaps the tensor; give the tensor memory of its own");
  }
  plane.row_stride_bytes = static_cast<int32_t>(row_stride);
  return plane;
}

// The chroma of NV21 or NV12 in the same buffer as the luma, with the same row stride unless it has its own.
strida_plane After(const strida_plane& luma, const strida_frame& frame) {
  strida_plane chroma = frame.planes[1];
  const uint64_t luma_bytes = static_cast<uint64_t>(luma.row_stride_bytes) * frame.height;
  const auto skipped = static_cast<size_t>(std::min<uint64_t>(luma_bytes, luma.size_bytes));
  chroma.data = static_cast<const uint8_t*>(luma.data) + skipped;
  chroma.size_bytes = luma.size_bytes - skipped;
  // Rows of an odd width with no padding are a byte shorter than those of their chroma.
  if (chroma.row_stride_bytes == 0 && luma.row_stride_bytes > frame.width)
    chroma.row_stride_bytes = luma.row_stride_bytes;
  return chroma;
}

}  // namespace

Result<Channels> FindChannels(const strida_frame& frame, std::span<const std::byte> output) {
  if (frame.format < 0 || frame.format >= std::ssize(kRecipes)) {
    return InvalidArgument("there is no pixel format {}; use one such as STRIDA_NV21", frame.format);
  }
  if (frame.encoding < STRIDA_BT601_FULL || frame.encoding > STRIDA_BT709_LIMITED) {
    return InvalidArgument("there is no YUV encoding {}; use one such as STRIDA_BT601_FULL", frame.encoding);
  }
  if (frame.width <= 0 || frame.height <= 0) {
    return InvalidArgument("the frame is {} by {} pixels; give its width and height", frame.width, frame.height);
  }
  const Recipe& recipe = kRecipes[frame.format];
  std::array<strida_plane, 3> planes = {};
  for (int i = 0; i <= recipe.plane[2]; ++i) {
    const bool follows = i == 1 && recipe.plane[2] == 1 && frame.planes[1].data == nullptr;
    const auto side = [i](int32_t whole) { return i == 0 ? whole : (whole - 1) / 2 + 1; };
    const Result<strida_plane> plane = CheckPlane(follows ? After(planes[0], frame) : frame.planes[i],
                                                  side(frame.width), side(frame.height), recipe.pixel_bytes[i], output);
    if (!plane.ok())
      return plane.status().In(follows ? "the chroma that follows plane 0 of the frame"
                                       : Format("plane {} of the frame", i));
    planes[i] = *plane;
  }
  Channels channels = {.space = recipe.space, .matrix = MakeMatrix(frame.encoding)};
  for (int i = 0; i < 3; ++i) {
    const strida_plane& plane = planes[recipe.plane[i]];
    channels.of[i] = {.data = static_cast<const uint8_t*>(plane.data) + recipe.byte[i],
                      .stride_bytes = {plane.pixel_stride_bytes, plane.row_stride_bytes},
                      .shift = recipe.plane[i] == 0 ? 0 : 1};
  }
  return channels;
}

}  // namespace strida::frame
