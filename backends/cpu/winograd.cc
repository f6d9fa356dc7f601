#include <cmath>
#include <vector>

#include "cpu/band.h"
#include "cpu/epilogue.h"
#include "cpu/packing.h"
#include "cpu/spatial.h"

// A convolution by Winograd's method. A square tile of outputs takes (window + tile - 1)^2 products for each pair of
// channels, one at each "point", where the direct method takes (window * tile)^2.
namespace strida::cpu {
namespace {

constexpr int kMaxTile = 4;
constexpr int kMaxPoints = 36;
// Transforming one channel of a point takes about as long as so many products.
constexpr double kTransformProducts = 8;
// Reading a weight from memory takes about as long as using it for so many rows.
constexpr double kRowsPerRead = 14;
// A smaller gain is not worth the larger weights and errors.
constexpr double kMaxTimeShare = 0.8;
constexpr int64_t kMinChannels = 8;
// A job's transformed inputs and products share the second-level cache with the weights.
constexpr int64_t kJobFloats = 128 * 1024;
constexpr int64_t kMinJobTiles = 24;
constexpr int64_t kMaxJobTiles = 60;

// The share of a tap in a point, along one axis. The point is a root p, at which the taps are a polynomial, divided by
// p's distances to the other roots. The last point, at infinity, takes the last tap.
double Share(const WinogradTransforms& transforms, int point, int tap) {
  constexpr double kNear = WinogradTransforms::kNear;
  constexpr double kFar = WinogradTransforms::kFar;
  const std::vector<double> roots =
      transforms.side() == 4 ? std::vector<double>{0, 1, -1} : std::vector<double>{0, kNear, -kNear, kFar, -kFar};
  if (point == std::ssize(roots)) return tap == transforms.window - 1 ? 1 : 0;
  double share = std::pow(roots[point], tap);
  for (const double other : roots) {
    if (other != roots[point]) share /= roots[point] - other;
  }
  return share;
}

// For each point, the share of each tap.
std::vector<float> TapMixing(const WinogradTransforms& transforms) {
  const int side = transforms.side();
  const int window = transforms.window;
  std::vector<double> shares(side * window);
  for (int i = 0; i < side * window; ++i) shares[i] = Share(transforms, i / window, i % window);
  std::vector<float> mixing;
  for (int point = 0; point < transforms.points(); ++point) {
    for (int tap = 0; tap < window * window; ++tap) {
      mixing.push_back(static_cast<float>(shares[point / side * window + tap / window] *
                                          shares[point % side * window + tap % window]));
    }
  }
  return mixing;
}

// The widest panel of whole vectors that divides the columns.
int64_t PanelWithin(int64_t columns, const Microkernels& simd) {
  int64_t width = simd.panel_columns;
  while (columns % width != 0) width -= simd.lanes;
  return width;
}

class WinogradKernel final : public BandKernel {
 public:
  WinogradKernel(Context& context, const Step& step, const Convolution& convolution,
                 const WinogradTransforms& transforms)
      : BandKernel(context, step),
        window_(convolution.window),
        transforms_(transforms),
        tile_(transforms.tile),
        points_(transforms.points()),
        channels_(input(0).sizes[1]),
        padded_channels_(RoundUp(channels_, context.simd.lanes)),
        depth_(input(1).sizes[1]),
        group_columns_(output().sizes[1] / convolution.groups),
        // No panel goes across groups.
        panel_columns_(convolution.groups == 1 ? context.simd.panel_columns
                                               : PanelWithin(group_columns_, context.simd)),
        // The extra line keeps tiles out of each other's cache sets.
        input_floats_(points_ * padded_channels_ + kMaxLanes),
        product_floats_(points_ * panel_columns_ + kMaxLanes),
        tiles_across_(CeilDiv(output().sizes[3], tile_)),
        tiles_down_(CeilDiv(output().sizes[2], tile_)),
        tiles_(output().sizes[0] * tiles_down_ * tiles_across_),
        panels_(CeilDiv(output().sizes[1], panel_columns_)) {}

