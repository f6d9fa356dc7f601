// Integer convolutions with one filter for each channel. The bytes that a column of the window reads are first put side
// by side in 32-bit words, so that one dot product takes several taps.

#include <algorithm>
#include <cstring>

#include "cpu/band.h"
#include "cpu/coded_panels.h"
#include "cpu/integer_epilogue.h"
#include "cpu/spatial.h"

namespace strida::cpu {
namespace {

// A block's words and sums stay in the first-level cache.
constexpr int64_t kBlockPixels = 32;
constexpr int64_t kBlockSums = 3072;
// A block stages all the pixels from its first tap to its last, even padding and those that it steps over.
constexpr int64_t kMaxBlockReach = 1 << 14;
constexpr int64_t kChannelMultiple = 64;
constexpr int64_t kBandLines = SlideThreeArgs::kMaxLines;

class IntegerDepthwiseKernel final : public BandKernel {
 public:
  IntegerDepthwiseKernel(Context& context, const Step& step, const Convolution& convolution)
      : BandKernel(context, step), loops_(*context.integers), window_(convolution.window) {}

  Status Prepare() override {
    const CodedWeights weights(step_, false);
    padded_channels_ = RoundUp(weights.groups(), context_.simd.lanes);
    stacks_ = CeilDiv(weights.taps() / window_.size.back(), loops_.word_taps);
    // Less its zero, a weight may be as large as three bytes together.
    parts_ = weights.has_zeros() && loops_.word_taps == 4 ? 3 : 1;
    const auto write = [this](int64_t channel, int64_t /*column*/, const auto& from, std::byte* packed) {
      Write(from, reinterpret_cast<uint32_t*>(packed) + channel);
    };
    STRIDA_ASSIGN(const Packed packed, PackColumns(context_, weights, Format("depthwise {}", loops_.name),
                                                   (1 + terms()) * padded_channels_ * sizeof(int32_t), 1, write));
    packed_ = std::reinterpret_pointer_cast<const int32_t>(packed);
    STRIDA_TRY(epilogue_.Prepare(context_, step_, 1));
    in_registers_ = loops_.slide_three != nullptr && epilogue_.is_simple() && parts_ == 1 && window_.size.back() == 3 &&
                    weights.taps() <= 9 && window_.stride.back() <= 2 && window_.dilation.back() == 1;
    return {};
  }

  Status Run(Slots slots) override {
    zero_ = std::to_integer<uint8_t>(InputBase(2, slots)[input(2).offset]);
    return RunInBands(slots, kBandLines, CeilDiv(ElementCount(window_.size), 2));
  }

  Status PrepareBands(int64_t /*lines*/) override {
    const WindowAxis width = Spatial(window_, input(0), output()).width();
    const int64_t pixels = RoundUp(CeilDiv(width.output_size, CeilDiv(width.output_size, kBlockPixels)), kPixels);
    block_pixels_ = pixels;
    block_channels_ =
        std::min(std::max(kBlockSums / pixels / kChannelMultiple, int64_t{1}) * kChannelMultiple, output().sizes[1]);
    if (output().sizes[1] * pixels <= 2 * kBlockSums && output().sizes[1] <= IntegerEpilogue::kMaxColumns) {
      block_channels_ = output().sizes[1];
    }
    // Lines of padding, and of zeros for the bytes of a word that hold no tap.
    line_bytes_ = AlignUp((width.input_size - 1) * std::abs(width.input_stride) + output().sizes[1], kHostAlignment);
    STRIDA_TRY(context_.shared.Reserve(2 * line_bytes_));
    std::memset(context_.shared.part(0), zero_, line_bytes_);
    std::memset(context_.shared.part(0) + line_bytes_, 0, line_bytes_);
    const int64_t words = stacks_ * Reach(width, pixels) * block_channels_ + kMaxLanes;
    return context_.scratch.Reserve(TableBytes() + (SumCount() + words) * sizeof(int32_t));
  }

  void RunBand(const Band& band) const override {
    const Spatial spatial(window_, input(0), output());
    const int64_t together = in_registers_ ? IntegerEpilogue::kMaxColumns : block_channels_;
    for (int64_t channel = 0; channel < output().sizes[1]; channel += together) {
      const Range channels(channel, std::min(channel + together, output().sizes[1]));
      if (in_registers_) {
        RunInRegisters(spatial, band, channels);
        continue;
      }
      for (int64_t x = band.pixels.begin; x < band.pixels.end(); x += block_pixels_) {
        RunBlock(spatial, band, {x, std::min(x + block_pixels_, band.pixels.end())}, channels);
      }
    }
  }

