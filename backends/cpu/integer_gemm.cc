// Integer matmuls and convolutions. With w = code - 128 and z = zero - 128, the microkernel sums x * w, and
// (x - x_zero) * (w - z) needs the sums of each column and, unless z is 0, of each row.

#include <cstring>
#include <numeric>

#include "cpu/coded_panels.h"
#include "cpu/integer_epilogue.h"
#include "cpu/jobs.h"
#include "cpu/kernel.h"
#include "cpu/spatial.h"

namespace strida::cpu {
namespace {

// The sums that wait in the first-level cache for the epilogue.
constexpr int64_t kTileSums = 3072;
// How many of these products take the time of one in float32.
constexpr int64_t kSpeedUp = 2;

// Copies the windows of a convolution into the rows of a matrix.
class WindowCopier {
 public:
  WindowCopier(const Context& context, const Convolution& convolution, const Layout& input, const Layout& output,
               std::byte* data, uint8_t padding)
      : copy_(context.Copier(1)),
        spatial_(convolution.window, input, output),
        data_(data + input.offset),
        batch_stride_(input.strides[0]),
        groups_(convolution.groups),
        channels_(input.sizes[1] / groups_),
        padding_(padding) {}

  // For the positions first, first + step, ... of [image, group, output pixels...].
  void Copy(int64_t first, int64_t step, int64_t rows, std::byte* to, int64_t stride) const {
    const WindowAxis& width = spatial_.width();
    const int64_t row_bytes = width.size * channels_;
    for (int64_t row = 0; row < rows;) {
      const Spatial::Pixel pixel = spatial_.PixelAt(first + row * step, groups_);
      std::byte* const image = data_ + pixel.image * batch_stride_ + pixel.group * channels_;
      const Range pixels(pixel.x, step == 1 ? std::min(width.output_size, pixel.x + rows - row) : pixel.x + 1);
      spatial_.ForEachWindowRow(pixel.z, pixel.y, [&](int64_t window_row, bool inside, int64_t offset) {
        std::byte* const target = to + row * stride + window_row * row_bytes;
        inside ? CopyLine(image + offset, pixels, target, stride) : Pad(target, stride, pixels.size, row_bytes);
      });
      row += pixels.size;
    }
  }

 private:
  void Pad(std::byte* to, int64_t stride, int64_t rows, int64_t bytes) const {
    if (rows > 0)
      copy_({reinterpret_cast<std::byte*>(const_cast<uint8_t*>(&padding_)), 0, 0}, {to, stride, 1}, rows, bytes);
  }

  // Copies `taps` neighbouring taps, which lie inside and side by side, for these pixels.
  void CopyTaps(std::byte* line, const Range& pixels, int64_t tap, int64_t taps, std::byte* to, int64_t stride) const {
    const WindowAxis& width = spatial_.width();
    if (pixels.size == 0) return;
    copy_(
        {line + Spatial::Position(width, pixels.begin, tap) * width.input_stride, width.stride * width.input_stride, 1},
        {to + tap * channels_, stride, 1}, pixels.size, taps * channels_);
  }

  void CopyEachTap(std::byte* line, const Range& pixels, std::byte* to, int64_t stride) const {
    for (int64_t tap = 0; tap < spatial_.width().size && pixels.size > 0; ++tap) {
      const Range inside = Spatial::InsidePixels(spatial_.width(), pixels, tap, tap);
      const auto row_of = [&](int64_t pixel) { return to + (pixel - pixels.begin) * stride; };
      Pad(to + tap * channels_, stride, inside.begin - pixels.begin, channels_);
      CopyTaps(line, inside, tap, 1, row_of(inside.begin), stride);
      Pad(row_of(inside.end()) + tap * channels_, stride, pixels.end() - inside.end(), channels_);
    }
  }

  // For a pixel whose taps lie side by side, and not all inside.
  void CopyEdge(const std::byte* line, int64_t pixel, std::byte* to) const {
    const WindowAxis& width = spatial_.width();
    int64_t first = 0;
    int64_t past = width.size;
    while (first < past && Spatial::Position(width, pixel, first) < 0) ++first;
    while (first < past && Spatial::Position(width, pixel, past - 1) >= width.input_size) --past;
    std::memset(to, padding_, width.size * channels_);
    if (first == past) return;
    std::memcpy(to + first * channels_, line + Spatial::Position(width, pixel, first) * width.input_stride,
                (past - first) * channels_);
  }

  void CopyLine(std::byte* line, const Range& pixels, std::byte* to, int64_t stride) const {
    const WindowAxis& width = spatial_.width();
    if (width.dilation * width.input_stride != channels_) return CopyEachTap(line, pixels, to, stride);
    const Range inside = Spatial::InsidePixels(width, pixels, 0, width.size - 1);
    const auto row_of = [&](int64_t pixel) { return to + (pixel - pixels.begin) * stride; };
    for (int64_t pixel = pixels.begin; pixel < inside.begin; ++pixel) CopyEdge(line, pixel, row_of(pixel));
    CopyTaps(line, inside, 0, width.size, row_of(inside.begin), stride);
    for (int64_t pixel = inside.end(); pixel < pixels.end(); ++pixel) CopyEdge(line, pixel, row_of(pixel));
  }

