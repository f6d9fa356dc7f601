// Only the four pixels around each of the tensor's are read. They are made colours first and blended then, so the
// result is that of converting the whole frame and resizing it.
#include "frame/convert.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#if defined(__SSE2__)
#include <xmmintrin.h>
#elif defined(__ARM_NEON)
#include <arm_neon.h>
#endif

#include "core/dtype.h"
#include "frame/channels.h"
#include "frame/placement.h"

namespace strida::frame {
namespace {

// Four lanes need no dispatch: SSE2 and NEON have them, and gathering the bytes takes as long as the arithmetic.
constexpr int kLanes = 4;
using Floats = float __attribute__((vector_size(4 * kLanes)));
using Words = int32_t __attribute__((vector_size(4 * kLanes)));
using Corners = std::array<Floats, 4>;  // Left and right of the upper row, then of the lower.
using Colour = std::array<Floats, 3>;

constexpr int kStripWidth = 256;  // Its tables are on the stack.
constexpr int32_t kLongestSide = 1 << 15;

// Compilers make a comparison and three masks of each plain choice, and clamping is a third of the arithmetic.
Floats Clamp(Floats x, float low, float high) {
#if defined(__SSE2__)
  return _mm_min_ps(_mm_max_ps(x, _mm_set1_ps(low)), _mm_set1_ps(high));
#elif defined(__ARM_NEON)
  return vminq_f32(vmaxq_f32(x, vdupq_n_f32(low)), vdupq_n_f32(high));
#else
  x = x > low ? x : Floats{} + low;
  return x < high ? x : Floats{} + high;
#endif
}

// The tensor, and how a pixel's channels become its elements.
struct Target {
  std::byte* data;
  strida_dtype dtype;
  int channels;
  std::array<float, 3> mean;
  std::array<float, 3> scale;
  size_t channel_stride;
  size_t pixel_stride;
  size_t row_stride;

  void Store(int channel, int32_t row, int32_t column, const Floats* pixels, int count) const {
    const size_t start = channel * channel_stride + row * row_stride + column * pixel_stride;
    if (dtype == STRIDA_FLOAT32) return StoreAs(reinterpret_cast<float*>(data) + start, channel, pixels, count);
    if (dtype == STRIDA_INT8) return StoreAs(reinterpret_cast<int8_t*>(data) + start, channel, pixels, count);
    StoreAs(reinterpret_cast<uint8_t*>(data) + start, channel, pixels, count);
  }

