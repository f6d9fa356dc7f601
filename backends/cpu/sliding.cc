#include <cmath>
#include <optional>
#include <vector>

#include "cpu/epilogue.h"
#include "cpu/kernel.h"
#include "cpu/packing.h"
#include "cpu/spatial.h"

// Depthwise convolution and pooling, in which each channel slides its own window.
namespace strida::cpu {
namespace {

// A job writes about this many floats, which its epilogue then finds in the first-level cache.
constexpr int64_t kJobFloats = 4096;
constexpr int64_t kPixelMultiple = 8;

class SlidingKernel : public Kernel {
 protected:
  // A piece of one row of the output.
  struct Job {
    SlideArgs args;
    Rows rows;
    int64_t z;
    int64_t y;
    int thread;
  };

  using Kernel::Kernel;

  template <typename Compute>
  Status Slide(const Spatial& spatial, Slots slots, const Compute& compute) {
    const RowWalker walker = WalkLines(step_, slots);
    const int64_t width = walker.run_length();
    const int64_t job_pixels = RoundUp(CeilDiv(kJobFloats, walker.columns()), kPixelMultiple);
    const int64_t pieces = CeilDiv(width, job_pixels);
    STRIDA_TRY(context_.scratch.Reserve(spatial.window_rows() * sizeof(WindowRow)));
    const float* data = Floats(InputBase(0, slots)) + input(0).offset;
    const int64_t grain = Grain(std::min(width, job_pixels) * walker.columns() * spatial.window_rows());
    context_.pool.ParallelFor(walker.runs() * pieces, grain, [&](int64_t begin, int64_t end, int thread) {
      for (int64_t i = begin; i < end; ++i) {
        const int64_t x = i % pieces * job_pixels;
        Job job{.args = {.axis = spatial.width(),
                         .begin = x,
                         .end = std::min(width, x + job_pixels),
                         .channels = walker.columns()},
                .rows = walker.At(i / pieces, x),
                .thread = thread};
        job.args.sink = {.output = job.rows.output(), .output_stride = job.rows.output_stride()};
        FindWindowRows(spatial, data, job);
        compute(job);
      }
    });
    return {};
  }

 private:
  void FindWindowRows(const Spatial& spatial, const float* data, Job& job) const {
    const int64_t plane = job.rows.fixed / spatial.height().output_size;
    job.y = job.rows.fixed % spatial.height().output_size;
    job.z = plane % spatial.depth().output_size;
    const float* image = data + plane / spatial.depth().output_size * input(0).strides[0];
    auto* rows = reinterpret_cast<WindowRow*>(context_.scratch.part(job.thread));
    job.args.rows = rows;
    spatial.ForEachWindowRow(job.z, job.y, [&](int64_t row, bool inside, int64_t offset) {
      if (inside) rows[job.args.row_count++] = {.input = image + offset, .first_tap = row * spatial.width().size};
    });
  }
};

class DepthwiseKernel final : public SlidingKernel {
 public:
  DepthwiseKernel(Context& context, const Step& step, const Convolution& convolution)
      : SlidingKernel(context, step), window_(convolution.window) {}

  Status Prepare() override {
    STRIDA_TRY(weights_.Prepare(context_, step_.inputs[1], MakePacking()));
    return epilogue_.PrepareWithSink(context_, step_, 1);
  }

  Status Run(Slots slots) override {
    FloatRows weights{weights_.Find(step_.inputs[1]), padded_channels()};
    if (weights.data == nullptr) {
      STRIDA_ASSIGN(weights.data, PackForOneRun(context_, MakePacking(), InputBase(1, slots)));
    }
    return Slide(Spatial(window_, input(0), output()), slots, [&](Job& job) {
      job.args.weights = weights;
      job.args.sink = epilogue_.MakeSink(job.rows, 0);
      context_.simd.depthwise(job.args);
      epilogue_.Finish(job.rows, job.args.end - job.args.begin, 0, job.args.channels, job.thread);
    });
  }

