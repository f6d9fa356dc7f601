#include <cmath>
#include <optional>
#include <vector>

#include "cpu/band.h"
#include "cpu/spatial.h"

namespace strida::cpu {
namespace {

// Wider windows may be nearly all padding, so they are cut down to the input, pixel by pixel.
constexpr int64_t kMaxWholeWindow = 64;

int64_t MostInsideRows(const Spatial& spatial) {
  return Spatial::MostInsideTaps(spatial.depth()) * Spatial::MostInsideTaps(spatial.height());
}

// Calls visit(axis, pixels) for parts of some pixels of a line, with a window that reads the same elements there.
template <typename Visit>
void ForEachCutWindow(const WindowAxis& width, const Range& pixels, const Visit& visit) {
  const bool cuts = width.size > kMaxWholeWindow;
  const int64_t step = cuts ? 1 : pixels.size;
  for (int64_t pixel = pixels.begin; pixel < pixels.end(); pixel += step) {
    const Range taps = cuts ? Spatial::InsideTaps(width, pixel) : Range(0, width.size);
    WindowAxis cut = width;
    cut.size = taps.size;
    cut.pad -= taps.begin * width.dilation;
    visit(cut, Range(pixel, pixel + step));
  }
}

class PoolKernel final : public BandKernel {
 public:
  PoolKernel(Context& context, const Step& step, const Pool& pool) : BandKernel(context, step), pool_(pool) {}

  Status Run(Slots slots) override {
    const Spatial spatial(pool_.window, input(0), output());
    return RunInBands(slots, 1, MostInsideRows(spatial) * Spatial::MostInsideTaps(spatial.width()));
  }

  Status PrepareBands(int64_t /*lines*/) override {
    const Spatial spatial(pool_.window, input(0), output());
    for (int axis = 0; axis < Spatial::kAxes && pool_.kind == Pool::kAverage; ++axis) FindScales(spatial, axis);
    return context_.scratch.Reserve(MostInsideRows(spatial) * sizeof(float*));
  }

  void RunBand(const Band& band) const override {
    const Spatial spatial(pool_.window, input(0), output(), band.input.lines);
    if (step_.inputs[0].type != DType::kFloat32) return PoolBytes(spatial, band);
    const float* image = Floats(band.input.data) + band.plane / band.canvas.depth() * input(0).strides[0];
    for (int64_t y = band.lines.begin; y < band.lines.end(); ++y) {
      const Line line{image, band.plane % band.canvas.depth(), y, band.canvas.At(band.plane, y, band.pixels.begin)};
      if (pool_.kind == Pool::kArgMax) {
        FindLargest(spatial, line, band.pixels);
      } else {
        PoolLine(spatial, line, band);
      }
    }
  }

 private:
  // Of the output.
  struct Line {
    const float* image;
    int64_t z;
    int64_t y;
    Rows rows;
  };

  void PoolLine(const Spatial& spatial, const Line& line, const Band& band) const {
    const auto** inputs = reinterpret_cast<const float**>(context_.scratch.part(band.thread));
    size_t count = 0;
    spatial.ForEachInsideRow(
        line.z, line.y, [&](int64_t /*z*/, int64_t /*y*/, int64_t offset) { inputs[count++] = line.image + offset; });
    const bool averages = pool_.kind == Pool::kAverage;
    const auto pool = averages ? context_.simd.average_pool : context_.simd.max_pool;
    ForEachCutWindow(spatial.width(), band.pixels, [&](const WindowAxis& width, const Range& pixels) {
      pool({.inputs = {inputs, count},
            .axis = width,
            .begin = pixels.begin,
            .end = pixels.end(),
            .channels = output().sizes[1],
            .scales = scales_[2].data(),
            .line_scale = averages ? scales_[0][line.z] * scales_[1][line.y] : 1,
            .output = line.rows.output() + (pixels.begin - band.pixels.begin) * line.rows.output_stride(),
            .output_stride = line.rows.output_stride()});
    });
  }