  template <typename T>
  void StoreAs(T* to, int channel, const Floats* pixels, int count) const {
    const float offset = mean[channel];
    const float gain = scale[channel];
    const size_t stride = pixel_stride;
    for (int i = 0; i < count; i += kLanes, to += kLanes * stride) {
      const Floats elements = (pixels[i / kLanes] - offset) * gain;
      const int lanes = std::min(kLanes, count - i);
      if constexpr (std::is_integral_v<T>) {
        constexpr int kLow = std::numeric_limits<T>::min();
        const Words rounded = __builtin_convertvector(Clamp(elements - float{kLow}, 0, 255) + 0.5F, Words) + kLow;
        for (int lane = 0; lane < lanes; ++lane) to[lane * stride] = static_cast<T>(rounded[lane]);
      } else if (stride == 1 && lanes == kLanes) {
        std::memcpy(to, &elements, sizeof(elements));
      } else {
        for (int lane = 0; lane < lanes; ++lane) to[lane * stride] = elements[lane];
      }
    }
  }
};

Result<Target> CheckTarget(const strida_frame_options& options, std::span<std::byte>& tensor) {
  if (std::min(options.width, options.height) <= 0 || std::max(options.width, options.height) > kLongestSide) {
    return InvalidArgument("the tensor is {} by {} pixels; set the options' width and height, from 1 to {}",
                           options.width, options.height, kLongestSide);
  }
  if (options.channels < STRIDA_RGB || options.channels > STRIDA_GREY) {
    return InvalidArgument("a tensor cannot have the channels {}; use STRIDA_RGB, STRIDA_BGR or STRIDA_GREY",
                           options.channels);
  }
  if (options.layout != STRIDA_NCHW && options.layout != STRIDA_NHWC) {
    return InvalidArgument("there is no layout {}; use STRIDA_NCHW or STRIDA_NHWC", options.layout);
  }
  if (options.reserved != 0)
    return Unsupported("an option is set that this version does not have; set `reserved` to 0");
  const strida_dtype dtype = options.dtype == STRIDA_UNKNOWN_DTYPE ? STRIDA_FLOAT32 : options.dtype;
  if (dtype != STRIDA_FLOAT32 && dtype != STRIDA_UINT8 && dtype != STRIDA_INT8) {
    return Unsupported("a frame cannot become a tensor of the type {}; use float32, uint8 or int8",
                       DTypeFromNumber(dtype));
  }
  const int channels = options.channels == STRIDA_GREY ? 1 : 3;
  const size_t element_bytes = dtype == STRIDA_FLOAT32 ? sizeof(float) : 1;
  const size_t area = static_cast<size_t>(options.width) * options.height;
  const uint64_t needed = uint64_t{area} * channels * element_bytes;
  if (tensor.size() < needed) {
    return InvalidArgument("the tensor has {} bytes, but {} by {} pixels of {} {} need {}", tensor.size(),
                           options.width, options.height, channels, DTypeFromNumber(dtype), needed);
  }
  if (reinterpret_cast<uintptr_t>(tensor.data()) % element_bytes != 0) {
    return InvalidArgument("the tensor's address is not a multiple of {}", element_bytes);
  }
  tensor = tensor.first(needed);

  const bool planar = options.layout == STRIDA_NCHW;
  const size_t pixel_stride = planar ? 1 : channels;
  Target target = {.data = tensor.data(),
                   .dtype = dtype,
                   .channels = channels,
                   .channel_stride = planar ? area : 1,
                   .pixel_stride = pixel_stride,
                   .row_stride = options.width * pixel_stride};
  const auto zeros = std::count(options.scale, options.scale + channels, 0.F);
  if (zeros != 0 && zeros != channels)
    return InvalidArgument("the scale is 0 for some channels only; give one for each of the {}", channels);
  for (int i = 0; i < channels; ++i) {
    target.mean[i] = options.mean[i];
    target.scale[i] = zeros == 0 ? options.scale[i] : dtype == STRIDA_FLOAT32 ? 1.F / 255 : 1;
    if (!std::isfinite(options.mean[i] + options.scale[i] + options.padding[i])) {
      return InvalidArgument("the mean, scale and padding of channel {} must be finite", i);
    }
  }
  return target;
}

// Some neighbouring columns of the tensor, a row at a time.
class Strip {
 public:
  Strip(const Channels& source, const Axis& across, int32_t begin, int count, strida_pixel_format wanted)
      : source_(source), down_(1 - across.source), vectors_((count + kLanes - 1) / kLanes), wanted_(wanted) {
    for (int i = 0; i < vectors_ * kLanes; ++i) {
      const Taps taps = across.Sample(begin + i);
      weights_[i / kLanes][i % kLanes] = taps.weight;
      for (int c = 0; c < 3; ++c) {
        offsets_[c][i] = {source.of[c].Offset(across.source, taps.first),
                          source.of[c].Offset(across.source, taps.second)};
      }
    }
  }

  void Compute(const Taps& row) {
    const bool has_colour = source_.space == Space::kRgb || (source_.space == Space::kYuv && wanted_ != STRIDA_GREY);
    for (int c = 0; c < (has_colour ? 3 : 1); ++c) Gather(c, row);
    for (int i = 0; i < vectors_; ++i) {
      const auto blend = [&](const Corners& x) {
        const Floats upper = x[0] + (x[1] - x[0]) * weights_[i];
        const Floats lower = x[2] + (x[3] - x[2]) * weights_[i];
        return upper + (lower - upper) * row.weight;
      };
      if (!has_colour) {
        const Floats grey = blend(source_.space == Space::kYuv ? Brightness(i) : Unpack(0, i));
        pixels_[0][i] = pixels_[1][i] = pixels_[2][i] = grey;
      } else if (source_.space == Space::kYuv) {
        const std::array<Corners, 3> rgb = FromYuv(i);
        Keep(i, {blend(rgb[0]), blend(rgb[1]), blend(rgb[2])});
      } else {
        Keep(i, {blend(Unpack(0, i)), blend(Unpack(1, i)), blend(Unpack(2, i))});
      }
    }
  }

  const Floats* pixels(int channel) const { return pixels_[channel]; }

