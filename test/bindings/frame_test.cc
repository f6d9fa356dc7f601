#include "strida/frame.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <random>

namespace strida {
namespace {

using testing::ElementsAre;
using testing::FloatNear;
using testing::HasSubstr;
using testing::Pointwise;

using Pixel = std::array<double, 3>;
using Picture = std::vector<std::vector<Pixel>>;  // By row.

int Width(const Picture& picture) { return static_cast<int>(picture[0].size()); }
int Height(const Picture& picture) { return static_cast<int>(picture.size()); }

Picture Draw(int width, int height, const std::function<Pixel(int x, int y)>& pixel) {
  Picture picture(height, std::vector<Pixel>(width));
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) picture[y][x] = pixel(x, y);
  }
  return picture;
}

// The published coefficients, in the order of the encodings.
Pixel Decode(int luma, int u, int v, strida_yuv_encoding encoding, bool grey) {
  constexpr double kRows[4][5] = {{1, 1.402, -0.344136, -0.714136, 1.772},
                                  {1.164384, 1.596027, -0.391762, -0.812968, 2.017232},
                                  {1, 1.5748, -0.187324, -0.468124, 1.8556},
                                  {1.164384, 1.792741, -0.213249, -0.532909, 2.112402}};
  const double* k = kRows[encoding];
  const double y = k[0] * std::max(luma - encoding % 2 * 16, 0);
  Pixel pixel = {y + k[1] * (v - 128), y + k[2] * (u - 128) + k[3] * (v - 128), y + k[4] * (u - 128)};
  for (double& channel : pixel) channel = std::clamp(grey ? y : channel, 0., 255.);
  return pixel;
}

Picture Resize(const Picture& from, int width, int height) {
  return Draw(width, height, [&](int x, int y) {
    const double across = std::clamp((x + 0.5) * Width(from) / width - 0.5, 0., Width(from) - 1.);
    const double down = std::clamp((y + 0.5) * Height(from) / height - 0.5, 0., Height(from) - 1.);
    Pixel sum = {};
    for (int j = static_cast<int>(down); j < std::min<double>(down + 1, Height(from)); ++j) {
      for (int i = static_cast<int>(across); i < std::min<double>(across + 1, Width(from)); ++i) {
        for (int c = 0; c < 3; ++c) sum[c] += from[j][i][c] * (1 - std::abs(i - across)) * (1 - std::abs(j - down));
      }
    }
    return sum;
  });
}

// Random bytes in buffers that end at their last sample, so that a sanitizer sees a read beyond it.
struct Problem {
  explicit Problem(unsigned seed) : random(seed) {
    frame = {
        .format = static_cast<int>(seed % 8), .width = 1 + Below(40), .height = 1 + Below(40), .encoding = Below(4)};
    options = {.rotation_degrees = 90 * (Below(7) - 3),
               .mirror = Below(2) == 1,
               .width = 1 + Below(Below(8) == 0 ? 600 : 30),
               .height = 1 + Below(30),
               .fit = Below(3),
               .channels = Below(3),
               .padding = {114, 3, 250},
               .mean = {10, 120, 60},
               .scale = {0.5F, -2, 1},
               .layout = Below(2)};
    if (Below(2) == 0) {
      const int left = Below(frame.width);
      const int top = Below(frame.height);
      options.crop = {left, top, 1 + Below(frame.width - left), 1 + Below(frame.height - top)};
    }
    constexpr int kPixelBytes[] = {3, 3, 1, 4, 4, 1, 1, 1};
    AddPlane(0, frame.width, frame.height, kPixelBytes[frame.format]);
    const int chroma_planes = frame.format == STRIDA_YUV_420_888 ? 2 : frame.format >= STRIDA_NV21 ? 1 : 0;
    for (int i = 1; i <= chroma_planes; ++i)
      AddPlane(i, (frame.width + 1) / 2, (frame.height + 1) / 2, 3 - chroma_planes);
  }

  int Below(int limit) { return static_cast<int>(random() % limit); }

  void AddPlane(int i, int width, int height, int pixel_bytes) {
    const int pixel_stride = pixel_bytes + Below(2);
    const int row_stride = width * pixel_stride + Below(5);
    bytes[i].resize((height - 1) * row_stride + (width - 1) * pixel_stride + pixel_bytes);
    for (uint8_t& byte : bytes[i]) byte = Below(256);
    frame.planes[i] = {bytes[i].data(), bytes[i].size(), row_stride, pixel_stride};
  }

