#include <vector>

#include "cpu/epilogue.h"
#include "cpu/kernel.h"
#include "cpu/packing.h"
#include "cpu/spatial.h"

// A 3x3 convolution by Winograd's method. A square tile of outputs takes (tile + 2)^2 products for each pair of
// channels, one at each "point", where the direct method takes 9 * tile^2.
namespace strida::cpu {
namespace {

constexpr int kMaxTile = 4;
constexpr int kMaxPoints = (kMaxTile + 2) * (kMaxTile + 2);
// With fewer channels the transforms cost more than they save. With fewer tiles, reading the larger weights does.
constexpr int64_t kMinChannels = 16;
constexpr int64_t kMinTiles = 36;
// A job's transformed inputs and products share the second-level cache with the weights.
constexpr int64_t kJobFloats = 96 * 1024;
constexpr int64_t kMinJobTiles = 24;
constexpr int64_t kMaxJobTiles = 60;

// For each point, the share of each of the nine taps.
std::vector<float> TapMixing(int tile) {
  using Row = std::array<double, 3>;
  static constexpr Row kTile2[] = {{1, 0, 0}, {0.5, 0.5, 0.5}, {0.5, -0.5, 0.5}, {0, 0, 1}};
  static constexpr Row kTile4[] = {{1.0 / 4, 0, 0},
                                   {-1.0 / 6, -1.0 / 6, -1.0 / 6},
                                   {-1.0 / 6, 1.0 / 6, -1.0 / 6},
                                   {1.0 / 24, 1.0 / 12, 1.0 / 6},
                                   {1.0 / 24, -1.0 / 12, 1.0 / 6},
                                   {0, 0, 1}};
  const std::span<const Row> rows = tile == 2 ? std::span<const Row>(kTile2) : kTile4;
  std::vector<float> mixing;
  for (const Row& down : rows) {
    for (const Row& across : rows) {
      for (int tap = 0; tap < 9; ++tap) mixing.push_back(static_cast<float>(down[tap / 3] * across[tap % 3]));
    }
  }
  return mixing;
}

class WinogradKernel final : public Kernel {
 public:
  WinogradKernel(Context& context, const Step& step, const Convolution& convolution, int tile)
      : Kernel(context, step),
        spatial_(convolution.window, input(0), output()),
        transforms_(tile == 2 ? context.simd.winograd_2x2 : context.simd.winograd_4x4),
        tile_(tile),
        points_((tile_ + 2) * (tile_ + 2)),
        channels_(input(0).sizes[1]),
        padded_channels_(RoundUp(channels_, context.simd.lanes)),
        panel_columns_(context.simd.panel_columns),
        // The extra line keeps tiles out of each other's cache sets.
        input_floats_(points_ * padded_channels_ + kMaxLanes),
        product_floats_(points_ * panel_columns_ + kMaxLanes),
        tiles_across_(CeilDiv(output().sizes[3], tile)),
        tiles_down_(CeilDiv(output().sizes[2], tile)),
        tiles_(output().sizes[0] * tiles_down_ * tiles_across_),
        panels_(CeilDiv(output().sizes[1], panel_columns_)),
        zeros_(channels_) {}

  Status Prepare() override {
    const int64_t job_tiles = std::clamp(kJobFloats / (input_floats_ + product_floats_), kMinJobTiles, kMaxJobTiles);
    const int threads = context_.pool.threads();
    tile_blocks_ = CeilDiv(tiles_, job_tiles);
    if (tiles_ <= kMaxJobTiles && panels_ % threads == 0) {
      // Each thread transforms all the input, but reads only its part of the weights.
      tile_blocks_ = 1;
      panel_blocks_ = threads;
    } else {
      tile_blocks_ = std::min(RoundUp(tile_blocks_, threads), tiles_);
    }
    STRIDA_TRY(
        context_.scratch.Reserve(CeilDiv(tiles_, tile_blocks_) * (input_floats_ + product_floats_) * sizeof(float)));
    Packing packing = PackingOfFilters(input(1), 1, panel_columns_);
    packing.tap_mixing = TapMixing(static_cast<int>(tile_));
    STRIDA_ASSIGN(weights_, context_.weights.Get(context_, step_.inputs[1].constant, packing));
    return epilogue_.PrepareWithSink(context_, step_, 1);
  }

  Status Run(Slots slots) override {
    const RowWalker lines = WalkLines(step_, slots);
    const float* image = Floats(InputBase(0, slots)) + input(0).offset;
    context_.pool.ParallelFor(tile_blocks_ * panel_blocks_, 1, [&](int64_t begin, int64_t end, int thread) {
      for (int64_t job = begin; job < end; ++job) RunJob(image, lines, job, thread);
    });
    return {};
  }

  std::string name() const override { return Format("winograd {}x{}", tile_, tile_); }

 private:
  struct Corner {
    int64_t batch;
    int64_t y;
    int64_t x;
  };

  Corner CornerOf(int64_t tile) const {
    const int64_t band = tile / tiles_across_;
    return {.batch = band / tiles_down_, .y = band % tiles_down_ * tile_, .x = tile % tiles_across_ * tile_};
  }

