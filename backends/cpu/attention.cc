// Attention in tiles. A job takes a block of the queries that share one matrix of keys and values. It packs those a
// block at a time, and keeps a running softmax for each query, so that only one tile of scores ever exists.

#include <cfloat>
#include <cmath>
#include <optional>
#include <utility>

#include "cpu/gemm.h"
#include "cpu/kernel.h"
#include "cpu/panels.h"
#include "cpu/tile_program.h"
#include "program/affine.h"
#include "region/walker.h"

namespace strida::cpu {
namespace {

// A tile of scores and a block of keys and values stay well within a second-level cache. A job has enough rows to repay
// the packing.
constexpr int64_t kTileRows = 48;
constexpr int64_t kBlockKeys = 256;
constexpr int64_t kKeysUnit = 64;
constexpr int64_t kBlockFloats = 98304;
constexpr int64_t kJobRows = 1024;
constexpr int64_t kJobSums = 262144;

constexpr int64_t kJobsPerThread = 4;
constexpr int64_t kMinJobKeys = 128;
constexpr int64_t kMinJobProducts = int64_t{1} << 16;
// With no more rows than these, contiguous rows are not worth packing.
constexpr int64_t kMaxRowsInPlace = 16;
// What it costs, in multiplications of vectors, to add up the lanes of a dot product and to transpose a vector.
constexpr int64_t kDotCost = 6;
constexpr int64_t kTransposeCost = 8;

// The operands of a walk. Those of the scores' program follow, so that its input i is operand kValues + i.
enum { kOutput, kQueries, kKeys, kValues };
constexpr int kMaxOperands = kValues + 1 + MapProgram::kMaxInputs;

// A piece takes in a small remainder, which would be slow by itself.
constexpr int64_t Longest(int64_t usual) { return usual + usual / 4; }
constexpr int64_t NextPiece(int64_t left, int64_t usual) { return left <= Longest(usual) ? left : usual; }

// What is done to q k: either in the first pass of the softmax, or by a program before it.
struct Scoring {
  Affine affine;
  std::optional<TileProgram> program;
  bool nan_is_zero = false;
};

// One run of a step.
class TiledAttention {
 public:
  TiledAttention(Context& context, const Step& step, Slots slots, const Scoring& scoring)
      : context_(context),
        simd_(context.simd),
        step_(step),
        scoring_(scoring),
        operands_(1 + static_cast<int>(step.inputs.size())),
        matrices_(Walk(false)),
        rows_(Walk(true)),
        depth_(operand(kQueries).layout.sizes.back()),
        keys_(operand(kKeys).layout.sizes.back()),
        width_(operand(kValues).layout.sizes.back()),
        sums_stride_(RoundUp(width_, kMaxLanes)),
        block_keys_(std::clamp(kBlockFloats / (depth_ + width_) / kKeysUnit * kKeysUnit, kKeysUnit, kBlockKeys)),
        row_blocks_(CeilDiv(rows_.count(), std::clamp(kJobSums / sums_stride_, kTileRows, kJobRows))) {
    for (int k = 0; k < operands_; ++k) {
      const Layout& layout = operand(k).layout;
      origins_[k] = {HostBase(operand(k), slots), layout.strides[layout.rank() - 2], layout.strides.back()};
      element_bytes_[k] = SizeOf(operand(k).type);
    }
  }

  Status Run() {
    const int64_t products = matrices_.count() * (rows_.count() + kRowsPerRead) * keys_ * (depth_ + width_);
    while (jobs() % context_.pool.threads() != 0 &&
           jobs() < std::min(context_.pool.threads() * kJobsPerThread, products / kMinJobProducts) && Split()) {
    }
    job_rows_ = RoundUp(CeilDiv(rows_.count(), row_blocks_), kMaxLanes);
    STRIDA_TRY(context_.scratch.Reserve((progress_floats() + spare_floats()) * sizeof(float)));
    if (key_parts_ > 1) STRIDA_TRY(context_.shared.Reserve(jobs() * progress_floats() * sizeof(float)));
    context_.pool.ParallelFor(jobs(), CeilDiv(kMinJobProducts, CeilDiv(products, jobs())),
                              [&](int64_t begin, int64_t end, int thread) {
                                Job next = JobAt(begin, thread);
                                for (int64_t index = begin; index < end; ++index) {
                                  const Job job = std::exchange(next, JobAt(std::min(index + 1, jobs() - 1), thread));
                                  RunJob(job, next);
                                }
                              });
    for (int64_t index = 0; key_parts_ > 1 && index < jobs(); index += key_parts_) {
      const Job job = JobAt(index, 0);
      for (int64_t part = 1; part < key_parts_; ++part) Merge(job, JobAt(index + part, 0));
      Conclude(job);
    }
    return {};
  }