  std::string name() const override { return Format("integer {} by {}", Join(window_.size, "x"), loops_.name); }

 private:
  static constexpr int64_t kPixels = SlideArgs::kPixelMultiple;

  // A term is one part of the weights of one stack of rows, at one tap along the line.
  int64_t terms() const { return stacks_ * window_.size.back() * parts_; }
  size_t TableBytes() const { return AlignUp((terms() + 4 * stacks_) * sizeof(int64_t), kHostAlignment); }
  int64_t SumCount() const { return block_pixels_ * RoundUp(block_channels_, kMaxLanes); }
  static int64_t Reach(const WindowAxis& width, int64_t pixels) {
    return (RoundUp(pixels, kPixels) - 1) * width.stride + (width.size - 1) * width.dilation + 1;
  }

  // Each channel has the sum of its weights, and then a word for each term.
  void Write(const CodedWeights::Column& from, uint32_t* words) const {
    const int64_t taps = window_.size.back();
    const int bits = 32 / loops_.word_taps;
    for (int64_t tap = 0; tap < std::ssize(from.codes); ++tap) {
      int32_t weight = from.codes[tap] - from.zeros[0];
      words[0] += weight;
      const int64_t row = tap / taps;
      const int64_t term = (row / loops_.word_taps * taps + tap % taps) * parts_;
      for (int64_t part = 0; part < parts_; ++part) {
        const int32_t share = parts_ == 1 ? weight : std::clamp(weight, -128, 127);
        weight -= share;
        const uint32_t field = static_cast<uint32_t>(share) & (UINT32_MAX >> (32 - bits));
        words[(1 + term + part) * padded_channels_] |= field << (row % loops_.word_taps * bits);
      }
    }
  }

  // Sets four lines for each stack, at channel 0 of pixel 0.
  void FindLines(const Spatial& spatial, const Band& band, int64_t y, const uint8_t** lines) const {
    const WindowAxis& width = spatial.width();
    const auto* padding = reinterpret_cast<const uint8_t*>(context_.shared.part(0)) +
                          (width.input_size - 1) * std::max<int64_t>(-width.input_stride, 0);
    const auto* image =
        reinterpret_cast<const uint8_t*>(band.input.data) + band.plane / band.canvas.depth() * input(0).strides[0];
    std::fill_n(lines, 4 * stacks_, padding + line_bytes_);
    const int64_t apart = 4 / loops_.word_taps;
    spatial.ForEachWindowRow(band.plane % band.canvas.depth(), y, [&](int64_t row, bool inside, int64_t offset) {
      lines[row * apart] = inside ? image + offset : padding;
    });
  }

  void FindStart(const Band& band, const Range& channels, int32_t* start) const {
    const uint32_t factor = loops_.word_offset - zero_;
    const int32_t* const totals = packed_.get() + channels.begin;
    for (int64_t c = 0, count = RoundUp(channels.size, context_.simd.lanes); c < count; ++c) {
      start[c] = static_cast<int32_t>(totals[c] * factor);
    }
    epilogue_.AddOffsets(band.canvas.At(band.plane, band.lines.begin, band.pixels.begin), channels, start);
  }

  void RunInRegisters(const Spatial& spatial, const Band& band, const Range& channels) const {
    alignas(kHostAlignment) int32_t start[IntegerEpilogue::kMaxColumns];
    FindStart(band, channels, start);
    SlideThreeArgs args{.lines = band.lines.size,
                        .axis = spatial.width(),
                        .begin = band.pixels.begin,
                        .end = band.pixels.end(),
                        .padding = zero_,
                        .weights = packed_.get() + padded_channels_ + channels.begin,
                        .weights_stride = padded_channels_,
                        .start = start};
    IntegerEpilogue::Spare spare;
    for (int64_t line = 0; line < args.lines; ++line) {
      const Rows rows = band.canvas.At(band.plane, band.lines.begin + line, band.pixels.begin);
      if (line == 0) args.to = *epilogue_.FirstPart(rows, 0, channels, nullptr, 0, spare);
      args.outputs[line] = rows.matrices[0].data + channels.begin;
      const uint8_t* lines[4];
      FindLines(spatial, band, band.lines.begin + line, lines);
      for (int row = 0; row < 3; ++row) args.inputs[line][row] = lines[row] + channels.begin;
    }
    loops_.slide_three(args);
  }