  // A tap at a time, for all the pixels of a line that have it.
  void PoolBytes(const Spatial& spatial, const Band& band) const {
    const TileFunction larger = context_.simd.find_typed_op(MapOp::kMax, DType::kUint8, DType::kUint8);
    std::byte* const image = band.input.data + band.plane / band.canvas.depth() * input(0).strides[0];
    std::byte lowest{0};
    for (int64_t y = band.lines.begin; y < band.lines.end(); ++y) {
      const Strided line = band.canvas.At(band.plane, y, band.pixels.begin).matrices[0];
      context_.Copier(1)({&lowest, 0, 0}, line, band.pixels.size, output().sizes[1]);
      ForEachCutWindow(spatial.width(), band.pixels, [&](const WindowAxis& width, const Range& some) {
        spatial.ForEachInsideRow(
            band.plane % band.canvas.depth(), y, [&](int64_t /*z*/, int64_t /*y*/, int64_t offset) {
              for (int64_t tap = 0; tap < width.size; ++tap) {
                const Range pixels = Spatial::InsidePixels(width, some, tap, tap);
                if (pixels.size == 0) continue;
                const Tile to{line.data + (pixels.begin - band.pixels.begin) * line.row_stride, line.row_stride, -1};
                const Tile from{image + offset + Spatial::Position(width, pixels.begin, tap) * width.input_stride,
                                width.stride * width.input_stride, -1};
                larger({.rows = pixels.size, .columns = output().sizes[1], .output = to, .inputs = {to, from}});
              }
            });
      });
    }
  }

  void FindLargest(const Spatial& spatial, const Line& line, const Range& pixels) const {
    auto* positions = reinterpret_cast<int64_t*>(line.rows.matrices[0].data);
    for (int64_t pixel = pixels.begin; pixel < pixels.end(); ++pixel, positions += line.rows.output_stride()) {
      for (int64_t channel = 0; channel < output().sizes[1]; ++channel) {
        positions[channel] = PositionOfLargest(spatial, line, pixel, channel);
      }
    }
  }

  // The first NaN counts as the largest.
  static int64_t PositionOfLargest(const Spatial& spatial, const Line& line, int64_t pixel, int64_t channel) {
    const WindowAxis& height = spatial.height();
    const WindowAxis& width = spatial.width();
    std::optional<float> largest;
    int64_t position = 0;
    const Range taps = Spatial::InsideTaps(width, pixel);
    spatial.ForEachInsideRow(line.z, line.y, [&](int64_t z, int64_t y, int64_t offset) {
      for (int64_t tap = taps.begin; tap < taps.end(); ++tap) {
        const int64_t x = Spatial::Position(width, pixel, tap);
        const float value = line.image[offset + x * width.input_stride + channel];
        if (largest && (value <= *largest || std::isnan(*largest))) continue;
        largest = value;
        position = (z * height.input_size + y) * width.input_size + x;
      }
    });
    return position;
  }

  // The reciprocal of the number of taps that count, at each output position along one axis.
  void FindScales(const Spatial& spatial, int axis) {
    const WindowAxis& window = spatial.axes[axis];
    const int own_axis = axis - (Spatial::kAxes - pool_.window.size.size());
    const int64_t begin = own_axis < 0 ? 0 : -pool_.counted_before[own_axis];
    const int64_t end = window.input_size + (own_axis < 0 ? 0 : pool_.counted_after[own_axis]);
    scales_[axis].resize(window.output_size);
    for (int64_t i = 0; i < window.output_size; ++i) {
      const int64_t count = Spatial::TapsWithin(window, i, begin, end).size;
      scales_[axis][i] = count == 0 ? 0 : 1 / static_cast<float>(count);
    }
  }

  const Pool& pool_;
  std::array<std::vector<float>, Spatial::kAxes> scales_;
};

}  // namespace

std::unique_ptr<Kernel> MakeKernel(Context& context, const Step& step, const Pool& pool) {
  return std::make_unique<PoolKernel>(context, step, pool);
}

}  // namespace strida::cpu
