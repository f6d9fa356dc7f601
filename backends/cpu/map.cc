#include <bit>
#include <optional>

#include "cpu/band.h"
#include "cpu/block_walker.h"
#include "cpu/staging.h"
#include "cpu/tile_program.h"

namespace strida::cpu {
namespace {

constexpr int64_t kMinBlockElements = 4096;
constexpr int64_t kMaxBlockElements = 65536;
constexpr int64_t kBlocksPerThread = 16;

Distance DistanceOf(const Operand& operand) {
  const Layout& layout = operand.layout;
  if (!IsFar(operand)) return Distance::kNear;
  const bool has_no_gaps = layout.end() - layout.begin() == layout.count();
  return has_no_gaps ? Distance::kFar : Distance::kNear;
}

class MapKernel final : public BandKernel {
 public:
  MapKernel(Context& context, const Step& step, const Map& map) : BandKernel(context, step), map_(map) {}

  Status Prepare() override {
    STRIDA_ASSIGN(program_, TileProgram::Compile(context_, map_.program, /*long_rows=*/true));
    return {};
  }

  Status Run(Slots slots) override {
    if (!walker_ || (step_.varies && output().sizes != planned_sizes_)) Plan();
    Matrices origins;
    for (int k = 0; k < operand_count(); ++k) {
      const int64_t moved = operand(k).layout.offset - planned_offsets_[k];
      origins[k] = {HostBase(operand(k), slots) + moved * element_bytes_[k], walker_->row_stride(k),
                    walker_->column_stride(k)};
      origins[k].distance = distances_[k];
    }
    const auto is_output = [&](const Strided& input) { return input.data == origins[0].data; };
    const bool in_place = std::any_of(&origins[1], origins.data() + operand_count(), is_output);
    const bool streams = output_bytes_ >= kMinStreamedBytes && !in_place;
    if (streams) origins[0].distance = Distance::kBeyondCaches;
    context_.pool.ParallelFor(blocks_, grain_, [&](int64_t begin, int64_t end, int thread) {
      walker_->ForEach(begin, end, [&](const Walker::Offsets& at, int64_t rows, int64_t columns) {
        RunBlock(origins, at, rows, columns, thread);
      });
      if (streams) context_.simd.end_streams();
    });
    return {};
  }

  void RunBand(const Band& band) const override {
    band.canvas.ForEachRun(band.lines, [&](int64_t y, int64_t pixels) {
      const Rows rows = band.canvas.At(band.plane, y, 0);
      program_->Run(&rows.matrices[1], rows.matrices[0], pixels, output().sizes[1], band.thread);
    });
  }

 private:
  static constexpr int kMaxOperands = 1 + MapProgram::kMaxInputs;
  using Matrices = std::array<Strided, kMaxOperands>;

  int operand_count() const { return 1 + static_cast<int>(step_.inputs.size()); }
  const Operand& operand(int k) const { return k == 0 ? step_.outputs[0] : step_.inputs[k - 1]; }

  // The walk lasts until the sizes change, since loops mostly change only offsets.
  void Plan() {
    SmallVector<const Layout*, kMaxOperands> layouts;
    for (int k = 0; k < operand_count(); ++k) {
      layouts.push_back(&operand(k).layout);
      planned_offsets_[k] = operand(k).layout.offset;
      element_bytes_[k] = SizeOf(operand(k).type);
      distances_[k] = DistanceOf(operand(k));
    }
    planned_sizes_ = output().sizes;
    output_bytes_ = output().count() * element_bytes_[0];
    const int threads = context_.pool.threads();
    const int64_t share = threads == 1 ? kMaxBlockElements : output().count() / threads / kBlocksPerThread;
    walker_.emplace(layouts, std::bit_floor<uint64_t>(std::clamp(share, kMinBlockElements, kMaxBlockElements)));
    blocks_ = walker_->count();
    grain_ = Grain(walker_->block_elements());
  }

  void RunBlock(const Matrices& origins, const Walker::Offsets& at, int64_t rows, int64_t columns, int thread) const {
    Matrices block;
    for (int k = 0; k < operand_count(); ++k) {
      block[k] = origins[k];
      block[k].data += at[k] * element_bytes_[k];
    }
    program_->Run(&block[1], block[0], rows, columns, thread);
  }

  const Map& map_;
  std::optional<TileProgram> program_;
  std::optional<BlockWalker> walker_;
  Dims planned_sizes_;
  std::array<int64_t, kMaxOperands> planned_offsets_{};
  std::array<int, kMaxOperands> element_bytes_{};
  std::array<Distance, kMaxOperands> distances_{};
  int64_t output_bytes_ = 0;
  int64_t blocks_ = 0;
  int64_t grain_ = 1;
};

}  // namespace

std::unique_ptr<Kernel> MakeKernel(Context& context, const Step& step, const Map& map) {
  return std::make_unique<MapKernel>(context, step, map);
}

}  // namespace strida::cpu