  Pixel At(int x, int y) const {
    const auto byte = [&](int i, int offset) {
      const Plane& plane = frame.planes[i];
      const int step = i == 0 ? 1 : 2;
      return bytes[i].at(y / step * plane.row_stride_bytes + x / step * plane.pixel_stride_bytes + offset);
    };
    const auto rgb = [&](int r, int g, int b) { return Pixel{1. * byte(0, r), 1. * byte(0, g), 1. * byte(0, b)}; };
    const auto yuv = [&](int u, int v) {
      return Decode(byte(0, 0), u, v, frame.encoding, options.channels == STRIDA_GREY);
    };
    if (frame.format == STRIDA_GREY) return rgb(0, 0, 0);
    if (frame.format == STRIDA_RGB || frame.format == STRIDA_RGBA) return rgb(0, 1, 2);
    if (frame.format == STRIDA_BGR || frame.format == STRIDA_BGRA) return rgb(2, 1, 0);
    if (frame.format == STRIDA_NV21) return yuv(byte(1, 1), byte(1, 0));
    return frame.format == STRIDA_NV12 ? yuv(byte(1, 0), byte(1, 1)) : yuv(byte(1, 0), byte(2, 0));
  }

  // One step after another, each on a whole picture.
  std::vector<float> Reference() const {
    Picture p = Draw(frame.width, frame.height, [&](int x, int y) { return At(x, y); });
    const std::array crop = options.crop;
    if (crop[2] > 0) p = Draw(crop[2], crop[3], [&](int x, int y) { return p[crop[1] + y][crop[0] + x]; });
    for (int turns = (options.rotation_degrees + 360) / 90; turns > 0; --turns) {
      p = Draw(Height(p), Width(p), [&](int x, int y) { return p[Height(p) - 1 - x][y]; });
    }
    if (options.mirror) p = Draw(Width(p), Height(p), [&](int x, int y) { return p[y][Width(p) - 1 - x]; });
    const std::pair<double, double> gains = std::minmax(1. * options.width / Width(p), 1. * options.height / Height(p));
    const double gain = options.fit == STRIDA_LETTERBOX ? gains.first : gains.second;
    const auto fitted = [&](int side) { return std::max(1, static_cast<int>(std::round(side * gain))); };
    p = options.fit == STRIDA_STRETCH ? Resize(p, options.width, options.height)
                                      : Resize(p, fitted(Width(p)), fitted(Height(p)));

    const int channels = options.channels == STRIDA_GREY ? 1 : 3;
    const int area = options.width * options.height;
    std::vector<float> tensor(area * channels);
    for (int i = 0; i < area; ++i) {
      const int x = i % options.width - (options.width - Width(p)) / 2;
      const int y = i / options.width - (options.height - Height(p)) / 2;
      for (int c = 0; c < channels; ++c) {
        double value = options.padding[c];
        if (x >= 0 && x < Width(p) && y >= 0 && y < Height(p)) {
          const auto [r, g, b] = p[y][x];
          value =
              channels == 1 ? 0.299 * r + 0.587 * g + 0.114 * b : p[y][x][options.channels == STRIDA_BGR ? 2 - c : c];
        }
        tensor[options.layout == STRIDA_NCHW ? c * area + i : i * channels + c] =
            (value - options.mean[c]) * options.scale[c];
      }
    }
    return tensor;
  }

  std::mt19937 random;
  Frame frame;
  FrameOptions options;
  std::array<std::vector<uint8_t>, 3> bytes;
};

template <typename T>
void CheckProblems(float low, float high, float tolerance) {
  for (unsigned seed = 0; seed < 400; ++seed) {
    const Problem problem(seed);
    const std::vector<float> expected = problem.Reference();
    std::vector<T> tensor(expected.size(), 77);
    FrameToTensor(problem.frame, problem.options, tensor);
    for (size_t i = 0; i < tensor.size(); ++i) {
      ASSERT_NEAR(tensor[i], std::clamp(expected[i], low, high), tolerance) << "seed " << seed << ", element " << i;
    }
  }
}

TEST(Frames, OnePassEqualsTheStepsInTurn) { CheckProblems<float>(-1e9, 1e9, 2e-3); }

TEST(Frames, IntegersRoundAndSaturate) {
  CheckProblems<uint8_t>(0, 255, 0.502);
  CheckProblems<int8_t>(-128, 127, 0.502);
}

TEST(Frames, TheChromaOfNv21MayFollowTheLuma) {
  const auto convert = [](int width, int row_stride, const std::vector<uint8_t>& bytes) {
    std::vector<uint8_t> pixel(3);
    FrameToTensor({STRIDA_NV21, width, 2, {{bytes.data(), bytes.size(), row_stride}}},
                  {.crop = {width - 1, 1, 1, 1}, .width = 1, .height = 1}, pixel);
    return pixel;
  };
  // Red is Y = 76, U = 85, V = 255.
  EXPECT_THAT(convert(2, 0, {0, 0, 0, 76, 255, 85}), ElementsAre(254, 0, 0));
  EXPECT_THAT(convert(2, 4, {0, 0, 9, 9, 0, 76, 9, 9, 255, 85}), ElementsAre(254, 0, 0));
  EXPECT_THAT(convert(3, 0, {0, 0, 0, 0, 0, 76, 9, 9, 255, 85}), ElementsAre(254, 0, 0));
}