 private:
  void Gather(int c, const Taps& row) {
    const Channel& channel = source_.of[c];
    const uint8_t* const upper = channel.data + channel.Offset(down_, row.first);
    const uint8_t* const lower = channel.data + channel.Offset(down_, row.second);
    const int count = vectors_ * kLanes;
    for (int i = 0; i < count; ++i) {
      const auto [left, right] = offsets_[c][i];
      corners_[c][i] = upper[left] | upper[right] << 8 | lower[left] << 16 | uint32_t{lower[right]} << 24;
    }
  }

  Corners Unpack(int c, int i) const {
    Words words;
    std::memcpy(&words, &corners_[c][i * kLanes], sizeof(words));
    const auto byte = [&](int number) { return __builtin_convertvector(words >> 8 * number & 255, Floats); };
    return {byte(0), byte(1), byte(2), byte(3)};
  }

  Corners Brightness(int i) const {
    Corners y = Unpack(0, i);
    for (Floats& corner : y) corner = Clamp((corner - source_.matrix.black) * source_.matrix.luma_gain, 0, 255);
    return y;
  }

  std::array<Corners, 3> FromYuv(int i) const {
    const YuvMatrix& m = source_.matrix;
    const std::array<Corners, 3> yuv = {Unpack(0, i), Unpack(1, i), Unpack(2, i)};
    std::array<Corners, 3> rgb;
#pragma GCC unroll 4
    for (int k = 0; k < 4; ++k) {
      const Floats y = Clamp(yuv[0][k] - m.black, 0, 255) * m.luma_gain;
      const Floats u = yuv[1][k] - 128;
      const Floats v = yuv[2][k] - 128;
      rgb[0][k] = Clamp(y + m.red_v * v, 0, 255);
      rgb[1][k] = Clamp(y + m.green_u * u + m.green_v * v, 0, 255);
      rgb[2][k] = Clamp(y + m.blue_u * u, 0, 255);
    }
    return rgb;
  }

  void Keep(int i, const Colour& rgb) {
    if (wanted_ == STRIDA_GREY) {
      pixels_[0][i] = 0.299F * rgb[0] + 0.587F * rgb[1] + 0.114F * rgb[2];
      return;
    }
    pixels_[wanted_ == STRIDA_BGR ? 2 : 0][i] = rgb[0];
    pixels_[1][i] = rgb[1];
    pixels_[wanted_ == STRIDA_BGR ? 0 : 2][i] = rgb[2];
  }

  const Channels source_;
  const int down_;
  const int vectors_;
  const strida_pixel_format wanted_;
  std::array<int32_t, 2> offsets_[3][kStripWidth];
  Floats weights_[kStripWidth / kLanes];
  uint32_t corners_[3][kStripWidth];  // A byte for each.
  Floats pixels_[3][kStripWidth / kLanes];
};

void Pad(const Target& target, const Placement& placement, const strida_frame_options& options) {
  const Axis& across = placement[0];
  const Axis& down = placement[1];
  for (int channel = 0; channel < target.channels; ++channel) {
    std::array<Floats, kStripWidth / kLanes> pixels;
    pixels.fill(Floats{} + options.padding[channel]);
    for (int32_t row = 0; row < options.height; ++row) {
      const auto fill = [&](int32_t begin, int32_t end) {
        for (; begin < end; begin += kStripWidth)
          target.Store(channel, row, begin, pixels.data(), std::min(kStripWidth, end - begin));
      };
      fill(0, row >= down.begin && row < down.end ? across.begin : across.end);
      fill(across.end, options.width);
    }
  }
}

}  // namespace

Result<strida_transform> Convert(const strida_frame& frame, const strida_frame_options& options,
                                 std::span<std::byte> tensor) {
  STRIDA_ASSIGN(const Target target, CheckTarget(options, tensor));
  STRIDA_ASSIGN(const Channels source, FindChannels(frame, tensor));
  STRIDA_ASSIGN(const Placement placement, Place(frame, options));
  if (options.fit == STRIDA_LETTERBOX) Pad(target, placement, options);
  const auto& [across, down] = placement;
  for (int32_t column = across.begin; column < across.end; column += kStripWidth) {
    const int count = std::min(kStripWidth, across.end - column);
    Strip strip(source, across, column, count, options.channels);
    for (int32_t row = down.begin; row < down.end; ++row) {
      strip.Compute(down.Sample(row));
      for (int channel = 0; channel < target.channels; ++channel)
        target.Store(channel, row, column, strip.pixels(channel), count);
    }
  }
  return ToTransform(placement);
}

}  // namespace strida::frame
