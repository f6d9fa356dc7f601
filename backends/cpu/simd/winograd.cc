#include "cpu/simd/sums.h"

// The transforms of Lavin and Gray, "Fast Algorithms for Convolutional Neural Networks", along one axis and then the
// other.
HWY_BEFORE_NAMESPACE();
namespace strida::cpu::STRIDA_ISA {
namespace {

constexpr float kA = WinogradTransforms::kNear;
constexpr float kB = WinogradTransforms::kFar;
constexpr float kA2 = kA * kA;
constexpr float kB2 = kB * kB;

HWY_INLINE void TransformInput(Vector (&d)[4]) {
  const Vector difference = hn::Sub(d[2], d[1]);
  d[0] = hn::Sub(d[2], d[0]);
  d[3] = hn::Sub(d[3], d[1]);
  d[1] = hn::Add(d[1], d[2]);
  d[2] = difference;
}

HWY_INLINE void TransformInput(Vector (&d)[6]) {
  const auto end = [](Vector first, Vector middle, Vector last) STRIDA_INLINE_LAMBDA {
    return hn::MulAdd(Splat(kA2 * kB2), first, hn::NegMulAdd(Splat(kA2 + kB2), middle, last));
  };
  const Vector near_even = hn::NegMulAdd(Splat(kB2), d[2], d[4]);
  const Vector near_odd = hn::NegMulAdd(Splat(kB2), d[1], d[3]);
  const Vector far_even = hn::NegMulAdd(Splat(kA2), d[2], d[4]);
  const Vector far_odd = hn::NegMulAdd(Splat(kA2), d[1], d[3]);
  d[0] = end(d[0], d[2], d[4]);
  d[5] = end(d[1], d[3], d[5]);
  d[1] = hn::MulAdd(Splat(kA), near_odd, near_even);
  d[2] = hn::NegMulAdd(Splat(kA), near_odd, near_even);
  d[3] = hn::MulAdd(Splat(kB), far_odd, far_even);
  d[4] = hn::NegMulAdd(Splat(kB), far_odd, far_even);
}

// These two leave their results at the front.
template <int kTile>
HWY_INLINE void TransformOutput(Vector (&m)[4]) {
  m[0] = hn::Add(m[0], hn::Add(m[1], m[2]));
  m[1] = hn::Add(hn::Sub(m[1], m[2]), m[3]);
}

template <int kTile>
HWY_INLINE void TransformOutput(Vector (&m)[6]) {
  const Vector near_even = hn::Add(m[1], m[2]);
  const Vector near_odd = hn::Sub(m[1], m[2]);
  const Vector far_even = hn::Add(m[3], m[4]);
  const Vector far_odd = hn::Sub(m[3], m[4]);
  m[0] = hn::Add(m[0], hn::Add(near_even, far_even));
  m[1] =
      hn::MulAdd(Splat(kB), far_odd, kTile == 2 ? hn::MulAdd(Splat(kA), near_odd, m[5]) : hn::Mul(Splat(kA), near_odd));
  m[2] = hn::MulAdd(Splat(kB2), far_even, hn::Mul(Splat(kA2), near_even));
  m[3] = hn::MulAdd(Splat(kB2 * kB), far_odd, hn::MulAdd(Splat(kA2 * kA), near_odd, m[5]));
}

template <int kSide>
void Input(const float* const* pixels, int64_t channels, float* points, int64_t point_stride) {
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

template <int kSide, int kTile>
void Output(const WinogradOutputArgs& args) {
  for (int64_t channel = 0; channel < args.channels; channel += kLanes) {
    Vector rows[kTile][kSide];
    for (int x = 0; x < kSide; ++x) {
      Vector column[kSide];
      STRIDA_UNROLL
      for (int y = 0; y < kSide; ++y) {
        column[y] = Whole().Load(args.points.data + (y * kSide + x) * args.points.stride + channel);
      }
      TransformOutput<kTile>(column);
      STRIDA_UNROLL
      for (int y = 0; y < kTile; ++y) rows[y][x] = column[y];
    }
    for (int64_t y = 0; y < args.height; ++y) {
      Vector row[kSide];
      STRIDA_UNROLL
      for (int x = 0; x < kSide; ++x) row[x] = rows[y][x];
      TransformOutput<kTile>(row);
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
  table.winograd[0] = {.window = 3, .tile = 2, .input = Input<4>, .output = Output<4, 2>};
  table.winograd[1] = {.window = 3, .tile = 4, .input = Input<6>, .output = Output<6, 4>};
  table.winograd[2] = {.window = 5, .tile = 2, .input = Input<6>, .output = Output<6, 2>};
}

}  // namespace strida::cpu::STRIDA_ISA
HWY_AFTER_NAMESPACE();
