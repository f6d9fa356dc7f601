#include "cpu/simd/sums.h"

// The transforms of Lavin and Gray, "Fast Algorithms for Convolutional Neural Networks", along one axis and then the
// other.
HWY_BEFORE_NAMESPACE();
namespace strida::cpu::STRIDA_ISA {
namespace {

HWY_INLINE void TransformInput(Vector (&d)[4]) {
  const Vector difference = hn::Sub(d[2], d[1]);
  d[0] = hn::Sub(d[0], d[2]);
  d[3] = hn::Sub(d[1], d[3]);
  d[1] = hn::Add(d[1], d[2]);
  d[2] = difference;
}

HWY_INLINE void TransformInput(Vector (&d)[6]) {
  const Vector four = Splat(4);
  const Vector near_even = hn::NegMulAdd(four, d[2], d[4]);
  const Vector near_odd = hn::NegMulAdd(four, d[1], d[3]);
  const Vector far_even = hn::Sub(d[4], d[2]);
  const Vector far_odd = hn::Sub(d[3], d[1]);
  d[0] = hn::MulAdd(four, hn::Sub(d[0], d[2]), far_even);
  d[5] = hn::NegMulAdd(four, far_odd, hn::Sub(d[5], d[3]));
  d[1] = hn::Add(near_even, near_odd);
  d[2] = hn::Sub(near_even, near_odd);
  d[3] = hn::MulAdd(Splat(2), far_odd, far_even);
  d[4] = hn::NegMulAdd(Splat(2), far_odd, far_even);
}

// These two leave their results at the front.
HWY_INLINE void TransformOutput(Vector (&m)[4]) {
  m[0] = hn::Add(m[0], hn::Add(m[1], m[2]));
  m[1] = hn::Sub(hn::Sub(m[1], m[2]), m[3]);
}

HWY_INLINE void TransformOutput(Vector (&m)[6]) {
  const Vector near_even = hn::Add(m[1], m[2]);
  const Vector near_odd = hn::Sub(m[1], m[2]);
  const Vector far_even = hn::Add(m[3], m[4]);
  const Vector far_odd = hn::Sub(m[3], m[4]);
  m[0] = hn::Add(m[0], hn::Add(near_even, far_even));
  m[1] = hn::MulAdd(Splat(2), far_odd, near_odd);
  m[2] = hn::MulAdd(Splat(4), far_even, near_even);
  m[3] = hn::Add(hn::MulAdd(Splat(8), far_odd, near_odd), m[5]);
}

template <int kTile>
void Input(const float* const* pixels, int64_t channels, float* points, int64_t point_stride) {
  constexpr int kSide = kTile + 2;
  for (int64_t channel = 0; channel < channels; channel += kLanes) {
    const Part lanes{std::min(kLanes, channels - channel)};
    Vector rows[kSide][kSide];
    for (int x = 0; x < kSide; ++x) {
      Vector column[kSide];
      STRIDA_UNROLL
      for (int y = 0; y < kSide; ++y) column[y] = lanes.Load(pixels[y * kSide + x] + channel);
      TransformInput(column);
      STRIDA_UNROLL
      for (int y = 0; y < kSide; ++y) rows[y][x] = column[y];
    }
    for (int y = 0; y < kSide; ++y) {
      Vector row[kSide];
      STRIDA_UNROLL
      for (int x = 0; x < kSide; ++x) row[x] = rows[y][x];
      TransformInput(row);
      STRIDA_UNROLL
      for (int x = 0; x < kSide; ++x) Whole().Store(row[x], points + (y * kSide + x) * point_stride + channel);
    }
  }
}

template <int kTile>
void Output(const WinogradOutputArgs& args) {
  constexpr int kSide = kTile + 2;
  for (int64_t channel = 0; channel < args.channels; channel += kLanes) {
    Vector rows[kTile][kSide];
    for (int x = 0; x < kSide; ++x) {
      Vector column[kSide];
      STRIDA_UNROLL
      for (int y = 0; y < kSide; ++y) {
        column[y] = Whole().Load(args.points.data + (y * kSide + x) * args.points.stride + channel);
      }
      TransformOutput(column);
      STRIDA_UNROLL
      for (int y = 0; y < kTile; ++y) rows[y][x] = column[y];
    }
    for (int64_t y = 0; y < args.height; ++y) {
      Vector row[kSide];
      STRIDA_UNROLL
      for (int x = 0; x < kSide; ++x) row[x] = rows[y][x];
      TransformOutput(row);
      Vector at[kTile][1];
      Sums<kTile, 1, Part> sums{args.pixel, channel, args.width, {std::min(kLanes, args.channels - channel)}, at};
      sums.Start(args.lines[y]);
      STRIDA_UNROLL
      for (int x = 0; x < kTile; ++x) at[x][0] = hn::Add(at[x][0], row[x]);
      sums.Finish(args.lines[y]);
    }
  }
}

}  // namespace

void AddWinograd(Microkernels& table) {
  table.winograd_2x2 = {.input = Input<2>, .output = Output<2>};
  table.winograd_4x4 = {.input = Input<4>, .output = Output<4>};
}

}  // namespace strida::cpu::STRIDA_ISA
HWY_AFTER_NAMESPACE();