TEST(Frames, FloatsAreFromZeroToOneByDefault) {
  const uint8_t bytes[] = {0, 51, 255};
  float tensor[3];
  FrameToTensor({STRIDA_RGB, 1, 1, {{bytes, 3}}}, {.width = 1, .height = 1}, tensor);
  EXPECT_THAT(tensor, Pointwise(FloatNear(1e-6), {0.F, 0.2F, 1.F}));
}

TEST(Frames, TheTransformTakesABoxBackToWhereItWasDrawn) {
  constexpr int kSide = 60;
  std::vector<uint8_t> bytes(200 * 100);
  for (int y = 40; y < 60; ++y) std::fill_n(&bytes[y * 200 + 90], 30, 255);
  for (int i = 0; i < 24; ++i) {
    std::vector<uint8_t> tensor(kSide * kSide);
    const Transform back = FrameToTensor({STRIDA_GREY, 200, 100, {{bytes.data(), bytes.size()}}},
                                         {.crop = {50, 20, 120, 60},
                                          .rotation_degrees = i % 4 * 90,
                                          .mirror = i / 4 % 2 == 1,
                                          .width = kSide,
                                          .height = kSide,
                                          .fit = i / 8,
                                          .channels = STRIDA_GREY},
                                         tensor);
    std::array<float, 4> box = {kSide, kSide, 0, 0};
    for (int at = 0; at < kSide * kSide; ++at) {
      const auto [y, x] = std::div(at, kSide);
      if (tensor[at] > 0)
        box = {std::min<float>(box[0], x), std::min<float>(box[1], y), std::max<float>(box[2], x + 1),
               std::max<float>(box[3], y + 1)};
    }
    EXPECT_THAT(back.MapBox(box), Pointwise(FloatNear(1e-3), {90.F, 40.F, 120.F, 60.F})) << i;
  }
}

TEST(Frames, MistakesAreNamedAndWriteNothing) {
  const std::vector<uint8_t> bytes(24);
  std::vector<float> tensor(12, 7);
  const auto refusal = [&](const std::function<void(strida_frame&, strida_frame_options&)>& spoil) -> std::string {
    strida_frame frame = {STRIDA_NV21, 4, 4, {{bytes.data(), bytes.size()}}};
    strida_frame_options options = {.struct_size = sizeof(options), .width = 2, .height = 2};
    spoil(frame, options);
    EXPECT_NE(strida_frame_to_tensor(&frame, &options, tensor.data(), 48, nullptr), STRIDA_OK);
    EXPECT_THAT(tensor, testing::Each(7));
    return strida_last_error();
  };
#define EXPECT_REFUSAL(change, words)                                                                                 \
  EXPECT_THAT(refusal([&]([[maybe_unused]] strida_frame& f, [[maybe_unused]] strida_frame_options& o) { (change); }), \
              HasSubstr(words))
  EXPECT_REFUSAL(f.planes[0].size_bytes = 23, "follows plane 0 of the frame: it has 7 bytes");
  EXPECT_REFUSAL(f.planes[0].size_bytes = 15, "plane 0 of the frame: it has 15 bytes");
  EXPECT_REFUSAL(f.planes[0].row_stride_bytes = -4, "row stride is -4");
  EXPECT_REFUSAL(f.planes[0].pixel_stride_bytes = -1, "pixel stride is -1");
  EXPECT_REFUSAL(f.planes[0].pixel_stride_bytes = INT32_MAX, "beyond 2 GiB");
  EXPECT_REFUSAL(f.height = INT32_MAX, "beyond 2 GiB");
  EXPECT_REFUSAL(f.planes[0].data = tensor.data(), "overlaps");
  EXPECT_REFUSAL(f.format = STRIDA_YUV_420_888, "plane 1 of the frame: its data is null");
  EXPECT_REFUSAL(f.format = 8, "no pixel format 8");
  EXPECT_REFUSAL(f.encoding = 4, "no YUV encoding");
  EXPECT_REFUSAL(f.width = 0, "0 by 4");
  EXPECT_REFUSAL(o.width = 0, "width and height");
  EXPECT_REFUSAL(o.width = 3, "need 72");
  EXPECT_REFUSAL(o.crop[2] = 1, "is empty or leaves the frame");
  EXPECT_REFUSAL(std::ranges::fill(o.crop, INT32_MAX), "leaves the frame");
  EXPECT_REFUSAL(o.rotation_degrees = 45, "45 degrees");
  EXPECT_REFUSAL(o.fit = 3, "no fit");
  EXPECT_REFUSAL(o.channels = STRIDA_RGBA, "channels");
  EXPECT_REFUSAL(o.layout = 2, "no layout");
  EXPECT_REFUSAL(o.dtype = STRIDA_INT32, "int32");
  EXPECT_REFUSAL(o.scale[0] = 2, "one for each");
  EXPECT_REFUSAL(o.mean[2] = NAN, "finite");
  EXPECT_REFUSAL(o.reserved = 1, "reserved");
  EXPECT_REFUSAL(o.struct_size = 0, "struct_size");
#undef EXPECT_REFUSAL
}

}  // namespace
}  // namespace strida
