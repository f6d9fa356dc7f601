#include "cpu/simd/sums.h"

HWY_BEFORE_NAMESPACE();
namespace strida::cpu::STRIDA_ISA {
namespace {

constexpr int kPixels = 8;  // Of the output, in registers at a time.

// Whether a position is in [0, size), in one comparison.
HWY_INLINE bool Inside(int64_t position, int64_t size) {
  return static_cast<uint64_t>(position) < static_cast<uint64_t>(size);
}

// Adds one row of the window to the sums of neighbouring pixels, the first of which starts at input pixel x. Only the
// input pixels below `end` are read. With a known size and stride, each is loaded once for all the sums that use it.
template <int kSize, int kStride, bool kChecked, typename Lanes>
HWY_INLINE void AddWindowRow(const WindowAxis& axis, const float* input, int64_t x, int64_t end, FloatRows weights,
                             Lanes lanes, Vector (&sums)[kPixels][1]) {
  const int64_t input_stride = axis.input_stride;
  if constexpr (kSize == 0) {
    for (int64_t tap = 0; tap < axis.size; ++tap, x += axis.dilation) {
      const Vector weight = Whole().Load(weights.data + tap * weights.stride);
      STRIDA_UNROLL
      for (int p = 0; p < kPixels; ++p) {
        const int64_t at = x + p * axis.stride;
        if (Inside(at, end)) sums[p][0] = hn::MulAdd(lanes.Load(input + at * input_stride), weight, sums[p][0]);
      }
    }
  } else {
    Vector taps[kSize];
    STRIDA_UNROLL
    for (int tap = 0; tap < kSize; ++tap) taps[tap] = Whole().Load(weights.data + tap * weights.stride);
    int64_t offset = x * input_stride;
    STRIDA_UNROLL
    for (int i = 0; i < (kPixels - 1) * kStride + kSize; ++i, offset += input_stride) {
      if (kChecked && !Inside(x + i, end)) continue;
      const Vector pixel = lanes.Load(input + offset);
      STRIDA_UNROLL
      for (int tap = 0; tap < kSize; ++tap) {
        const int p = (i - tap) / kStride;
        if (i >= tap && (i - tap) % kStride == 0 && p < kPixels) sums[p][0] = hn::MulAdd(pixel, taps[tap], sums[p][0]);
      }
    }
  }
}

template <int kSize, int kStride, bool kChecked>
HWY_NOINLINE void ConvolvePixels(const SlideArgs& args, int64_t pixel, int64_t count, int64_t x, int64_t end) {
  for (int64_t channel = 0; channel < args.channels; channel += kLanes) {
    const Part lanes{std::min(kLanes, args.channels - channel)};
    Vector at[kPixels][1];
    Sums<kPixels, 1, Part> sums{pixel - args.begin, channel, kChecked ? count : kPixels, lanes, at};
    sums.Start(args.sink);
    for (int64_t r = 0; r < args.row_count; ++r) {
      const WindowRow& row = args.rows[r];
      const FloatRows weights{args.weights.data + row.first_tap * args.weights.stride + channel, args.weights.stride};
      AddWindowRow<kSize, kStride, kChecked>(args.axis, row.input + channel, x, end, weights, lanes, at);
    }
    sums.Finish(args.sink);
  }
}

// A size of 0 stands for any window.
template <int kSize, int kStride>
void Convolve(const SlideArgs& args) {
  const WindowAxis& axis = args.axis;
  for (int64_t pixel = args.begin; pixel < args.end; pixel += kPixels) {
    const int64_t count = std::min<int64_t>(kPixels, args.end - pixel);
    const int64_t x = pixel * axis.stride - axis.pad;
    const int64_t end = x + (count - 1) * axis.stride + (axis.size - 1) * axis.dilation + 1;
    if (kSize != 0 && count == kPixels && x >= 0 && end <= axis.input_size) {
      ConvolvePixels<kSize, kStride, kSize == 0>(args, pixel, count, x, end);
    } else {
      ConvolvePixels<kSize, kStride, true>(args, pixel, count, x, std::clamp<int64_t>(end, 0, axis.input_size));
    }
  }
}

void Depthwise(const SlideArgs& args) {
  const WindowAxis& axis = args.axis;
  if (axis.dilation == 1 && axis.stride <= 2) {
    if (axis.size == 3) return axis.stride == 1 ? Convolve<3, 1>(args) : Convolve<3, 2>(args);
    if (axis.size == 5) return axis.stride == 1 ? Convolve<5, 1>(args) : Convolve<5, 2>(args);
    if (axis.size == 7 && axis.stride == 1) return Convolve<7, 1>(args);
  }
  Convolve<0, 0>(args);
}

// Pools kVectors vectors of channels over `taps` taps, the first of which is `offset` into each row.
template <bool kMax, int kVectors, typename Lanes>
HWY_INLINE void PoolChannels(const SlideArgs& args, int64_t offset, int64_t taps, float scale, Lanes lanes,
                             float* output) {
  const int64_t tap_stride = args.axis.dilation * args.axis.input_stride;
  Vector totals[kVectors];
  STRIDA_UNROLL
  for (Vector& total : totals) total = Splat(kMax ? -kInfinity : 0);
  for (int64_t r = 0; r < args.row_count; ++r) {
    for (int64_t tap = 0; tap < taps; ++tap) {
      const float* input = args.rows[r].input + offset + tap * tap_stride;
      STRIDA_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        const Vector value = lanes.Load(input + v * kLanes);
        totals[v] = kMax ? Larger(value, totals[v]) : hn::Add(value, totals[v]);
      }
    }
  }
  STRIDA_UNROLL
  for (int v = 0; v < kVectors; ++v) {
    lanes.Store(kMax ? totals[v] : hn::Mul(totals[v], Splat(scale)), output + v * kLanes);
  }
}

template <bool kMax>
void Pool(const SlideArgs& args) {
  constexpr int kVectors = 4;
  const WindowAxis& axis = args.axis;
  for (int64_t pixel = args.begin; pixel < args.end; ++pixel) {
    int64_t x = pixel * axis.stride - axis.pad;
    int64_t taps = axis.size;
    for (; taps > 0 && x < 0; --taps) x += axis.dilation;
    while (taps > 0 && x + (taps - 1) * axis.dilation >= axis.input_size) --taps;
    const int64_t offset = x * axis.input_stride;
    const float scale = kMax ? 1 : args.row_scale * args.scales[pixel];
    float* output = args.sink.output + (pixel - args.begin) * args.sink.output_stride;
    int64_t channel = 0;
    for (; channel + kVectors * kLanes <= args.channels; channel += kVectors * kLanes) {
      PoolChannels<kMax, kVectors>(args, offset + channel, taps, scale, Whole(), output + channel);
    }
    ForEachVector(channel, args.channels, [&](int64_t c, auto lanes) STRIDA_INLINE_LAMBDA {
      PoolChannels<kMax, 1>(args, offset + c, taps, scale, lanes, output + c);
    });
  }
}

}  // namespace

void AddSliding(Microkernels& table) {
  table.depthwise = Depthwise;
  table.max_pool = Pool<true>;
  table.average_pool = Pool<false>;
}

}  // namespace strida::cpu::STRIDA_ISA
HWY_AFTER_NAMESPACE();