  Status Prepare() override {
    const int threads = context_.pool.threads();
    tile_blocks_ = CeilDiv(tiles_, job_tiles());
    if (tiles_ <= kMaxJobTiles && panels_ % threads == 0) {
      // Each thread transforms all the input, but reads only its part of the weights.
      tile_blocks_ = 1;
      panel_blocks_ = threads;
    } else {
      tile_blocks_ = std::min(RoundUp(tile_blocks_, threads), tiles_);
    }
    STRIDA_TRY(Reserve(CeilDiv(tiles_, tile_blocks_)));
    STRIDA_TRY(context_.padding.Reserve(channels_));
    Packing packing = PackingOfFilters(input(1), 1, panel_columns_);
    packing.tap_mixing = TapMixing(transforms_);
    STRIDA_ASSIGN(weights_, PackOnce(context_, step_.inputs[1].constant, packing));
    return epilogue_.PrepareWithSink(context_, step_, 1);
  }

  Status Run(Slots slots) override {
    const Canvas canvas(step_, slots, WholeOf(step_.outputs[0], slots));
    const Ring whole_input = WholeOf(step_.inputs[0], slots);
    context_.pool.ParallelFor(tile_blocks_ * panel_blocks_, 1, [&](int64_t begin, int64_t end, int thread) {
      for (int64_t job = begin; job < end; ++job) {
        RunTiles(whole_input, canvas, {tiles_, tile_blocks_, job / panel_blocks_},
                 {panels_, panel_blocks_, job % panel_blocks_}, thread);
      }
    });
    return {};
  }

  int64_t line_multiple() const override { return tile_; }
  Status PrepareBands(int64_t lines) override { return Reserve(std::min(lines / tile_ * tiles_across_, job_tiles())); }

