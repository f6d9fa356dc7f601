#include <bit>
#include <type_traits>

#include "cpu/simd/vectors.h"

HWY_BEFORE_NAMESPACE();
namespace strida::cpu::STRIDA_ISA {
namespace {

// Whether a position is in [0, size), in one comparison.
HWY_INLINE bool Inside(int64_t position, int64_t size) {
  return static_cast<uint64_t>(position) < static_cast<uint64_t>(size);
}

// One vector of channels, each of which reads its own channel of the input.
template <typename Lanes>
struct OwnChannels {
  HWY_INLINE OwnChannels(const DepthwiseArgs& /*args*/, int64_t channel, Lanes access)
      : first(channel), outputs(access) {}

  HWY_INLINE Vector Load(const float* pixel, int64_t /*input*/) const { return outputs.Load(pixel); }

  int64_t inputs = 1;
  int64_t first;  // Of the input's channels.
  Lanes outputs;
};

// One vector of channels that holds several groups. Each lane reads the inputs of its group in turn.
struct GroupedChannels {
  HWY_INLINE GroupedChannels(const DepthwiseArgs& args, int64_t channel, Part access)
      : inputs(args.group_inputs),
        first(channel / args.group_outputs * inputs),
        outputs(access),
        read{access.count / args.group_outputs * inputs} {
    const int shift = std::countr_zero(static_cast<uint64_t>(args.group_outputs));
    int32_t lanes[kLanes];
    for (int lane = 0; lane < kLanes; ++lane) lanes[lane] = (lane >> shift) * static_cast<int>(inputs);
    starts = hn::LoadU(kInts, lanes);
  }

  HWY_INLINE Vector Load(const float* pixel, int64_t input) const {
    const auto picks = hn::Add(starts, hn::Set(kInts, static_cast<int>(input)));
    return hn::TableLookupLanes(read.Load(pixel), hn::IndicesFromVec(kFloats, picks));
  }

  int64_t inputs;
  int64_t first;
  Part outputs;
  Part read;
  hn::Vec<decltype(kInts)> starts;
};

// What is the same all along the lines, for one vector of channels.
template <typename Reader>
struct Channels : Reader {
  template <typename Lanes>
  HWY_INLINE Channels(const DepthwiseArgs& args, int64_t channel, Lanes lanes)
      : Reader(args, channel, lanes),
        bias(args.sink.start.data != nullptr ? lanes.Load(args.sink.start.data + channel) : Zeros()),
        low(Splat(args.sink.low)),
        high(Splat(args.sink.high)),
        weights(args.weights + channel * args.window_rows * this->inputs * args.axis.size),
        clamps(args.sink.clamps) {}

  HWY_INLINE void Store(Vector sum, float* to) const { this->outputs.Store(clamps ? Clamp(sum, low, high) : sum, to); }

