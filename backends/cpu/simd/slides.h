#pragma once

#include <utility>

#include "cpu/simd/requantize.h"

// Integer convolutions with one filter for each channel.
HWY_BEFORE_NAMESPACE();
namespace strida::cpu::STRIDA_ISA {

// Takes what it can of [first, count) in vectors of so many bytes, and returns where it stopped.
template <int kBytes>
HWY_INLINE int64_t InterleaveVectors(const uint8_t* const (&lines)[4], int64_t at, int64_t first, int64_t count,
                                     uint8_t flip, uint32_t* words) {
  const hn::CappedTag<uint8_t, kBytes> bytes;
  const auto load = [&](int line) STRIDA_INLINE_LAMBDA {
    const auto loaded = hn::LoadU(bytes, lines[line] + at + first);
    return STRIDA_X86_VECTORS ? loaded : hn::Xor(loaded, hn::Set(bytes, flip));
  };
  for (const auto step = static_cast<int64_t>(hn::Lanes(bytes)); first + step <= count; first += step) {
    hn::StoreInterleaved4(load(0), load(1), load(2), load(3), bytes, reinterpret_cast<uint8_t*>(words + first));
  }
  return first;
}

inline void Interleave(const InterleaveArgs& given) {
  const InterleaveArgs args = given;
  const bool flat = args.pixel_stride == args.channels;
  const int64_t count = flat ? args.pixels * args.channels : args.channels;
  for (int64_t pixel = 0; pixel < (flat ? 1 : args.pixels); ++pixel) {
    const int64_t at = pixel * args.pixel_stride;
    uint32_t* const words = args.words + pixel * count;
    int64_t i = InterleaveVectors<64>(args.lines, at, 0, count, args.flip, words);
    i = InterleaveVectors<16>(args.lines, at, i, count, args.flip, words);
    for (; i < count; ++i) {
      auto* word = reinterpret_cast<uint8_t*>(words + i);
      for (int line = 0; line < 4; ++line) word[line] = args.lines[line][at + i] ^ args.flip;
    }
  }
}

template <typename Way>
void Slide(const SlideArgs& given) {
  constexpr int kPixels = SlideArgs::kPixelMultiple;
  const SlideArgs args = given;
  for (int64_t pixel = 0; pixel < args.pixels; pixel += kPixels) {
    for (int64_t channel = 0; channel < args.width; channel += kLanes) {
      Words sums[kPixels];
      STRIDA_UNROLL
      for (Words& sum : sums) sum = LoadWords(args.start + channel);
      const int32_t* weights = args.weights + channel;
      for (const int64_t offset : args.offsets) {
        const uint32_t* words = args.words + pixel * args.pixel_stride + offset + channel;
        const Words weight = LoadWords(std::exchange(weights, weights + args.weights_stride));
        STRIDA_UNROLL
        for (int p = 0; p < kPixels; ++p) sums[p] = Way::Dot(sums[p], LoadWords(words + p * args.pixel_stride), weight);
      }
      STRIDA_UNROLL
      for (int p = 0; p < kPixels; ++p) hn::StoreU(sums[p], kInts, args.sums + (pixel + p) * args.width + channel);
    }
  }
}

#if HWY_TARGET != HWY_SCALAR
// Four vectors of 32-bit numbers for a vector of bytes. Each 128-bit block of the bytes has its channels in that block
// of the four, as unpacking and packing have them.
struct Spread {
  template <typename T>
  HWY_INLINE Spread(const T* numbers, int64_t count) {
    Vector plain[4];
    STRIDA_UNROLL
    for (int v = 0; v < 4; ++v) {
      const float* from = reinterpret_cast<const float*>(numbers) + v * kLanes;
      plain[v] = count > v * kLanes ? Part{std::min(kLanes, count - v * kLanes)}.Load(from) : Zeros();
    }
#if HWY_TARGET == HWY_AVX3
    const auto blocks = [](auto picks, Vector a, Vector b) STRIDA_INLINE_LAMBDA {
      return Vector{_mm512_maskz_shuffle_f32x4(0xFFFF, a.raw, b.raw, decltype(picks)::value)};
    };
    STRIDA_UNROLL
    for (int half = 0; half < 2; ++half) {
      const auto pair = [&](int v) STRIDA_INLINE_LAMBDA {
        return half == 0 ? hn::ConcatLowerLower(kFloats, plain[v + 1], plain[v])
                         : hn::ConcatUpperUpper(kFloats, plain[v + 1], plain[v]);
      };
      at[2 * half] = blocks(std::integral_constant<int, 0x88>(), pair(0), pair(2));
      at[2 * half + 1] = blocks(std::integral_constant<int, 0xDD>(), pair(0), pair(2));
    }
#else
    STRIDA_UNROLL
    for (int v = 0; v < 4; ++v) {
      at[v] = kLanes == 4  ? plain[v]
              : v % 2 == 0 ? hn::ConcatLowerLower(kFloats, plain[v / 2 + 2], plain[v / 2])
                           : hn::ConcatUpperUpper(kFloats, plain[v / 2 + 2], plain[v / 2]);
    }
#endif
  }