 private:
  static constexpr int64_t kMaxScoresStride = Longest(kBlockKeys) + kMaxLanes;

  struct Job {
    std::array<std::byte*, kMaxOperands> matrices;
    Range rows;
    int64_t first_key;
    int64_t end_key;
    int thread;
    // For each row: its largest score so far, and the sums of its weights and of its weighted values.
    float* largest;
    float* totals;
    float* sums;
  };

  // Keys [first, first + count), of which the last `dotted` are not in the panels.
  struct Block {
    int64_t first;
    int64_t count;
    int64_t dotted;
    Panels keys;
    Panels values;
  };

  const Operand& operand(int k) const { return k == kOutput ? step_.outputs[0] : step_.inputs[k - 1]; }
  int64_t row_stride(int k) const { return origins_[k].row_stride; }
  int64_t column_stride(int k) const { return origins_[k].column_stride; }

  int64_t jobs() const { return matrices_.count() * row_blocks_ * key_parts_; }
  int64_t progress_floats() const { return job_rows_ * (2 + sums_stride_); }
  // This does not depend on the number of keys, so that a cache can grow without allocating.
  int64_t spare_floats() const {
    return Longest(kTileRows) * kMaxScoresStride + Longest(block_keys_) * (depth_ + sums_stride_);
  }

  // Over the rows of queries that share keys and values, as grouped heads do, or else over the matrices of those.
  Walker Walk(bool rows) const {
    std::array<Layout, kMaxOperands> layouts;
    SmallVector<const Layout*, kMaxOperands> pointers;
    for (int k = 0; k < operands_; ++k) {
      layouts[k] = operand(k).layout;
      if (rows) layouts[k].offset = 0;
      pointers.push_back(&layouts[k]);
    }
    Dims& sizes = layouts[kOutput].sizes;
    for (int axis = 0; axis < sizes.size(); ++axis) {
      const bool shares = layouts[kKeys].strides[axis] == 0 && layouts[kValues].strides[axis] == 0;
      if (axis == sizes.size() - 1 || (axis == sizes.size() - 2 || shares) != rows) sizes[axis] = 1;
    }
    return Walker(pointers, Walker::Order::kIndex);
  }

  // Makes more jobs. Few rows share out the keys instead, so that each key is still read once.
  bool Split() {
    const int64_t rows = rows_.count() / (row_blocks_ + 1);
    const bool by_keys = rows < kTileRows && keys_ / (key_parts_ + 1) >= kMinJobKeys;
    if (!by_keys && rows < kMinJobRows) return false;
    ++(by_keys ? key_parts_ : row_blocks_);
    return true;
  }

  Job JobAt(int64_t index, int thread) const {
    const int64_t matrix = index / (key_parts_ * row_blocks_);
    const Range vectors(CeilDiv(keys_, kMaxLanes), key_parts_, index % key_parts_);
    float* progress = key_parts_ > 1 ? Floats(context_.shared.part(0)) + index * progress_floats()
                                     : Floats(context_.scratch.part(thread)) + spare_floats();
    Job job{.rows = Range(rows_.count(), row_blocks_, index / key_parts_ % row_blocks_),
            .first_key = vectors.begin * kMaxLanes,
            .end_key = std::min(keys_, (vectors.begin + vectors.size) * kMaxLanes),
            .thread = thread,
            .largest = progress,
            .totals = progress + job_rows_,
            .sums = progress + 2 * job_rows_};
    matrices_.ForEachRun(matrix, matrix + 1, [&](const Walker::Offsets& at, int64_t /*length*/) {
      for (int k = 0; k < operands_; ++k) job.matrices[k] = origins_[k].data + at[k] * element_bytes_[k];
    });
    return job;
  }

  // Calls visit(offsets, row, count) for the evenly spaced runs that make up some of a job's rows.
  template <typename Visit>
  void ForEachRun(const Job& job, int64_t row, int64_t count, const Visit& visit) const {
    rows_.ForEachRun(job.rows.begin + row, job.rows.begin + row + count,
                     [&](const Walker::Offsets& at, int64_t length) {
                       visit(at, row, length);
                       row += length;
                     });
  }

  void RunJob(const Job& job, const Job& next) const {
    // A finite start keeps a row whose first keys are all masked from becoming NaN.
    std::fill_n(job.largest, job.rows.size, -FLT_MAX);
    std::fill_n(job.totals, job.rows.size, 0.0f);
    for (int64_t key = job.first_key, keys = 0; key < job.end_key; key += keys) {
      keys = NextPiece(job.end_key - key, block_keys_);
      const Block block = LoadBlock(job, key, keys);
      for (int64_t row = 0, rows = 0; row < job.rows.size; row += rows) {
        rows = NextPiece(job.rows.size - row, kTileRows);
        RunTile(job, next, block, row, rows);
      }
    }
    if (key_parts_ == 1) Conclude(job);
  }