  void RunBand(const Band& band) const override {
    const int64_t first = (band.plane * tiles_down_ + band.lines.begin / tile_) * tiles_across_;
    const int64_t count = CeilDiv(band.lines.size, tile_) * tiles_across_;
    const int64_t blocks = CeilDiv(count, job_tiles());
    for (int64_t block = 0; block < blocks; ++block) {
      Range tiles(count, blocks, block);
      tiles.begin += first;
      RunTiles(band.input, band.canvas, tiles, {0, panels_}, band.thread);
    }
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

  int64_t job_tiles() const {
    return std::clamp(kJobFloats / (input_floats_ + product_floats_), kMinJobTiles, kMaxJobTiles);
  }
  Status Reserve(int64_t tiles) {
    return context_.scratch.Reserve(tiles * (input_floats_ + product_floats_) * sizeof(float));
  }

  void RunTiles(const Ring& ring, const Canvas& canvas, const Range& tiles, const Range& panels, int thread) const {
    const Spatial spatial(window_, input(0), output(), ring.lines);
    float* inputs = Floats(context_.scratch.part(thread));
    float* products = inputs + tiles.size * input_floats_;
    std::array<const float*, kMaxJobTiles> table;
    for (int64_t i = 0; i < tiles.size; ++i) {
      table[i] = inputs + i * input_floats_;
      TransformInput(spatial, Floats(ring.data), CornerOf(tiles.begin + i), inputs + i * input_floats_);
    }
    for (int64_t panel = panels.begin; panel < panels.end(); ++panel) {
      const int64_t column = panel * panel_columns_;
      const int64_t columns = std::min(panel_columns_, output().sizes[1] - column);
      const int64_t width = RoundUp(columns, context_.simd.lanes);
      for (int64_t point = 0; point < points_; ++point) {
        const float* b = weights_.get() + (column * points_ + point * width) * depth_;
        context_.simd.gemm({.a = table.data(),
                            .a_offset = point * padded_channels_ + column / group_columns_ * depth_,
                            .taps = 1,
                            .depth = depth_,
                            .b = b,
                            .b_stride = width,
                            .rows = tiles.size,
                            .columns = width,
                            .upcoming = b + width * depth_,
                            .sink = {.output = products + point * width, .output_stride = product_floats_}});
      }
      WriteTiles({products, width}, tiles, column, columns, canvas, thread);
    }
  }

  void TransformInput(const Spatial& spatial, const float* image, const Corner& corner, float* points) const {
    const WindowAxis& height = spatial.height();
    const WindowAxis& width = spatial.width();
    image += corner.batch * input(0).strides[0];
    std::array<const float*, kMaxPoints> pixels;
    auto next = pixels.begin();
    for (int64_t y = corner.y - height.pad; y < corner.y - height.pad + transforms_.side(); ++y) {
      const int64_t line = spatial.LineOffset(y);
      for (int64_t x = corner.x - width.pad; x < corner.x - width.pad + transforms_.side(); ++x) {
        const bool inside = Spatial::Inside(height, y) && Spatial::Inside(width, x);
        *next++ = inside ? image + line + x * width.input_stride : context_.padding.data();
      }
    }
    transforms_.input(pixels.data(), channels_, points, padded_channels_);
  }

  // Takes the tiles that lie side by side together, as they share their lines of output.
  void WriteTiles(FloatRows points, const Range& tiles, int64_t column, int64_t columns, const Canvas& canvas,
                  int thread) const {
    for (int64_t done = 0; done < tiles.size;) {
      const Corner corner = CornerOf(tiles.begin + done);
      const int64_t height = std::min(tile_, output().sizes[2] - corner.y);
      const int64_t width = std::min((tiles.size - done) * tile_, output().sizes[3] - corner.x);
      std::array<Rows, kMaxTile> rows;
      std::array<Sink, kMaxTile> sinks;
      for (int64_t y = 0; y < height; ++y) {
        rows[y] = canvas.At(corner.batch, corner.y + y, corner.x);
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

  const Window& window_;
  const WinogradTransforms& transforms_;
  int64_t tile_;
  int64_t points_;
  int64_t channels_;
  int64_t padded_channels_;
  int64_t depth_;  // The input channels of a group.
  int64_t group_columns_;
  int64_t panel_columns_;
  int64_t input_floats_;  // These two are for one tile.
  int64_t product_floats_;
  int64_t tiles_across_;
  int64_t tiles_down_;
  int64_t tiles_;
  int64_t panels_;
  int64_t tile_blocks_ = 1;
  int64_t panel_blocks_ = 1;
  std::shared_ptr<const float> weights_;
  Epilogue epilogue_;
};

}  // namespace

const WinogradTransforms* ChooseWinograd(const Context& context, const Step& step, const Convolution& convolution) {
  // Its transformed weights would not be compressed.
  if (!KeepsKernel("winograd") || convolution.coding != Coding::kPlain) return nullptr;
  const Window& window = convolution.window;
  const Dims& sizes = step.outputs[0].layout.sizes;
  const int64_t depth = step.inputs[1].layout.sizes[1];
  const int64_t columns = sizes[1] / convolution.groups;
  if (window.stride != Dims{1, 1} || window.dilation != Dims{1, 1} || step.varies ||
      std::min(columns, depth) < kMinChannels || (convolution.groups > 1 && columns % context.simd.lanes != 0)) {
    return nullptr;
  }
  // Times are for each pair of channels, in products.
  const auto tiles = [&](int64_t side) {
    return static_cast<double>(sizes[0] * CeilDiv(sizes[2], side) * CeilDiv(sizes[3], side));
  };
  const double transforming =
      kTransformProducts / static_cast<double>(depth) + kTransformProducts / static_cast<double>(columns);
  double least = kMaxTimeShare * static_cast<double>(ElementCount(window.size)) * std::max(tiles(1), kRowsPerRead);
  const WinogradTransforms* best = nullptr;
  for (const WinogradTransforms& transforms : context.simd.winograd) {
    const double count = tiles(transforms.tile);
    const double time = transforms.points() * (std::max(count, kRowsPerRead) + count * transforming);
    if (window.size != Dims{transforms.window, transforms.window} || time > least) continue;
    least = time;
    best = &transforms;
  }
  return best;
}

std::unique_ptr<Kernel> MakeWinogradKernel(Context& context, const Step& step, const Convolution& convolution,
                                           const WinogradTransforms& transforms) {
  return std::make_unique<WinogradKernel>(context, step, convolution, transforms);
}

}  // namespace strida::cpu
