#include "cpu/gemm.h"

#include "cpu/packing.h"

namespace strida::cpu {
namespace {

constexpr int64_t kBlockColumns = 512;
constexpr int64_t kBlockDepth = 512;

constexpr int64_t kJobsPerThread = 6;
constexpr int64_t kMinJobProducts = int64_t{1} << 17;
// With no more rows than these, weights are not worth packing for one use.
constexpr int64_t kMaxRowsForDots = 4;
constexpr int64_t kMaxRowsInPlace = 32;
// A shallower tile is over before its output could arrive.
constexpr int64_t kMinDepthToFetch = 48;

// A grid of blocks over each run of the output.
class Jobs {
 public:
  Jobs(const RowWalker& output, int64_t panels)
      : output_(output),
        panels_(panels),
        row_blocks_(CeilDiv(output.run_length(), Gemm::kBlockRows)),
        column_blocks_(CeilDiv(output.columns(), kBlockColumns)) {}

  int64_t count() const { return output_.runs() * row_blocks_ * column_blocks_; }
  int64_t max_rows() const { return CeilDiv(output_.run_length(), row_blocks_); }

  // Cuts the longer side of the blocks until there are enough jobs, and they share out evenly.
  void Split(int64_t wanted, int threads) {
    while (count() < wanted || (wanted > 1 && count() < 2 * wanted && count() % threads != 0)) {
      const int64_t rows = output_.run_length() / (row_blocks_ + 1);
      const bool can_cut_columns = column_blocks_ < panels_;
      if (can_cut_columns && (output_.columns() / (column_blocks_ + 1) >= rows / 2 || rows < kMinJobRows)) {
        // Blocks of unequal width would leave one thread with more to do.
        column_blocks_ = CeilDiv(panels_, CeilDiv(panels_, column_blocks_) - 1);
      } else if (rows >= kMinJobRows) {
        ++row_blocks_;
      } else {
        return;
      }
    }
  }

  void Run(const Gemm& gemm, int64_t job, int thread) const {
    // Neighbouring jobs go to one thread. They share the larger operand, so that threads read different parts of it.
    const int64_t block = job % (row_blocks_ * column_blocks_);
    const bool by_columns = output_.columns() > output_.run_length();
    const Range rows(output_.run_length(), row_blocks_, by_columns ? block % row_blocks_ : block / column_blocks_);
    const Range panels(panels_, column_blocks_, by_columns ? block / row_blocks_ : block % column_blocks_);
    gemm.RunBlock(output_.At(job / (row_blocks_ * column_blocks_), rows.begin), output_.moving_stride(), rows.size,
                  panels, thread);
  }

