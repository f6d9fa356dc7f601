#include "cpu/band.h"
#include "cpu/epilogue.h"
#include "cpu/packing.h"
#include "cpu/spatial.h"

namespace strida::cpu {
namespace {

constexpr int64_t kLines = DepthwiseArgs::kMaxLines;

class DepthwiseKernel final : public BandKernel {
 public:
  DepthwiseKernel(Context& context, const Step& step, const Convolution& convolution)
      : BandKernel(context, step), window_(convolution.window), groups_(convolution.groups) {}

  Status Prepare() override {
    STRIDA_TRY(packed_.Prepare(context_, step_.inputs[1], MakePacking()));
    weights_ = packed_.Find(step_.inputs[1]);
    return epilogue_.PrepareWithSink(context_, step_, 1, Epilogue::kBiasOnly);
  }

  Status Run(Slots slots) override {
    weights_ = packed_.Find(step_.inputs[1]);
    if (weights_ == nullptr) {
      STRIDA_ASSIGN(weights_, PackForOneRun(context_, MakePacking(), InputBase(1, slots)));
    }
    return RunInBands(slots, kLines, ElementCount(window_.size));
  }

  Status PrepareBands(int64_t /*lines*/) override {
    const Spatial spatial(window_, input(0), output());
    const WindowAxis& width = spatial.width();
    if (window_.size.size() > 1) {
      STRIDA_TRY(context_.padding.Reserve((width.input_size - 1) * std::abs(width.input_stride) + input(0).sizes[1]));
    }
    return context_.scratch.Reserve(spatial.window_rows() * kLines * sizeof(float*));
  }

  void RunBand(const Band& band) const override {
    const Spatial spatial(window_, input(0), output(), band.input.lines);
    const WindowAxis& width = spatial.width();
    const float* image = Floats(band.input.data) + band.plane / band.canvas.depth() * input(0).strides[0];
    const int64_t first_zero = (width.input_size - 1) * std::max<int64_t>(-width.input_stride, 0);
    const auto** inputs = reinterpret_cast<const float**>(context_.scratch.part(band.thread));
    DepthwiseArgs args{.inputs = inputs,
                       .window_rows = spatial.window_rows(),
                       .axis = width,
                       .begin = band.pixels.begin,
                       .end = band.pixels.end(),
                       .channels = output().sizes[1],
                       .group_inputs = input(1).sizes[1],
                       .group_outputs = output().sizes[1] / groups_,
                       .weights = weights_};
    for (int64_t y = band.lines.begin; y < band.lines.end(); y += kLines) {
      args.lines = std::min(kLines, band.lines.end() - y);
      std::array<Rows, kLines> rows;
      for (int64_t l = 0; l < args.lines; ++l) {
        rows[l] = band.canvas.At(band.plane, y + l, args.begin);
        args.outputs[l] = rows[l].output();
        spatial.ForEachWindowRow(
            band.plane % band.canvas.depth(), y + l, [&](int64_t row, bool inside, int64_t offset) {
              inputs[row * kLines + l] = inside ? image + offset : context_.padding.data() + first_zero;
            });
      }
      args.sink = epilogue_.MakeSink(rows[0], 0);
      context_.simd.depthwise(args);
      for (int64_t l = 0; l < args.lines; ++l)
        epilogue_.Finish(rows[l], band.pixels.size, 0, args.channels, band.thread);
    }
  }

  std::string name() const override { return Format("depthwise {}", Join(window_.size, "x")); }

 private:
  // A panel for each vector of channels, with the group's inputs before the last axis of the window.
  Packing MakePacking() const {
    Packing packing = PackingOfFilters(input(1), 1, context_.simd.lanes);
    for (Dims* dims : {&packing.source.sizes, &packing.source.strides}) std::swap(dims->end()[-2], dims->end()[-3]);
    return packing;
  }

  const Window& window_;
  int64_t groups_;
  PackedWeights packed_;
  const float* weights_ = nullptr;  // For this run.
  Epilogue epilogue_;
};

}  // namespace

bool IsDepthwise(const Context& context, const Step& step, const Convolution& convolution) {
  const Dims& weights = step.inputs[1].layout.sizes;
  const int64_t outputs = weights[0] / convolution.groups;
  const bool fit = outputs == 1 || (outputs > 0 && outputs < context.simd.lanes && context.simd.lanes % outputs == 0);
  return convolution.groups > 1 && weights[1] <= outputs && fit;
}

std::unique_ptr<Kernel> MakeDepthwiseKernel(Context& context, const Step& step, const Convolution& convolution) {
  return std::make_unique<DepthwiseKernel>(context, step, convolution);
}

}  // namespace strida::cpu