  CopyFunction copy_;
  Spatial spatial_;
  std::byte* data_;
  int64_t batch_stride_;
  int64_t groups_;
  int64_t channels_;
  uint8_t padding_;
};

class IntegerGemmKernel final : public Kernel {
 public:
  IntegerGemmKernel(Context& context, const Step& step)
      : Kernel(context, step), loops_(*context.integers), convolution_(std::get_if<Convolution>(&step.primitive)) {}

  Status Prepare() override {
    const CodedWeights weights(step_, false);
    depth_ = weights.rows();
    padded_depth_ = RoundUp(depth_, loops_.depth_multiple);
    columns_ = weights.columns();
    padded_columns_ = RoundUp(columns_, context_.simd.lanes);
    has_zeros_ = weights.has_zeros();
    const auto write = [this](const auto&... arguments) { Write(arguments...); };
    STRIDA_ASSIGN(packed_, PackColumns(context_, weights, loops_.name, weights.groups() * group_bytes(),
                                       loops_.panel_columns, write));
    return epilogue_.Prepare(context_, step_, column_axis());
  }

  Status Run(Slots slots) override {
    const int64_t groups = convolution_ != nullptr ? convolution_->groups : 1;
    Layout matrices = Still(output().sizes);
    matrices.sizes[column_axis()] = groups;
    matrices.strides[column_axis()] = group_bytes();
    const auto zero = std::to_integer<uint8_t>(InputBase(2, slots)[input(2).offset]);
    Source source{.data = InputBase(0, slots), .zero = zero};
    // The moving guide gives the address of a row that lies in memory, or else the position of a window.
    Layout moving = input(0);
    if (HasWindows()) {
      source.windows.emplace(context_, *convolution_, input(0), output(), source.data, zero);
      moving = Layout::Dense(matrices.sizes);
    } else {
      moving.strides[column_axis()] *= depth_;
    }
    const RowWalker walker(step_, slots, column_axis(), {.moving = moving, .fixed = matrices}, groups);
    source.step = walker.moving_stride();
    const Jobs jobs(context_, walker, CeilDiv(columns_, loops_.panel_columns), CeilDiv(depth_, kSpeedUp) + 8);
    STRIDA_TRY(context_.scratch.Reserve(kSumBytes + 3 * StagedBytes(jobs.max_rows())));
    jobs.Run([&](const auto&... block) { RunBlock(source, block...); });
    return {};
  }

  std::string name() const override {
    return Format("{}integer gemm by {}", convolution_ != nullptr ? "convolution " : "", loops_.name);
  }

 private:
  static constexpr size_t kSumBytes = (kTileSums + kSpareRows * 4 * kMaxLanes) * sizeof(int32_t);

  struct Source {
    std::byte* data;
    uint8_t zero;
    int64_t step = 0;
    std::optional<WindowCopier> windows;
  };

  int column_axis() const { return convolution_ != nullptr ? 1 : output().rank() - 1; }
  // A group has the sum of w - z for each column, then each z, and then the panels.
  int64_t panels_offset() const { return 2 * padded_columns_ * sizeof(int32_t); }
  int64_t group_bytes() const { return panels_offset() + RoundUp(padded_columns_ * padded_depth_, 4); }
  int64_t WidthAt(int64_t column) const { return std::min<int64_t>(loops_.panel_columns, padded_columns_ - column); }
  int64_t StagedBytes(int64_t rows) const { return RoundUp(rows * padded_depth_, kHostAlignment); }

  bool HasWindows() const {
    for (int a = 0; convolution_ != nullptr && a < convolution_->window.size.size(); ++a) {
      const Window& window = convolution_->window;
      const bool same_size = input(0).sizes[2 + a] == output().sizes[2 + a];
      if (window.size[a] != 1 || window.stride[a] != 1 || window.pad_before[a] != 0 || !same_size) return true;
    }
    return false;
  }

  void Write(int64_t group, int64_t column, const CodedWeights::Column& from, std::byte* packed) const {
    packed += group * group_bytes();
    auto* numbers = reinterpret_cast<uint32_t*>(packed);
    numbers[column] = std::accumulate(from.codes.begin(), from.codes.end(), uint32_t{0}) - depth_ * from.zeros[0];
    numbers[padded_columns_ + column] = from.zeros[0] - 128;
    const int64_t lane = column % loops_.panel_columns;
    const int64_t together = loops_.group;
    const int64_t stride = WidthAt(column - lane) * together;
    std::byte* to = packed + panels_offset() + (column - lane) * padded_depth_ + lane * together;
    for (int64_t k = 0; k < depth_; k += together, to += stride) {
      for (int64_t i = 0; i < std::min(together, depth_ - k); ++i)
        to[i] = static_cast<std::byte>(from.codes[k + i] ^ 128);
    }
  }

