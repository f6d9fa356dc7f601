#include "cpu/simd/vectors.h"

HWY_BEFORE_NAMESPACE();
namespace strida::cpu::STRIDA_ISA {
namespace {

// Pools kVectors vectors of channels over `taps` taps, the first of which is `offset` into each row.
template <bool kMax, int kVectors, typename Lanes>
HWY_INLINE void PoolChannels(const PoolArgs& args, int64_t offset, int64_t taps, float scale, Lanes lanes,
                             float* output) {
  const int64_t tap_stride = args.axis.dilation * args.axis.input_stride;
  Vector totals[kVectors];
  STRIDA_UNROLL
  for (Vector& total : totals) total = Splat(kMax ? -kInfinity : 0);
  for (const float* line : args.inputs) {
    for (int64_t tap = 0; tap < taps; ++tap) {
      const float* input = line + offset + tap * tap_stride;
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
void Pool(const PoolArgs& args) {
  constexpr int kVectors = 4;
  const WindowAxis& axis = args.axis;
  for (int64_t pixel = args.begin; pixel < args.end; ++pixel) {
    int64_t x = pixel * axis.stride - axis.pad;
    int64_t taps = axis.size;
    for (; taps > 0 && x < 0; --taps) x += axis.dilation;
    while (taps > 0 && x + (taps - 1) * axis.dilation >= axis.input_size) --taps;
    const int64_t offset = x * axis.input_stride;
    const float scale = kMax ? 1 : args.line_scale * args.scales[pixel];
    float* output = args.output + (pixel - args.begin) * args.output_stride;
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

void AddPools(Microkernels& table) {
  table.max_pool = Pool<true>;
  table.average_pool = Pool<false>;
}

}  // namespace strida::cpu::STRIDA_ISA
HWY_AFTER_NAMESPACE();
