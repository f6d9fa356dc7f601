#include "cpu/simd/vectors.h"

HWY_BEFORE_NAMESPACE();
namespace strida::cpu::STRIDA_ISA {

#if STRIDA_X86_VECTORS

namespace {

HWY_INLINE hn::Mask<FloatTag> MaskOf(uint64_t bits) {
  return hn::LoadMaskBits(kFloats, reinterpret_cast<const uint8_t*>(&bits));
}

// The words pass through as floats, but no arithmetic touches them.
template <int kWindows = Strand::kMaxWindows>
void WeaveStrand(const Strand& strand, const FloatRows* sources, float* to, int64_t to_stride, int64_t rows) {
  if constexpr (kWindows > 1) {
    if (strand.window_count < kWindows) return WeaveStrand<kWindows - 1>(strand, sources, to, to_stride, rows);
  }
  FloatRows from[kWindows];
  hn::Mask<FloatTag> read[kWindows];
  hn::Mask<FloatTag> written[kWindows];
  decltype(hn::SetTableIndices(kFloats, strand.windows[0].picks)) picks[kWindows];
  uint64_t all_written = 0;
  STRIDA_UNROLL
  for (int k = 0; k < kWindows; ++k) {
    const Strand::Window& window = strand.windows[k];
    from[k] = {sources[window.source].data + window.offset, sources[window.source].stride};
    read[k] = MaskOf(window.read);
    written[k] = MaskOf(window.written);
    picks[k] = hn::SetTableIndices(kFloats, window.picks);
    all_written |= window.written;
  }
  const auto stored = MaskOf(all_written);
  const bool whole = hn::AllTrue(kFloats, stored);
  to += strand.offset;
  for (int64_t r = 0; r < rows; ++r, to += to_stride) {
    __builtin_prefetch(to + rows * to_stride, 1, 2);  // These prefetches are for the next call.
    Vector words = Zeros();
    STRIDA_UNROLL
    for (int k = 0; k < kWindows; ++k) {
      __builtin_prefetch(from[k].data + (r + rows) * from[k].stride, 0, 2);
      const Vector loaded = hn::MaskedLoad(read[k], kFloats, from[k].data + r * from[k].stride);
      const Vector picked = hn::TableLookupLanes(loaded, picks[k]);
      words = k == 0 ? picked : hn::IfThenElse(written[k], picked, words);
    }
    if (whole) {
      hn::StoreU(words, kFloats, to);
    } else {
      hn::BlendedStore(words, stored, kFloats, to);
    }
  }
}

void Weave(std::span<const Strand> strands, const FloatRows* sources, float* to, int64_t to_stride, int64_t rows) {
  for (const Strand& strand : strands) WeaveStrand(strand, sources, to, to_stride, rows);
}

}  // namespace

void AddWeave(Microkernels& table) { table.weave = Weave; }

#else

void AddWeave(Microkernels& table) { table.weave = nullptr; }

#endif

}  // namespace strida::cpu::STRIDA_ISA
HWY_AFTER_NAMESPACE();