  Vector bias, low, high;
  const float* weights;
  bool clamps;
};

// Calls visit(channel, lanes, the reader's type) for each vector of channels.
template <typename Visit>
HWY_INLINE void ForEachReader(const DepthwiseArgs& args, const Visit& visit) {
  if (args.group_outputs == 1) {
    return ForEachVector(0, args.channels, [&](int64_t channel, auto lanes) STRIDA_INLINE_LAMBDA {
      visit(channel, lanes, std::type_identity<OwnChannels<decltype(lanes)>>());
    });
  }
  if constexpr (kLanes > 1) {
    for (int64_t channel = 0; channel < args.channels; channel += kLanes) {
      visit(channel, Part{std::min(kLanes, args.channels - channel)}, std::type_identity<GroupedChannels>());
    }
  }
}

// Each column of the input is loaded once, and added to all the sums whose windows are open there. The oldest of them
// is then complete.
template <int kSize, int kStride, int kLines, typename Reader, typename Lanes>
HWY_NOINLINE void Slide(const DepthwiseArgs& args, int line, int64_t channel, Lanes lanes) {
  constexpr int kOpen = (kSize + kStride - 1) / kStride;
  const Channels<Reader> channels(args, channel, lanes);
  Vector sums[kLines][kOpen];
  STRIDA_UNROLL
  for (int i = 0; i < kLines * kOpen; ++i) sums[i / kOpen][i % kOpen] = channels.bias;

  const float* const* const first_row = args.inputs + line;
  const float* const* const end_row = first_row + args.window_rows * DepthwiseArgs::kMaxLines;
  const int64_t input_size = args.axis.input_size;
  const int64_t input_stride = args.axis.input_stride;
  int64_t x = args.begin * kStride - args.axis.pad;
  for (int64_t pixel = 1 - kOpen, count = args.end - args.begin; pixel < count; ++pixel) {
    STRIDA_UNROLL
    for (int phase = 0; phase < kStride; ++phase, ++x) {
      if (!Inside(x, input_size)) continue;
      const int64_t offset = x * input_stride + channels.first;
      const float* weights = channels.weights;
      const float* const* row = first_row;
      do {
        int64_t input = 0;
        do {
          Vector column[kLines];
          STRIDA_UNROLL
          for (int l = 0; l < kLines; ++l) column[l] = channels.Load(row[l] + offset, input);
          STRIDA_UNROLL
          for (int tap = phase; tap < kSize; tap += kStride) {
            const Vector weight = Whole().Load(weights + tap * kLanes);
            STRIDA_UNROLL
            for (int l = 0; l < kLines; ++l)
              sums[l][tap / kStride] = hn::MulAdd(column[l], weight, sums[l][tap / kStride]);
          }
          weights += kSize * kLanes;
        } while (++input < channels.inputs);
      } while ((row += DepthwiseArgs::kMaxLines) != end_row);
    }
    const int64_t offset = pixel * args.sink.output_stride + channel;
    STRIDA_UNROLL
    for (int l = 0; l < kLines; ++l) {
      if (pixel >= 0) channels.Store(sums[l][kOpen - 1], args.outputs[line + l] + offset);
      STRIDA_UNROLL
      for (int age = kOpen - 1; age > 0; --age) sums[l][age] = sums[l][age - 1];
      sums[l][0] = channels.bias;
    }
  }
}

// Takes as many lines at once as there are registers for.
template <int kSize, int kStride, int kLines = DepthwiseArgs::kMaxLines>
void SlideLines(const DepthwiseArgs& args, int line = 0) {
  constexpr int kRegisters = kLines * ((kSize + kStride - 1) / kStride + 1) + 2;
  if constexpr (kRegisters <= (kHas32Registers ? 32 : 16)) {
    for (; line + kLines <= args.lines; line += kLines) {
      ForEachReader(args, [&](int64_t channel, auto lanes, auto reader) STRIDA_INLINE_LAMBDA {
        Slide<kSize, kStride, kLines, typename decltype(reader)::type>(args, line, channel, lanes);
      });
    }
  }
  if constexpr (kLines > 1) SlideLines<kSize, kStride, kLines / 2>(args, line);
}

// Any window, for a few pixels of one line.
template <typename Reader, typename Lanes>
HWY_NOINLINE void SlideAny(const DepthwiseArgs& args, int line, int64_t channel, Lanes lanes) {
  constexpr int kPixels = 8;
  const WindowAxis axis = args.axis;
  const Channels<Reader> channels(args, channel, lanes);
  for (int64_t pixel = args.begin; pixel < args.end; pixel += kPixels) {
    Vector sums[kPixels];
    STRIDA_UNROLL
    for (Vector& sum : sums) sum = channels.bias;
    const float* weights = channels.weights;
    for (int64_t row = 0; row < args.window_rows * channels.inputs; ++row) {
      const float* pixels = args.inputs[row / channels.inputs * DepthwiseArgs::kMaxLines + line] + channels.first;
      const int64_t input = row % channels.inputs;
      for (int64_t tap = 0; tap < axis.size; ++tap, weights += kLanes) {
        const Vector weight = Whole().Load(weights);
        STRIDA_UNROLL
        for (int p = 0; p < kPixels; ++p) {
          const int64_t x = (pixel + p) * axis.stride + tap * axis.dilation - axis.pad;
          if (!Inside(x, axis.input_size)) continue;
          sums[p] = hn::MulAdd(channels.Load(pixels + x * axis.input_stride, input), weight, sums[p]);
        }
      }
    }
    float* output = args.outputs[line] + (pixel - args.begin) * args.sink.output_stride + channel;
    STRIDA_UNROLL
    for (int p = 0; p < kPixels; ++p) {
      if (pixel + p < args.end) channels.Store(sums[p], output + p * args.sink.output_stride);
    }
  }
}

void Depthwise(const DepthwiseArgs& args) {
  const WindowAxis& axis = args.axis;
  if (axis.dilation == 1 && axis.stride <= 2) {
    if constexpr (KeepsKernel("depthwise3")) {
      if (axis.size == 3) return axis.stride == 1 ? SlideLines<3, 1>(args) : SlideLines<3, 2>(args);
    }
    if constexpr (KeepsKernel("depthwise_other")) {
      if (axis.size == 5) return axis.stride == 1 ? SlideLines<5, 1>(args) : SlideLines<5, 2>(args);
      if (axis.size == 7) return axis.stride == 1 ? SlideLines<7, 1>(args) : SlideLines<7, 2>(args);
      if (axis.size == 1 && axis.stride == 1) return SlideLines<1, 1>(args);
    }
  }
  for (int line = 0; line < args.lines; ++line) {
    ForEachReader(args, [&](int64_t channel, auto lanes, auto reader) STRIDA_INLINE_LAMBDA {
      SlideAny<typename decltype(reader)::type>(args, line, channel, lanes);
    });
  }
}

}  // namespace

void AddDepthwise(Microkernels& table) { table.depthwise = Depthwise; }

}  // namespace strida::cpu::STRIDA_ISA
HWY_AFTER_NAMESPACE();