  void RunJob(const float* image, const RowWalker& lines, int64_t job, int thread) const {
    const Range tiles(tiles_, tile_blocks_, job / panel_blocks_);
    const Range panels(panels_, panel_blocks_, job % panel_blocks_);
    float* inputs = Floats(context_.scratch.part(thread));
    float* products = inputs + tiles.size * input_floats_;
    std::array<const float*, kMaxJobTiles> table;
    for (int64_t i = 0; i < tiles.size; ++i) {
      table[i] = inputs + i * input_floats_;
      TransformInput(image, CornerOf(tiles.begin + i), inputs + i * input_floats_);
    }
    for (int64_t panel = panels.begin; panel < panels.begin + panels.size; ++panel) {
      const int64_t column = panel * panel_columns_;
      const int64_t columns = std::min(panel_columns_, output().sizes[1] - column);
      const int64_t width = RoundUp(columns, context_.simd.lanes);
      for (int64_t point = 0; point < points_; ++point) {
        const float* b = weights_ + (column * points_ + point * width) * channels_;
        context_.simd.gemm({.a = table.data(),
                            .a_offset = point * padded_channels_,
                            .taps = 1,
                            .depth = channels_,
                            .b = b,
                            .b_stride = width,
                            .rows = tiles.size,
                            .columns = width,
                            .upcoming = b + width * channels_,
                            .sink = {.output = products + point * width, .output_stride = product_floats_}});
      }
      WriteTiles({products, width}, tiles, column, columns, lines, thread);
    }
  }

  void TransformInput(const float* image, const Corner& corner, float* points) const {
    const WindowAxis& height = spatial_.height();
    const WindowAxis& width = spatial_.width();
    image += corner.batch * input(0).strides[0];
    std::array<const float*, kMaxPoints> pixels;
    auto next = pixels.begin();
    for (int64_t y = corner.y - height.pad; y < corner.y - height.pad + tile_ + 2; ++y) {
      for (int64_t x = corner.x - width.pad; x < corner.x - width.pad + tile_ + 2; ++x) {
        const bool inside = Spatial::Inside(height, y) && Spatial::Inside(width, x);
        *next++ = inside ? image + y * height.input_stride + x * width.input_stride : zeros_.data();
      }
    }
    transforms_.input(pixels.data(), channels_, points, padded_channels_);
  }

  // Takes the tiles that lie side by side together, as they share their lines of output.
  void WriteTiles(FloatRows points, const Range& tiles, int64_t column, int64_t columns, const RowWalker& lines,
                  int thread) const {
    for (int64_t done = 0; done < tiles.size;) {
      const Corner corner = CornerOf(tiles.begin + done);
      const int64_t height = std::min(tile_, output().sizes[2] - corner.y);
      const int64_t width = std::min((tiles.size - done) * tile_, output().sizes[3] - corner.x);
      std::array<Rows, kMaxTile> rows;
      std::array<Sink, kMaxTile> sinks;
      for (int64_t y = 0; y < height; ++y) {
        rows[y] = lines.At(corner.batch * output().sizes[2] + corner.y + y, corner.x);
        sinks[y] = epilogue_.MakeSink(rows[y], column);
      }
      for (int64_t x = 0; x < width; x += tile_, ++done, points.data += product_floats_) {
        transforms_.output({.points = points,
                            .channels = columns,
                            .lines = sinks.data(),
                            .height = height,
                            .pixel = x,
                            .width = std::min(tile_, width - x)});
      }
      for (int64_t y = 0; y < height; ++y) epilogue_.Finish(rows[y], width, column, columns, thread);
    }
  }

  Spatial spatial_;
  const WinogradTransforms& transforms_;
  int64_t tile_;
  int64_t points_;
  int64_t channels_;
  int64_t padded_channels_;
  int64_t panel_columns_;
  int64_t input_floats_;  // These two are for one tile.
  int64_t product_floats_;
  int64_t tiles_across_;
  int64_t tiles_down_;
  int64_t tiles_;
  int64_t panels_;
  int64_t tile_blocks_ = 1;
  int64_t panel_blocks_ = 1;
  std::vector<float> zeros_;
  const float* weights_ = nullptr;
  Epilogue epilogue_;
};

}  // namespace

std::unique_ptr<Kernel> MakeWinogradKernelIfFaster(Context& context, const Step& step, const Convolution& convolution) {
  const Window& window = convolution.window;
  const Operand& weights = step.inputs[1];
  if (window.size != Dims{3, 3} || window.stride != Dims{1, 1} || window.dilation != Dims{1, 1} ||
      convolution.groups != 1 || step.varies || !weights.constant ||
      std::min(weights.layout.sizes[0], weights.layout.sizes[1]) < kMinChannels) {
    return nullptr;
  }
  const Dims& sizes = step.outputs[0].layout.sizes;
  for (const int tile : {4, 2}) {
    if (std::min(sizes[2], sizes[3]) >= 2 * tile &&
        sizes[0] * CeilDiv(sizes[2], tile) * CeilDiv(sizes[3], tile) >= kMinTiles) {
      return std::make_unique<WinogradKernel>(context, step, convolution, tile);
    }
  }
  return nullptr;
}

}  // namespace strida::cpu