 private:
  const RowWalker& output_;
  int64_t panels_;
  int64_t row_blocks_;
  int64_t column_blocks_;
};

}  // namespace

Gemm::Gemm(Context& context, const GemmInput& input, const GemmWeights& weights, const Epilogue& epilogue, int64_t rows,
           int64_t columns)
    : context_(context),
      simd_(context.simd),
      input_(input),
      weights_(weights),
      epilogue_(epilogue),
      columns_(columns),
      depth_(input.taps * input.depth),
      dots_(!weights.packed && weights.row_stride == 1 && weights.column_stride != 1 && rows <= kMaxRowsForDots),
      // One tile of rows uses each weight once, and streams best in the order of packing.
      passes_(dots_ || (weights.packed && rows <= simd_.tile_rows)
                  ? 1
                  : std::min(CeilDiv(depth_, kBlockDepth), input.taps > 1 ? input.taps : depth_)) {}

Status Gemm::Reserve(int64_t rows) const {
  const int64_t panel_floats = weights_.packed ? 0 : kBlockDepth * simd_.panel_columns;
  return context_.scratch.Reserve(TableBytes(rows) + (rows * input_.patch_floats + panel_floats) * sizeof(float));
}

void Gemm::RunBlock(const Rows& rows, int64_t step, int64_t count, const Range& panels, int thread) const {
  std::byte* scratch = context_.scratch.part(thread);
  const auto** table = reinterpret_cast<const float**>(scratch);
  float* spare = Floats(scratch + TableBytes(count));
  input_.Locate(rows.moving, step, count, table, spare);

  const int64_t first_column = panels.begin * simd_.panel_columns;
  const int64_t end_column = std::min(columns_, panels.end() * simd_.panel_columns);
  for (int64_t pass = 0; pass < passes_; ++pass) {
    GemmArgs args{.a = table, .a_tap_stride = count, .rows = count};
    const int64_t k = SelectDepth(pass, args);
    const bool one_row = count == 1 && weights_.packed && passes_ == 1 && input_.taps == 1;
    for (int64_t column = first_column; column < end_column; column += args.columns) {
      const int64_t whole_panels =
          one_row ? std::min<int64_t>((end_column - column) / simd_.panel_columns, kRowPanels) : 0;
      args.columns = std::min(std::max<int64_t>(whole_panels, 1) * simd_.panel_columns, end_column - column);
      args.fetches_sink = args.taps * args.depth >= kMinDepthToFetch;
      args.sink = SinkOfPass(pass, epilogue_.MakeSink(rows, column));
      SelectWeights(weights_.data + rows.fixed, k, column, spare, args);
      if (weights_.packed) args.upcoming = Upcoming(weights_.data + rows.fixed, pass, k, column, panels, args);
      (whole_panels > 1 ? simd_.row_product : dots_ ? simd_.dots : simd_.gemm)(args);
    }
  }
  epilogue_.Finish(rows, count, first_column, end_column - first_column, thread);
}

// Narrows `args` to a pass's part of the depth, and returns where that starts.
int64_t Gemm::SelectDepth(int64_t pass, GemmArgs& args) const {
  if (input_.taps > 1) {
    const Range taps(input_.taps, passes_, pass);
    args.a += taps.begin * args.a_tap_stride;
    args.taps = taps.size;
    args.depth = input_.depth;
    return taps.begin * input_.depth;
  }
  const Range depth(depth_, passes_, pass);
  args.a_offset = depth.begin;
  args.taps = 1;
  args.depth = depth.size;
  return depth.begin;
}

// Between passes, the partial sums wait in the output.
Sink Gemm::SinkOfPass(int64_t pass, Sink sink) const {
  if (pass > 0) sink.start = {sink.output, sink.output_stride};
  if (pass + 1 < passes_) {
    sink.addend = {};
    sink.clamps = false;
  }
  return sink;
}

void Gemm::SelectWeights(const float* matrix, int64_t k, int64_t column, float* spare, GemmArgs& args) const {
  const int64_t width = RoundUp(args.columns, simd_.lanes);
  if (weights_.packed) {
    args.b = matrix + column * depth_ + k * width;
    args.b_stride = width;
    return;
  }
  args.b = matrix + k * weights_.row_stride + column * weights_.column_stride;
  args.b_stride = dots_ ? weights_.column_stride : weights_.row_stride;
  const bool near = args.rows <= kMaxRowsInPlace || args.b_stride == width;
  if (!dots_ && !(weights_.column_stride == 1 && width == args.columns && near)) {
    const Strided from{Bytes(const_cast<float*>(args.b)), weights_.row_stride, weights_.column_stride};
    PackPanel(context_, from, args.depth, args.columns, spare);
    args.b = spare;
    args.b_stride = width;
  }
  args.upcoming = args.b;
}

// The packed weights that follow those of `args`: the next panel, or the start of the next pass.
const float* Gemm::Upcoming(const float* matrix, int64_t pass, int64_t k, int64_t column, const Range& panels,
                            const GemmArgs& args) const {
  const int64_t next = column + simd_.panel_columns;
  if (next < std::min(columns_, panels.end() * simd_.panel_columns)) {
    return matrix + next * depth_ + k * std::min<int64_t>(simd_.panel_columns, columns_ - next);
  }
  if (pass + 1 == passes_) return next < columns_ ? matrix + next * depth_ : args.b;
  const int64_t width = panels.size == 1 ? args.b_stride : simd_.panel_columns;
  return matrix + panels.begin * simd_.panel_columns * depth_ + (k + args.taps * args.depth) * width;
}

Status RunGemm(Context& context, const RowWalker& output, const GemmInput& input, const GemmWeights& weights,
               const Epilogue& epilogue) {
  const Gemm gemm(context, input, weights, epilogue, output.run_length(), output.columns());
  Jobs jobs(output, gemm.panels());
  const int64_t products =
      output.runs() * (output.run_length() + kRowsPerRead) * output.columns() * input.taps * input.depth;
  const int threads = context.pool.threads();
  // A job of one row is fastest with several panels.
  const int64_t most = output.run_length() > 1
                           ? threads * kJobsPerThread
                           : std::clamp<int64_t>(gemm.panels() / kRowPanels, threads, threads * kJobsPerThread);
  if (threads > 1) jobs.Split(std::min(most, products / kMinJobProducts), threads);
  STRIDA_TRY(gemm.Reserve(jobs.max_rows()));
  context.pool.ParallelFor(jobs.count(), CeilDiv(kMinJobProducts, CeilDiv(products, jobs.count())),
                           [&](int64_t begin, int64_t end, int thread) {
                             for (int64_t job = begin; job < end; ++job) jobs.Run(gemm, job, thread);
                           });
  return {};
}

std::string GemmName(const Microkernels& simd) { return Format("gemm {}x{}", simd.tile_rows, simd.panel_columns); }

}  // namespace strida::cpu
