#include <algorithm>

#include "cpu/simd/bytes.h"

// Products in the float16 arithmetic of arm64. Both factors are scaled by powers of two so that nothing overflows, and
// short runs of products are added up in float32.
HWY_BEFORE_NAMESPACE();
namespace strida::cpu::STRIDA_ISA {

#if HWY_TARGET == HWY_NEON && HWY_ARCH_ARM_A64
namespace {

constexpr int kHalves = 8;
constexpr int kTileRows = 8;
// Weights are at most 1 and rows at most 2^kRowExponent, so a run stays within 2^15.
constexpr int64_t kRun = 64;
constexpr int kRowExponent = 9;

void ToHalves(const GemmArgs& args, const HalfRows& to) {
  for (int64_t r = 0; r < args.rows; ++r) {
    const auto each = [&](const auto& visit) STRIDA_INLINE_LAMBDA {
      for (int64_t tap = 0; tap < args.taps; ++tap) {
        const float* run = args.a[tap * args.a_tap_stride + r];
        ForEachVector(0, args.depth, [&](int64_t k, auto lanes) STRIDA_INLINE_LAMBDA {
          visit(lanes.Load(run + k), tap * args.depth + k);
        });
      }
    };
    Vector largest = Zeros();
    each([&](Vector x, int64_t /*k*/) STRIDA_INLINE_LAMBDA { largest = AtLeast(largest, hn::Abs(x)); });
    const float most = vmaxvq_f32(largest.raw);
    const int exponent = std::isfinite(most) && most > 0 ? std::max(std::ilogb(most) + 1 - kRowExponent, -126) : 0;
    to.scales[r] = std::ldexp(1.0f, exponent);
    uint16_t* row = to.data + r * to.stride;
    each([&](Vector x, int64_t k) STRIDA_INLINE_LAMBDA {
      vst1_u16(row + k, vreinterpret_u16_f16(vcvt_f16_f32(vmulq_n_f32(x.raw, 1 / to.scales[r]))));
    });
    std::fill(row + args.taps * args.depth, row + to.stride, 0);
  }
}

template <int kLane>
HWY_INLINE void MulAddHalves(uint16x8_t& sum, uint16x8_t weights, uint16x8_t factors) {
  constexpr int kFmla = 0x4F001000 | kLane % 4 << 20 | kLane / 4 << 11;
  asm(STRIDA_ARM_INSTRUCTION : "+w"(sum) : "w"(weights), "x"(factors), "i"(kFmla));
}

// Adds one run of products to the totals.
template <int kVectors>
HWY_INLINE void AddRun(const uint16_t* const* a, const uint16_t* b, int64_t width, int64_t first, int64_t end,
                       float32x4_t (&totals)[kTileRows][kPanelVectors]) {
  uint16x8_t sums[kTileRows][kVectors];
  STRIDA_UNROLL
  for (int i = 0; i < kTileRows * kVectors; ++i) sums[i / kVectors][i % kVectors] = vdupq_n_u16(0);
  b += first * width;
  for (int64_t k = first; k < end; k += kHalves) {
    uint16x8_t factors[kTileRows];
    STRIDA_UNROLL
    for (int r = 0; r < kTileRows; ++r) factors[r] = vld1q_u16(a[r] + k);
    ForEachLane<kHalves>([&](auto lane) STRIDA_INLINE_LAMBDA {
      STRIDA_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        const uint16x8_t weights = vld1q_u16(b + v * kHalves);
        STRIDA_UNROLL
        for (int r = 0; r < kTileRows; ++r) MulAddHalves<decltype(lane)::value>(sums[r][v], weights, factors[r]);
      }
      b += width;
    });
  }
  STRIDA_UNROLL
  for (int i = 0; i < kTileRows * kVectors; ++i) {
    const float16x8_t sum = vreinterpretq_f16_u16(sums[i / kVectors][i % kVectors]);
    float32x4_t* pair = &totals[i / kVectors][2 * (i % kVectors)];
    pair[0] = vaddq_f32(pair[0], vcvt_f32_f16(vget_low_f16(sum)));
    pair[1] = vaddq_f32(pair[1], vcvt_high_f32_f16(sum));
  }
}

void HalfGemm(const HalfRows& rows, const CodedPanel& panel, int64_t columns, const Sink& sink) {
  const auto* b = reinterpret_cast<const uint16_t*>(panel.data + panel.header_bytes());
  for (int64_t row = 0; row < rows.count; row += kTileRows) {
    const uint16_t* a[kTileRows];
    for (int r = 0; r < kTileRows; ++r) a[r] = rows.data + std::min(row + r, rows.count - 1) * rows.stride;
    float32x4_t totals[kTileRows][kPanelVectors] = {};
    for (int64_t k = 0; k < panel.rows; k += kRun) {
      const int64_t end = std::min(k + kRun, panel.rows);
      panel.width > kHalves ? AddRun<2>(a, b, panel.width, k, end, totals)
                            : AddRun<1>(a, b, panel.width, k, end, totals);
    }
    for (int64_t r = 0; r < std::min<int64_t>(kTileRows, rows.count - row); ++r) {
      for (int v = 0; v * kLanes < columns; ++v) {
        Vector at[1][1];
        Sums<1, 1, Part> sums{row + r, v * kLanes, 1, {std::min(kLanes, columns - v * kLanes)}, at};
        sums.Start(sink);
        const Vector total(vmulq_n_f32(totals[r][v], rows.scales[row + r]));
        at[0][0] = hn::MulAdd(total, LoadScales(panel, panel.data, v), at[0][0]);
        sums.Finish(sink);
      }
    }
  }
}

}  // namespace

void AddHalves(CodedLoops& loops) {
  loops.to_halves = ToHalves;
  loops.half_gemm = HalfGemm;
}
#else
void AddHalves(CodedLoops& /*loops*/) {}
#endif

}  // namespace strida::cpu::STRIDA_ISA
HWY_AFTER_NAMESPACE();
