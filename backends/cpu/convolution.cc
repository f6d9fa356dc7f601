#include "cpu/band.h"
#include "cpu/gemm.h"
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
  WindowInput(const Convolution& convolution, const Layout& input, const Layout& output, const Ring& ring,
              const float* zeros)
      : spatial_(convolution.window, input, output, ring.lines),
        data_(Floats(ring.data)),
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
      const Spatial::Pixel pixel = spatial_.PixelAt(first + row * step, groups_);
      const int64_t x = pixel.x;
      const float* image = data_ + pixel.image * batch_stride_ + pixel.group * channels_;
      const int64_t count = step == 1 ? std::min(width - x, rows - row) : 1;
      spatial_.ForEachWindowRow(pixel.z, pixel.y, [&](int64_t window_row, bool inside, int64_t offset) {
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
    const auto outside = [&](int64_t i) { entries[i] = joined_ ? Patch(line, x + i * width.stride, patches) : zeros_; };
    int64_t first = 0;
    int64_t past = std::ssize(entries);
    while (first < past && x + first * width.stride < 0) outside(first++);
    while (first < past && x + (past - 1) * width.stride >= end) outside(--past);
    const int64_t step = width.stride * width.input_stride;
    for (int64_t i = first; i < past; ++i) entries[i] = line + (x * width.input_stride + i * step);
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

class ConvolutionKernel final : public BandKernel {
 public:
  ConvolutionKernel(Context& context, const Step& step, const Convolution& convolution)
      : BandKernel(context, step), convolution_(convolution) {}

  Status Prepare() override {
    STRIDA_TRY(CodedPanels::Serves(context_, step_) ? coded_.emplace().Prepare(context_, step_)
                                                    : weights_.Prepare(context_, step_.inputs[1], MakePacking()));
    return epilogue_.PrepareWithSink(context_, step_, 1);
  }

  Status Run(Slots slots) override {
    const Packing packing = MakePacking();
    GemmWeights weights{.data = weights_.Find(step_.inputs[1]), .coded = coded()};
    if (weights.data == nullptr && !coded_) {
      STRIDA_ASSIGN(weights.data, PackForOneRun(context_, packing, InputBase(1, slots)));
    }
    Layout matrices = Still(output().sizes);
    matrices.sizes[1] = convolution_.groups;
    matrices.strides[1] = GroupStride(packing);
    const Layout pixels = Layout::Dense(matrices.sizes);
    const RowWalker rows(step_, slots, 1, {.moving = pixels, .fixed = matrices}, convolution_.groups);

    STRIDA_TRY(ReserveZeros());
    return RunGemm(context_, rows, Windows(WholeOf(step_.inputs[0], slots)), weights, epilogue_);
  }

  Status PrepareBands(int64_t /*lines*/) override {
    STRIDA_TRY(ReserveZeros());
    group_stride_ = GroupStride(MakePacking());
    band_weights_ = {.data = weights_.Find(step_.inputs[1]), .coded = coded()};
    return Gemm(context_, Windows({}), band_weights_, epilogue_, Gemm::kBlockRows, columns()).Reserve(Gemm::kBlockRows);
  }

  void RunBand(const Band& band) const override {
    const Canvas& canvas = band.canvas;
    const WindowInput windows = Windows(band.input);
    const Gemm gemm(context_, windows, band_weights_, epilogue_, Gemm::kBlockRows, columns());
    canvas.ForEachRun(band.lines, [&](int64_t y, int64_t pixels) {
      const int64_t blocks = CeilDiv(pixels, Gemm::kBlockRows);
      for (int64_t block = 0; block < blocks; ++block) {
        const Range range(pixels, blocks, block);
        for (int64_t group = 0; group < convolution_.groups; ++group) {
          Rows rows = canvas.At(band.plane, y, range.begin, group * columns());
          rows.moving =
              ((band.plane * convolution_.groups + group) * canvas.height() + y) * canvas.width() + range.begin;
          rows.fixed = group * group_stride_;
          gemm.RunBlock(rows, 1, range.size, {0, gemm.panels()}, band.thread);
        }
      }
    });
  }

  std::string name() const override { return "convolution " + GemmName(context_.simd, coded()); }
  bool multiplies_halves() const override { return coded_ && coded_->normalized(); }

 private:
  const CodedPanels* coded() const { return coded_ ? &*coded_ : nullptr; }
  int64_t GroupStride(const Packing& packing) const { return coded_ ? 1 : packing.MatrixFloats(context_.simd.lanes); }
  int64_t columns() const { return output().sizes[1] / convolution_.groups; }
  Status ReserveZeros() {
    return context_.padding.Reserve(input(0).sizes[1] / convolution_.groups * input(1).sizes.back());
  }
  WindowInput Windows(const Ring& ring) const {
    return {convolution_, input(0), output(), ring, context_.padding.data()};
  }
  Packing MakePacking() const { return PackingOfFilters(input(1), convolution_.groups, context_.simd.panel_columns); }

  const Convolution& convolution_;
  std::optional<CodedPanels> coded_;
  PackedWeights weights_;
  Epilogue epilogue_;
  GemmWeights band_weights_{};
  int64_t group_stride_ = 0;
};

}  // namespace

std::unique_ptr<Kernel> MakeKernel(Context& context, const Step& step, const Convolution& convolution) {
  if (KeepsKernel("integer") && convolution.coding == Coding::kIntegers) {
    return IsIntegerDepthwise(step, convolution) ? MakeIntegerDepthwiseKernel(context, step, convolution)
                                                 : MakeIntegerGemmKernel(context, step);
  }
  if (convolution.coding == Coding::kPlain && IsDepthwise(context, step, convolution)) {
    return MakeDepthwiseKernel(context, step, convolution);
  }
  if constexpr (KeepsKernel("winograd")) {
    const WinogradTransforms* winograd = step.inputs[1].constant ? ChooseWinograd(context, step, convolution) : nullptr;
    if (winograd != nullptr) return MakeWinogradKernel(context, step, convolution, *winograd);
  }
  return std::make_unique<ConvolutionKernel>(context, step, convolution);
}

}  // namespace strida::cpu
