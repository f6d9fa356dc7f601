#include "cpu/gemm.h"

#include "cpu/integer_loops.h"
#include "cpu/packing.h"

namespace strida::cpu {
namespace {

constexpr int64_t kBlockDepth = 512;

// With no more rows than these, weights are not worth packing for one use.
constexpr int64_t kMaxRowsForDots = 4;
constexpr int64_t kMaxRowsInPlace = 32;
// Up to so many rows each read compressed weights for themselves, and more share a decoded panel.
constexpr int64_t kMaxRowsToStream = 3;
// A shallower tile is over before its output could arrive.
constexpr int64_t kMinDepthToFetch = 48;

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
      passes_(dots_ || (weights.packed && weights.coded == nullptr && rows <= simd_.tile_rows)
                  ? 1
                  : std::min(CeilDiv(depth_, kBlockDepth), input.taps > 1 ? input.taps : depth_)) {}

Status Gemm::Reserve(int64_t rows) const {
  const int64_t panel_floats = weights_.packed ? 0 : kBlockDepth * simd_.panel_columns;
  const int64_t patch_bytes = RoundUp(rows * input_.patch_floats * sizeof(float), kHostAlignment);
  return context_.scratch.Reserve(TableBytes(rows) + patch_bytes + panel_floats * sizeof(float) + CodedBytes(rows));
}

// For a decoded panel of one pass, a row in runs, or the rows as halves.
int64_t Gemm::CodedBytes(int64_t rows) const {
  if (weights_.coded == nullptr) return 0;
  const int64_t pass_depth = input_.taps > 1 ? CeilDiv(input_.taps, passes_) * input_.depth : CeilDiv(depth_, passes_);
  const int64_t halves = weights_.coded->normalized() ? rows * (depth_ + 2 * CodedPanel::kRowMultiple) * 2 : 0;
  const int64_t runs = depth_ / SplitRun::kLength * sizeof(SplitRun);
  return std::max<int64_t>({pass_depth * simd_.panel_columns * 4, halves, runs});
}

// False unless there is a better way than decoding panels.
bool Gemm::MultiplyCoded(const Rows& rows, const GemmArgs& args, const Range& columns, std::byte* spare) const {
  const CodedLoops& loops = *simd_.coded;
  const auto each_panel = [&](int64_t row, const auto& multiply) {
    for (int64_t column = columns.begin; column < columns.end(); column += simd_.panel_columns) {
      multiply(weights_.coded->At(rows.fixed, column), std::min<int64_t>(simd_.panel_columns, columns.end() - column),
               epilogue_.MakeSink(rows, column).From(row));
    }
  };
  if (weights_.coded->normalized()) {
    const int64_t stride = RoundUp(depth_, CodedPanel::kRowMultiple);
    const HalfRows halves{reinterpret_cast<uint16_t*>(Floats(spare) + args.rows), stride, Floats(spare), args.rows};
    loops.to_halves(args, halves);
    each_panel(0, [&](const auto&... panel) { loops.half_gemm(halves, panel...); });
    return true;
  }
  if (args.rows > kMaxRowsToStream || args.taps > 1) return false;
  const CodedPanel first = weights_.coded->At(rows.fixed, columns.begin);
  const auto in_integers = first.coding == Coding::kNibbles && first.block % SplitRun::kLength == 0
                               ? context_.integers->nibble_product
                               : nullptr;
  auto* const runs = reinterpret_cast<SplitRun*>(spare);
  for (int64_t row = 0; row < args.rows; ++row) {
    const bool is_split = in_integers != nullptr && loops.split(args.a[row], depth_ / SplitRun::kLength, runs);
    each_panel(row, [&](const CodedPanel& panel, int64_t count, const Sink& sink) {
      is_split ? in_integers(panel, runs, count, sink) : loops.row_product(panel, args.a[row], count, sink);
    });
  }
  return true;
}

void Gemm::RunBlock(const Rows& rows, int64_t step, int64_t count, const Range& panels, int thread) const {
  std::byte* scratch = context_.scratch.part(thread);
  const auto** table = reinterpret_cast<const float**>(scratch);
  float* spare = Floats(scratch + TableBytes(count));
  input_.Locate(rows.moving, step, count, table, spare);

  const int64_t first_column = panels.begin * simd_.panel_columns;
  const int64_t end_column = std::min(columns_, panels.end() * simd_.panel_columns);
  spare += RoundUp(count * input_.patch_floats, kMaxLanes);
  const CodedPanels* const coded = KeepsKernel("coded") ? weights_.coded : nullptr;
  const bool is_done =
      coded != nullptr &&
      MultiplyCoded(rows,
                    {.a = table, .a_tap_stride = count, .taps = input_.taps, .depth = input_.depth, .rows = count},
                    {first_column, end_column}, Bytes(spare));
  for (int64_t pass = 0; pass < passes_ && !is_done; ++pass) {
    GemmArgs args{.a = table, .a_tap_stride = count, .rows = count};
    const int64_t k = SelectDepth(pass, args);
    const bool one_row = count == 1 && weights_.packed && passes_ == 1 && input_.taps == 1;
    for (int64_t column = first_column; column < end_column; column += args.columns) {
      const int64_t whole_panels =
          one_row ? std::min<int64_t>((end_column - column) / simd_.panel_columns, kRowPanels) : 0;
      args.columns = std::min(std::max<int64_t>(whole_panels, 1) * simd_.panel_columns, end_column - column);
      args.fetches_sink = args.taps * args.depth >= kMinDepthToFetch;
      args.sink = SinkOfPass(pass, epilogue_.MakeSink(rows, column));
      if (coded != nullptr) {
        const CodedPanel panel = coded->At(rows.fixed, column);
        simd_.coded->decode(panel, k, args.taps * args.depth, spare);
        args.upcoming = args.b = spare;
        args.b_stride = panel.width;
      } else {
        SelectWeights(weights_.data + rows.fixed, k, column, spare, args);
        if (weights_.packed) args.upcoming = Upcoming(weights_.data + rows.fixed, pass, k, column, panels, args);
      }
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
  const Jobs jobs(context, output, gemm.panels(), input.taps * input.depth);
  STRIDA_TRY(gemm.Reserve(jobs.max_rows()));
  jobs.Run([&](const Rows& rows, int64_t count, const Range& panels, int thread) {
    gemm.RunBlock(rows, output.moving_stride(), count, panels, thread);
  });
  return {};
}

std::string GemmName(const Microkernels& simd, const CodedPanels* coded) {
  const std::string name = Format("gemm {}x{}", simd.tile_rows, simd.panel_columns);
  return KeepsKernel("coded") && coded != nullptr ? Format("coded {} of {}", name, coded->name()) : name;
}

}  // namespace strida::cpu