  void RunBlock(const Spatial& spatial, const Band& band, const Range& pixels, const Range& channels) const {
    const WindowAxis& width = spatial.width();
    std::byte* const scratch = context_.scratch.part(band.thread);
    auto* const offsets = reinterpret_cast<int64_t*>(scratch);
    const auto** const lines = reinterpret_cast<const uint8_t**>(offsets + terms());
    auto* const sums = reinterpret_cast<int32_t*>(scratch + TableBytes());
    auto* const words = reinterpret_cast<uint32_t*>(sums + SumCount());

    // The pixels of the input that are read, and those of them that exist.
    const Range read(Spatial::Position(width, pixels.begin, 0),
                     Spatial::Position(width, pixels.end() - 1, width.size - 1) + 1);
    const int64_t first = std::clamp<int64_t>(0, read.begin, read.end());
    const Range inside(first, std::clamp(width.input_size, first, read.end()));
    const int64_t stack_words = Reach(width, pixels.size) * channels.size;
    const auto flip = static_cast<uint8_t>(loops_.word_offset);
    const uint32_t pad = (zero_ ^ flip) * (loops_.word_taps == 4   ? 0x01010101U
                                           : loops_.word_taps == 2 ? 0x00010001U
                                                                   : 1);
    for (int64_t stack = 0, term = 0; stack < stacks_; ++stack) {
      uint32_t* const own = words + stack * stack_words;
      std::fill(own, own + (inside.begin - read.begin) * channels.size, pad);
      std::fill(own + (inside.end() - read.begin) * channels.size, own + read.size * channels.size, pad);
      for (int64_t tap = 0; tap < width.size; ++tap) {
        for (int64_t part = 0; part < parts_; ++part)
          offsets[term++] = stack * stack_words + tap * width.dilation * channels.size;
      }
    }

    const int64_t padded = RoundUp(channels.size, context_.simd.lanes);
    alignas(kHostAlignment) int32_t start[IntegerEpilogue::kMaxColumns];
    FindStart(band, channels, start);
    for (int64_t y = band.lines.begin; y < band.lines.end(); ++y) {
      const Rows rows = band.canvas.At(band.plane, y, pixels.begin);
      FindLines(spatial, band, y, lines);
      for (int64_t stack = 0; stack < stacks_ && inside.size > 0; ++stack) {
        InterleaveArgs args{.pixel_stride = width.input_stride,
                            .pixels = inside.size,
                            .channels = channels.size,
                            .flip = flip,
                            .words = words + stack * stack_words + (inside.begin - read.begin) * channels.size};
        for (int i = 0; i < 4; ++i)
          args.lines[i] = lines[4 * stack + i] + inside.begin * width.input_stride + channels.begin;
        loops_.interleave(args);
      }
      loops_.slide({.words = words,
                    .pixel_stride = width.stride * channels.size,
                    .offsets = {offsets, static_cast<size_t>(terms())},
                    .weights = packed_.get() + padded_channels_ + channels.begin,
                    .weights_stride = padded_channels_,
                    .start = start,
                    .pixels = pixels.size,
                    .width = padded,
                    .sums = sums});
      IntegerEpilogue::Spare spare;
      if (const auto to = epilogue_.FirstPart(rows, 0, channels, sums, padded, spare))
        loops_.requantize(sums, padded, pixels.size, *to);
      epilogue_.Finish(rows, {0, pixels.size}, channels, sums, padded, band.thread);
    }
  }

  const IntegerLoops& loops_;
  const Window& window_;
  std::shared_ptr<const int32_t> packed_;
  int64_t padded_channels_ = 0;
  int64_t stacks_ = 0;  // Of as many rows of the window as a word holds.
  int64_t parts_ = 1;
  IntegerEpilogue epilogue_;
  bool in_registers_ = false;
  // For this run.
  uint8_t zero_ = 0;
  int64_t block_pixels_ = 0;
  int64_t block_channels_ = 0;
  size_t line_bytes_ = 0;
};

}  // namespace

bool IsIntegerDepthwise(const Step& step, const Convolution& convolution) {
  const Dims& filters = step.inputs[1].layout.sizes;
  const Window& window = convolution.window;
  return convolution.groups > 1 && filters[0] == convolution.groups && filters[1] == 1 &&
         kBlockPixels * window.stride.back() + (window.size.back() - 1) * window.dilation.back() <= kMaxBlockReach;
}

std::unique_ptr<Kernel> MakeIntegerDepthwiseKernel(Context& context, const Step& step, const Convolution& convolution) {
  return std::make_unique<IntegerDepthwiseKernel>(context, step, convolution);
}

}  // namespace strida::cpu