  // How many of a block's last keys to take as dot products: all for few rows, or else a few that would waste a vector.
  int64_t DottedKeys(int64_t rows, int64_t keys) const {
    if (row_stride(kKeys) != 1) return 0;
    const int64_t vectors = CeilDiv(depth_, simd_.lanes);
    if (rows * kDotCost <= vectors * kTransposeCost && rows <= kMaxRowsInPlace && keys >= simd_.lanes / 2) return keys;
    const int64_t odd = keys % simd_.lanes;
    return odd * (vectors + kDotCost) < depth_ ? odd : 0;
  }

  Block LoadBlock(const Job& job, int64_t first, int64_t count) const {
    const auto matrix = [&](int k, int64_t offset) {
      return Strided{Bytes(Floats(job.matrices[k]) + offset), row_stride(k), column_stride(k)};
    };
    float* keys = Floats(context_.scratch.part(job.thread)) + Longest(kTileRows) * kMaxScoresStride;
    float* values = keys + RoundUp(count, kMaxLanes) * depth_;
    const bool few = job.rows.size <= kMaxRowsInPlace;
    const int64_t dotted = DottedKeys(job.rows.size, count);
    return {first, count, dotted,
            Panels(context_, matrix(kKeys, first * column_stride(kKeys)), depth_, count - dotted, few, keys),
            Panels(context_, matrix(kValues, first * row_stride(kValues)), count, width_, few, values)};
  }

  void RunTile(const Job& job, const Job& next, const Block& block, int64_t first_row, int64_t rows) const {
    float* scores = Floats(context_.scratch.part(job.thread));
    // An odd number of cache lines spreads the rows over the cache's sets.
    const int64_t stride = RoundUp(block.count, kMaxLanes) | kMaxLanes;
    const float* table[Longest(kTileRows)];
    float decays[Longest(kTileRows)];
    ForEachRun(job, first_row, rows, [&](const Walker::Offsets& at, int64_t row, int64_t count) {
      const float* queries = Floats(job.matrices[kQueries]) + at[kQueries];
      for (int64_t r = 0; r < count; ++r) table[row - first_row + r] = queries + r * rows_.inner_stride(kQueries);
    });
    block.keys.Multiply(table, rows, scores, stride, false);

    ForEachRun(job, first_row, rows, [&](const Walker::Offsets& at, int64_t row, int64_t count) {
      WeighArgs args{.scores = scores + (row - first_row) * stride,
                     .stride = stride,
                     .rows = count,
                     .columns = block.count,
                     .largest = job.largest + row,
                     .totals = job.totals + row,
                     .decays = decays + (row - first_row)};
      if (block.dotted > 0) TakeDots(job, block, table[row - first_row], args);
      Score(job, block, at, args);
      if (block.count == keys_ && job.rows.size == rows_.count()) Anticipate(next, at, row, args);
      simd_.weigh(args);
    });

    float* sums = job.sums + first_row * sums_stride_;
    const bool continues = block.first > job.first_key;
    if (continues) simd_.scale_rows({{sums, sums_stride_}, sums, sums_stride_, rows, width_}, decays);
    for (int64_t r = 0; r < rows; ++r) table[r] = scores + r * stride;
    block.values.Multiply(table, rows, sums, sums_stride_, continues);
  }

  void TakeDots(const Job& job, const Block& block, const float* first_query, const WeighArgs& tile) const {
    const int64_t column = block.count - block.dotted;
    const FloatRows queries{first_query, rows_.inner_stride(kQueries)};
    const FloatRows keys{Floats(job.matrices[kKeys]) + (block.first + column) * column_stride(kKeys),
                         column_stride(kKeys)};
    float* scores = tile.scores + column;
    simd_.row_dots(tile.rows <= block.dotted
                       ? RowDotArgs{queries, tile.rows, keys, block.dotted, depth_, scores, tile.stride, 1}
                       : RowDotArgs{keys, block.dotted, queries, tile.rows, depth_, scores, 1, tile.stride});
  }

  // A small head is over before the hardware's prefetchers can learn where its rows are.
  void Anticipate(const Job& next, const Walker::Offsets& at, int64_t row, WeighArgs& tile) const {
    for (const int k : {kOutput, kQueries})
      tile.upcoming[k] = {Floats(next.matrices[k]) + at[k], rows_.inner_stride(k)};
    for (const int k : {kKeys, kValues}) {
      const int64_t stride = k == kKeys ? column_stride(k) : row_stride(k);
      tile.upcoming[k] = {Floats(next.matrices[k]) + row * stride, stride};
    }
    tile.upcoming_columns = depth_;
  }