  // Gives the rows of a block as bytes, each followed by enough to make up the padded depth.
  Strided Stage(const Source& source, int64_t first, int64_t count, std::byte* spare) const {
    const Strided staged{spare, padded_depth_, 1};
    if (source.windows) {
      source.windows->Copy(first, source.step, count, spare, padded_depth_);
      return staged;
    }
    const Strided rows{source.data + first, source.step, 1};
    if (depth_ == padded_depth_) return rows;
    context_.Copier(1)(rows, staged, count, depth_);
    return staged;
  }

  void RunBlock(const Source& source, const Rows& rows, int64_t count, const Range& panels, int thread) const {
    auto* const sums = reinterpret_cast<int32_t*>(context_.scratch.part(thread));
    std::byte* const spare = context_.scratch.part(thread) + kSumBytes;
    const Strided staged = Stage(source, rows.moving, count, spare);
    const auto row_at = [&](int64_t row) {
      return reinterpret_cast<const uint8_t*>(staged.data + row * staged.row_stride);
    };
    uint32_t row_sums[Jobs::kBlockRows];
    for (int64_t row = 0; has_zeros_ && row < count; ++row) {
      row_sums[row] = std::accumulate(row_at(row), row_at(row) + depth_, uint32_t{0}) - depth_ * loops_.input_offset;
    }
    const uint8_t* a = row_at(0);
    int64_t a_row_bytes = staged.row_stride;
    if (loops_.widen != nullptr) {
      auto* const wide = reinterpret_cast<int16_t*>(spare + StagedBytes(count));
      const int64_t together = staged.row_stride == padded_depth_ ? count : 1;
      for (int64_t row = 0; row < count; row += together) {
        loops_.widen(row_at(row), together * padded_depth_, wide + row * padded_depth_);
      }
      a = reinterpret_cast<const uint8_t*>(wide);
      a_row_bytes = padded_depth_ * sizeof(int16_t);
    }

    const auto* const numbers = reinterpret_cast<const uint32_t*>(packed_.get() + rows.fixed);
    for (int64_t panel = panels.begin; panel < panels.end(); ++panel) {
      const int64_t column = panel * loops_.panel_columns;
      const int64_t width = WidthAt(column);
      const Range columns(column, std::min(column + width, columns_));
      alignas(kHostAlignment) int32_t start[4 * kMaxLanes];
      const uint32_t factor = loops_.input_offset - source.zero;
      for (int64_t c = 0; c < width; ++c) start[c] = static_cast<int32_t>(numbers[column + c] * factor);
      epilogue_.AddOffsets(rows, columns, start);
      const bool keeps_sums = has_zeros_ || epilogue_.has_second_part();
      const int64_t tiles = keeps_sums ? CeilDiv(count, kTileSums / width) : 1;
      for (int64_t tile = 0; tile < tiles; ++tile) {
        const Range some(count, tiles, tile);
        IntegerEpilogue::Spare numbers_spare;
        const std::optional<Requantized> to =
            epilogue_.FirstPart(rows, some.begin, columns, sums, width, numbers_spare);
        loops_.gemm({.a = a + some.begin * a_row_bytes,
                     .a_row_bytes = a_row_bytes,
                     .b = reinterpret_cast<const int8_t*>(numbers) + panels_offset() + column * padded_depth_,
                     .depth = padded_depth_,
                     .rows = some.size,
                     .width = width,
                     .start = start,
                     .sums = sums,
                     .to = to && !has_zeros_ ? &*to : nullptr,
                     .keeps_sums = keeps_sums,
                     .fetches = tile + 1 == tiles});
        if (has_zeros_) {
          SubtractZeros(numbers + padded_columns_ + column, row_sums + some.begin, some.size, width, sums);
          if (to) loops_.requantize(sums, width, some.size, *to);
        }
        epilogue_.Finish(rows, some, columns, sums, width, thread);
      }
    }
  }

  static void SubtractZeros(const uint32_t* zeros, const uint32_t* row_sums, int64_t rows, int64_t width,
                            int32_t* sums) {
    for (int64_t row = 0; row < rows; ++row, sums += width) {
      const uint32_t total = row_sums[row];
      for (int64_t c = 0; c < width; ++c) sums[c] = static_cast<int32_t>(sums[c] - zeros[c] * total);
    }
  }

  const IntegerLoops& loops_;
  const Convolution* convolution_;  // Null for a matmul.
  Packed packed_;
  int64_t depth_ = 0;
  int64_t padded_depth_ = 0;
  int64_t columns_ = 0;
  int64_t padded_columns_ = 0;
  bool has_zeros_ = false;
  IntegerEpilogue epilogue_;
};

}  // namespace

std::unique_ptr<Kernel> MakeIntegerGemmKernel(Context& context, const Step& step) {
  return std::make_unique<IntegerGemmKernel>(context, step);
}

}  // namespace strida::cpu