  HWY_INLINE Words words(int v) const { return hn::BitCast(kInts, at[v]); }

  Vector at[4];
};

// Each column of the input is unpacked once, and added to all the sums whose windows are open there.
template <typename Way, int kStride>
HWY_NOINLINE void SlideChannels(const SlideThreeArgs& args, int64_t channel) {
  const SomeBytes bytes{std::min(kByteLanes, args.to.columns - channel)};
  const int32_t* const first_weights = args.weights + channel;
  const Spread weights[] = {{first_weights, bytes.count},
                            {first_weights + args.weights_stride, bytes.count},
                            {first_weights + 2 * args.weights_stride, bytes.count}};
  const Spread start(args.start + channel, bytes.count);
  const Spread scales(args.to.scales + channel, bytes.count);
  const Spread biases(args.to.biases + channel, bytes.count);
  const BytePacker packer(*args.to.steps);
  const auto input_size = static_cast<uint64_t>(args.axis.input_size);
  const int64_t input_stride = args.axis.input_stride;
  const int64_t output_stride = args.to.output.row_stride;
  const int64_t first_x = args.begin * kStride - args.axis.pad;
  const int64_t pixels = args.end - args.begin;
  const uint8_t padding = args.padding;
  for (int64_t line = 0; line < args.lines; ++line) {
    const uint8_t* const rows[] = {args.inputs[line][0] + channel, args.inputs[line][1] + channel,
                                   args.inputs[line][2] + channel};
    int64_t x = first_x;
    Words column[4];
    const auto next_column = [&]() STRIDA_INLINE_LAMBDA {
      const auto load = [&](int row) STRIDA_INLINE_LAMBDA {
        const ByteVector loaded = bytes.Load(rows[row] + x * input_stride);
        return Way::kOffset == 0 ? loaded : hn::Xor(loaded, hn::Set(kBytes, Way::kOffset));
      };
      if (static_cast<uint64_t>(x) < input_size) {
        const hn::Repartition<uint16_t, FloatTag> shorts;
        const ByteVector a = load(0), b = load(1), c = load(2);
        const auto low = hn::BitCast(shorts, hn::InterleaveLower(kBytes, a, b));
        const auto high = hn::BitCast(shorts, hn::InterleaveUpper(kBytes, a, b));
        const auto third_low = hn::BitCast(shorts, hn::InterleaveLower(kBytes, c, c));
        const auto third_high = hn::BitCast(shorts, hn::InterleaveUpper(kBytes, c, c));
        column[0] = hn::BitCast(kInts, hn::InterleaveLower(shorts, low, third_low));
        column[1] = hn::BitCast(kInts, hn::InterleaveUpper(shorts, low, third_low));
        column[2] = hn::BitCast(kInts, hn::InterleaveLower(shorts, high, third_high));
        column[3] = hn::BitCast(kInts, hn::InterleaveUpper(shorts, high, third_high));
      } else {
        column[0] = column[1] = column[2] = column[3] = hn::BitCast(kInts, hn::Set(kBytes, padding ^ Way::kOffset));
      }
      ++x;
    };
    // After one tap, and after two.
    Words young[4];
    Words old[4];
    const auto add = [&](Words(&to)[4], const auto& before, int tap) STRIDA_INLINE_LAMBDA {
      STRIDA_UNROLL
      for (int v = 0; v < 4; ++v) to[v] = Way::Dot(before(v), column[v], weights[tap].words(v));
    };
    const auto open = [&]() STRIDA_INLINE_LAMBDA {
      add(
          young, [&](int v) STRIDA_INLINE_LAMBDA { return start.words(v); }, 0);
    };
    const auto go_on = [&]() STRIDA_INLINE_LAMBDA {
      add(
          old, [&](int v) STRIDA_INLINE_LAMBDA { return young[v]; }, 1);
    };
    next_column();
    open();
    if constexpr (kStride == 1) {
      next_column();
      go_on();
      open();
    }
    std::byte* output = args.outputs[line] + channel;
    for (int64_t pixel = 0; pixel < pixels; ++pixel, output += output_stride) {
      if constexpr (kStride == 2) {
        next_column();
        go_on();
      }
      next_column();
      Vector values[4];
      STRIDA_UNROLL
      for (int v = 0; v < 4; ++v) {
        const Vector sum = ToFloats(Way::Dot(old[v], column[v], weights[2].words(v)));
        values[v] = hn::Add(hn::Mul(sum, scales.at[v]), biases.at[v]);
      }
      bytes.Store(packer.PackBlocks(values), output);
      if constexpr (kStride == 1) go_on();
      open();
    }
  }
}

template <typename Way>
void SlideThree(const SlideThreeArgs& args) {
  for (int64_t channel = 0; channel < args.to.columns; channel += kByteLanes) {
    args.axis.stride == 1 ? SlideChannels<Way, 1>(args, channel) : SlideChannels<Way, 2>(args, channel);
  }
}
#endif

}  // namespace strida::cpu::STRIDA_ISA
HWY_AFTER_NAMESPACE();