  // Runs the scores' program, or leaves it to `tile`.
  void Score(const Job& job, const Block& block, const Walker::Offsets& at, WeighArgs& tile) const {
    std::array<Strided, MapProgram::kMaxInputs + 1> inputs;
    inputs[0] = {Bytes(tile.scores), tile.stride, 1};
    for (int k = kValues + 1; k < operands_; ++k) {
      std::byte* data = job.matrices[k] + (at[k] + block.first * column_stride(k)) * element_bytes_[k];
      inputs[k - kValues] = {data, rows_.inner_stride(k), column_stride(k)};
    }
    if (scoring_.program) scoring_.program->Run(inputs.data(), inputs[0], tile.rows, tile.columns, job.thread);
    tile.scale = scoring_.affine.scale;
    for (const int input : scoring_.affine.addends) {
      tile.addends[tile.addend_count++] = {Floats(inputs[input].data), inputs[input].row_stride};
    }
  }

  // Adds in the progress of a job that had the same rows and other keys.
  void Merge(const Job& job, const Job& other) const {
    for (int64_t r = 0; r < job.rows.size; ++r) {
      const float largest = std::max(job.largest[r], other.largest[r]);
      const float decay = std::exp(job.largest[r] - largest);
      const float other_decay = std::exp(other.largest[r] - largest);
      job.largest[r] = largest;
      job.totals[r] = job.totals[r] * decay + other.totals[r] * other_decay;
      const bool lost = std::isnan(job.totals[r]);
      float* sums = job.sums + r * sums_stride_;
      simd_.add_scaled(sums, lost ? 0 : decay, false, sums, width_);
      simd_.add_scaled(other.sums + r * sums_stride_, lost ? 0 : other_decay, true, sums, width_);
    }
  }

  void Conclude(const Job& job) const {
    // A total is 0 if all its keys are masked, and NaN if a score is NaN or infinite.
    const float undefined = scoring_.nan_is_zero ? 0 : NAN;
    for (int64_t r = 0; r < job.rows.size; ++r) job.totals[r] = job.totals[r] > 0 ? 1 / job.totals[r] : undefined;
    ForEachRun(job, 0, job.rows.size, [&](const Walker::Offsets& at, int64_t row, int64_t count) {
      simd_.scale_rows({.input = {job.sums + row * sums_stride_, sums_stride_},
                        .output = Floats(job.matrices[kOutput]) + at[kOutput],
                        .output_stride = rows_.inner_stride(kOutput),
                        .rows = count,
                        .columns = width_},
                       job.totals + row);
    });
  }

  Context& context_;
  const Microkernels& simd_;
  const Step& step_;
  const Scoring& scoring_;
  int operands_;
  std::array<Strided, kMaxOperands> origins_;
  std::array<int, kMaxOperands> element_bytes_;
  Walker matrices_;
  Walker rows_;
  int64_t depth_;
  int64_t keys_;
  int64_t width_;
  int64_t sums_stride_;
  int64_t block_keys_;
  int64_t row_blocks_;
  int64_t key_parts_ = 1;
  int64_t job_rows_ = 0;  // The most, padded to whole vectors.
};

class AttentionKernel final : public Kernel {
 public:
  AttentionKernel(Context& context, const Step& step, const Attention& attention)
      : Kernel(context, step), attention_(attention) {}

  Status Prepare() override {
    static_assert(Affine::kMaxAddends == WeighArgs::kMaxAddends);
    scoring_.nan_is_zero = attention_.nan_is_zero;
    const std::optional<Affine> affine = MatchAffine(attention_.scores);
    const auto has_rows = [&](int addend) { return step_.inputs[kValues + addend - 1].layout.strides.back() == 1; };
    if (affine && affine->gain == 0 && std::ranges::all_of(affine->addends, has_rows)) {
      scoring_.affine = *affine;
      return {};
    }
    STRIDA_ASSIGN(scoring_.program, TileProgram::Compile(context_, attention_.scores));
    return {};
  }

  Status Run(Slots slots) override { return TiledAttention(context_, step_, slots, scoring_).Run(); }

 private:
  const Attention& attention_;
  Scoring scoring_;
};

}  // namespace

std::unique_ptr<Kernel> MakeKernel(Context& context, const Step& step, const Attention& attention) {
  return std::make_unique<AttentionKernel>(context, step, attention);
}

}  // namespace strida::cpu
