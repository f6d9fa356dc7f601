#include "cpu/kernel.h"
#include "region/walker.h"

namespace strida::cpu {
namespace {

class ResampleKernel final : public Kernel {
 public:
  ResampleKernel(Context& context, const Step& step, const Resample& resample)
      : Kernel(context, step), axis_(resample.axis) {}

  Status Run(Slots slots) override {
    Layout source = input(0);
    source.strides[axis_] = 0;
    const Layout taps = AlongAxis(input(1));
    const Layout weights = AlongAxis(input(2));
    const Walker walker(std::array<const Layout*, 4>{&output(), &source, &taps, &weights});
    const bool vectors = walker.inner_stride(0) == 1 && walker.inner_stride(1) == 1 && walker.inner_stride(2) == 0 &&
                         walker.inner_stride(3) == 0;
    const Line origin{Floats(OutputBase(slots)), Floats(InputBase(0, slots)),
                      reinterpret_cast<const int32_t*>(InputBase(1, slots)), Floats(InputBase(2, slots))};
    context_.pool.ParallelFor(walker.count(), Grain(tap_count()), [&](int64_t begin, int64_t end, int /*thread*/) {
      walker.ForEachRun(begin, end, [&](const Walker::Offsets& at, int64_t length) {
        const Line line{origin.output + at[0], origin.input + at[1], origin.taps + at[2], origin.weights + at[3]};
        vectors ? BlendRuns(line, length) : BlendElements(line, walker, length);
      });
    });
    return {};
  }

 private:
  struct Line {
    float* output;
    const float* input;
    const int32_t* taps;
    const float* weights;
  };

  int64_t tap_count() const { return input(1).sizes[1]; }

  // A table's first column, over the output's axes.
  Layout AlongAxis(const Layout& table) const {
    Layout layout = Still(output().sizes);
    layout.offset = table.offset;
    layout.strides[axis_] = table.strides[0];
    return layout;
  }

  void BlendRuns(const Line& line, int64_t length) const {
    bool started = false;
    for (int64_t t = 0; t < tap_count(); ++t) {
      const float weight = line.weights[t * input(2).strides[1]];
      if (weight == 0) continue;
      const float* run = line.input + line.taps[t * input(1).strides[1]] * input(0).strides[axis_];
      context_.simd.add_scaled(run, weight, std::exchange(started, true), line.output, length);
    }
    if (!started) std::fill_n(line.output, length, 0.0f);
  }

  void BlendElements(const Line& line, const Walker& walker, int64_t length) const {
    const int64_t taps = tap_count();
    const int64_t axis_stride = input(0).strides[axis_];
    const int64_t tap_stride = input(1).strides[1];
    const int64_t weight_stride = input(2).strides[1];
    for (int64_t i = 0; i < length; ++i) {
      float sum = 0;
      for (int64_t t = 0; t < taps; ++t) {
        const float weight = line.weights[i * walker.inner_stride(3) + t * weight_stride];
        const int64_t tap = line.taps[i * walker.inner_stride(2) + t * tap_stride];
        if (weight != 0) sum += weight * line.input[i * walker.inner_stride(1) + tap * axis_stride];
      }
      line.output[i * walker.inner_stride(0)] = sum;
    }
  }

  int axis_;
};

}  // namespace

std::unique_ptr<Kernel> MakeKernel(Context& context, const Step& step, const Resample& resample) {
  return std::make_unique<ResampleKernel>(context, step, resample);
}

}  // namespace strida::cpu