  std::string name() const override { return Format("depthwise {}", Join(window_.size, "x")); }

 private:
  int64_t padded_channels() const { return RoundUp(output().sizes[1], context_.simd.lanes); }

  // The weights as one panel of [1, window..., channel].
  Packing MakePacking() const {
    Layout source = input(1);
    std::rotate(source.sizes.begin(), source.sizes.begin() + 1, source.sizes.end());
    std::rotate(source.strides.begin(), source.strides.begin() + 1, source.strides.end());
    return {.source = source, .panel_columns = padded_channels()};
  }

  const Window& window_;
  PackedWeights weights_;
  Epilogue epilogue_;
};

class PoolKernel final : public SlidingKernel {
 public:
  PoolKernel(Context& context, const Step& step, const Pool& pool) : SlidingKernel(context, step), pool_(pool) {}

  Status Run(Slots slots) override {
    const Spatial spatial(pool_.window, input(0), output());
    if (pool_.kind == Pool::kMax) return Slide(spatial, slots, [&](Job& job) { context_.simd.max_pool(job.args); });
    if (pool_.kind == Pool::kArgMax) return Slide(spatial, slots, [&](Job& job) { FindLargest(spatial, job); });
    for (int axis = 0; axis < Spatial::kAxes; ++axis) FindScales(spatial, axis);
    return Slide(spatial, slots, [&](Job& job) {
      job.args.row_scale = scales_[0][job.z] * scales_[1][job.y];
      job.args.scales = scales_[2].data();
      context_.simd.average_pool(job.args);
    });
  }

 private:
  static void FindLargest(const Spatial& spatial, const Job& job) {
    auto* output = reinterpret_cast<int64_t*>(job.rows.matrices[0].data);
    for (int64_t pixel = job.args.begin; pixel < job.args.end; ++pixel, output += job.rows.output_stride()) {
      for (int64_t channel = 0; channel < job.args.channels; ++channel) {
        output[channel] = PositionOfLargest(spatial, job, pixel, channel);
      }
    }
  }

  // The first NaN counts as the largest.
  static int64_t PositionOfLargest(const Spatial& spatial, const Job& job, int64_t pixel, int64_t channel) {
    const auto& [depth, height, width] = spatial.axes;
    std::optional<float> largest;
    int64_t position = 0;
    for (const WindowRow& row : std::span(job.args.rows, job.args.row_count)) {
      const int64_t z = Spatial::Position(depth, job.z, row.first_tap / width.size / height.size);
      const int64_t y = Spatial::Position(height, job.y, row.first_tap / width.size % height.size);
      for (int64_t tap = 0; tap < width.size; ++tap) {
        const int64_t x = Spatial::Position(width, pixel, tap);
        if (!Spatial::Inside(width, x)) continue;
        const float value = row.input[x * width.input_stride + channel];
        if (largest && (value <= *largest || std::isnan(*largest))) continue;
        largest = value;
        position = (z * height.input_size + y) * width.input_size + x;
      }
    }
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
      int64_t count = 0;
      for (int64_t tap = 0; tap < window.size; ++tap) {
        const int64_t position = Spatial::Position(window, i, tap);
        if (position >= begin && position < end) ++count;
      }
      scales_[axis][i] = count == 0 ? 0 : 1 / static_cast<float>(count);
    }
  }

  const Pool& pool_;
  std::array<std::vector<float>, Spatial::kAxes> scales_;
};

}  // namespace

std::unique_ptr<Kernel> MakeDepthwiseKernel(Context& context, const Step& step, const Convolution& convolution) {
  return std::make_unique<DepthwiseKernel>(context, step, convolution);
}

std::unique_ptr<Kernel> MakeKernel(Context& context, const Step& step, const Pool& pool) {
  return std::make_unique<PoolKernel>(context, step, pool);
}

}  // namespace strida::cpu
