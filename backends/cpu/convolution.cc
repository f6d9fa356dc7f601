#include <vector>

#include "cpu/gemm.h"
#include "cpu/kernel.h"
#include "cpu/packing.h"
#include "cpu/spatial.h"

namespace strida::cpu {
namespace {

// With fewer channels than this, a tap is too short a run for the microkernel, so a row of taps is read as one.
constexpr int64_t kFewChannels = 16;

// Shows the windows of a convolution as the rows of a matrix, without copying them. The moving guide numbers the
// positions of [batch, group, output pixels...] in row-major order.
class WindowInput final : public GemmInput {
 public:
  WindowInput(const Convolution& convolution, const Layout& input, const Layout& output, const float* base,
              const float* zeros)
      : spatial_(convolution.window, input, output),
        data_(base + input.offset),
        zeros_(zeros),
        batch_stride_(input.strides[0]),
        groups_(convolution.groups),
        channels_(input.sizes[1] / groups_) {
    const WindowAxis& width = spatial_.width();
    joined_ = channels_ < kFewChannels && width.size > 1 && width.dilation * width.input_stride == channels_;
    taps = spatial_.window_rows() * (joined_ ? 1 : width.size);
    depth = channels_ * (joined_ ? width.size : 1);
    patch_floats = joined_ ? taps * depth : 0;
  }

  void Locate(int64_t first, int64_t step, int64_t rows, const float** table, float* patches) const override {
    const int64_t width = spatial_.width().output_size;
    for (int64_t row = 0; row < rows;) {
      int64_t position = first + row * step;
      const auto take = [&](int64_t size) { return std::exchange(position, position / size) % size; };
      const int64_t x = take(width);
      const int64_t y = take(spatial_.height().output_size);
      const int64_t z = take(spatial_.depth().output_size);
      const int64_t group = take(groups_);
      const float* image = data_ + position * batch_stride_ + group * channels_;
      const int64_t count = step == 1 ? std::min(width - x, rows - row) : 1;
      spatial_.ForEachWindowRow(z, y, [&](int64_t window_row, bool inside, int64_t offset) {
        const int64_t row_taps = joined_ ? 1 : spatial_.width().size;
        for (int64_t tap = 0; tap < row_taps; ++tap) {
          const float** entries = table + (window_row * row_taps + tap) * rows + row;
          if (inside) {
            LocateTap(image + offset, Spatial::Position(spatial_.width(), x, tap), {entries, entries + count}, patches);
          } else {
            std::fill_n(entries, count, zeros_);
          }
        }
      });
      row += count;
    }
  }

 private:
  // For neighbouring output pixels, the first of which reads pixel x of `line`.
  void LocateTap(const float* line, int64_t x, std::span<const float*> entries, float*& patches) const {
    const WindowAxis width = spatial_.width();
    const int64_t end = width.input_size - (joined_ ? (width.size - 1) * width.dilation : 0);
    for (const float*& entry : entries) {
      if (x >= 0 && x < end) {
        entry = line + x * width.input_stride;
      } else {
        entry = joined_ ? Patch(line, x, patches) : zeros_;
      }
      x += width.stride;
    }
  }

  const float* Patch(const float* line, int64_t x, float*& patches) const {
    const WindowAxis& width = spatial_.width();
    const float* patch = patches;
    for (int64_t tap = 0; tap < width.size; ++tap, x += width.dilation) {
      patches = std::copy_n(Spatial::Inside(width, x) ? line + x * width.input_stride : zeros_, channels_, patches);
    }
    return patch;
  }

  Spatial spatial_;
  const float* data_;
  const float* zeros_;
  int64_t batch_stride_;
  int64_t groups_;
  int64_t channels_;
  bool joined_;
};

class ConvolutionKernel final : public Kernel {
 public:
  ConvolutionKernel(Context& context, const Step& step, const Convolution& convolution)
      : Kernel(context, step), convolution_(convolution) {}

  Status Prepare() override {
    STRIDA_TRY(weights_.Prepare(context_, step_.inputs[1], MakePacking()));
    return epilogue_.PrepareWithSink(context_, step_, 1);
  }

  Status Run(Slots slots) override {
    const Packing packing = MakePacking();
    GemmWeights weights{.data = weights_.Find(step_.inputs[1])};
    if (weights.data == nullptr) {
      STRIDA_ASSIGN(weights.data, PackForOneRun(context_, packing, InputBase(1, slots)));
    }
    Layout matrices = Still(output().sizes);
    matrices.sizes[1] = convolution_.groups;
    matrices.strides[1] = packing.MatrixFloats(context_.simd.lanes);
    const Layout pixels = Layout::Dense(matrices.sizes);
    const RowWalker rows(step_, slots, 1, {.moving = pixels, .fixed = matrices}, convolution_.groups);

    zeros_.resize(input(1).sizes[1] * input(1).sizes.back());
    const WindowInput windows(convolution_, input(0), output(), Floats(InputBase(0, slots)), zeros_.data());
    return RunGemm(context_, rows, windows, weights, epilogue_);
  }

  std::string name() const override { return "convolution " + GemmName(context_.simd); }

 private:
  Packing MakePacking() const { return PackingOfFilters(input(1), convolution_.groups, context_.simd.panel_columns); }

  const Convolution& convolution_;
  PackedWeights weights_;
  Epilogue epilogue_;
  std::vector<float> zeros_;
};

}  // namespace

std::unique_ptr<Kernel> MakeKernel(Context& context, const Step& step, const Convolution& convolution) {
  const Dims& weights = step.inputs[1].layout.sizes;
  if (convolution.groups > 1 && weights[0] == convolution.groups && weights[1] == 1) {
    return MakeDepthwiseKernel(context, step, convolution);
  }
  if (auto winograd = MakeWinogradKernelIfFaster(context, step, convolution)) return winograd;
  return std::make_unique<ConvolutionKernel>(context, step, convolution);
}

}  // namespace strida::cpu
