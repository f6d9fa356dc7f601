#include <cstdlib>
#include <optional>

#include "cpu/kernel.h"
#include "cpu/tile_program.h"
#include "region/walker.h"

namespace strida::cpu {
namespace {

using enum DType;

constexpr int64_t kJobOutputs = 1024;
constexpr int64_t kJobsPerThread = 8;
constexpr int64_t kStageElements = 2048;
// With fewer rows than these for each thread, the bands' results would be much of the work.
constexpr int64_t kMinBandRows = 32;
// Runs shorter than this waste most of a vector.
constexpr int64_t kShortRun = 8;
// An input that repeats at least this often along the folded axes is folded once. It may repeat 2^48 times.
constexpr int64_t kManyRepeats = 1024;

// A type that has folds, and holds every value of the given one.
DType FoldedType(DType type) {
  if (type == kInt8 || type == kInt16 || type == kUint16) return kInt32;
  return type == kFloat16 ? kFloat32 : type == kUint32 ? kInt64 : type;
}

// Casts input 0, after dividing it by input 1 if asked to.
MapProgram CastProgram(DType from, DType to, bool divides = false) {
  MapProgram program;
  int value = program.Add({.op = MapOp::kInput, .type = from});
  if (divides) {
    const int divisor = program.Add({.op = MapOp::kInput, .type = from, .immediate = {1}});
    value = program.Add({MapOp::kDiv, from, {value, divisor}});
  }
  program.Add({MapOp::kCast, to, {value}});
  return program;
}

// A job folds the inputs of some neighbouring outputs into totals, which it then concludes.
class ReduceKernel final : public Kernel {
 public:
  ReduceKernel(Context& context, const Step& step, const Reduce& reduce)
      : Kernel(context, step),
        kind_(reduce.kind),
        searches_(kind_ == Reduce::kArgMax || kind_ == Reduce::kArgMin),
        type_(step.inputs[0].type) {}

  Status Prepare() override {
    using enum MapOp;
    const MapOp op = op_ = OpOf(kind_);
    total_type_ = FoldedType(type_);
    if (op == kAdd || op == kMul) total_type_ = IsFloat(type_) ? kFloat64 : type_ == kUint64 ? type_ : kInt64;
    fold_ = context_.simd.find_fold(op, FoldedType(type_), searches_);
    join_bands_ = context_.simd.find_fold(op, total_type_, searches_);
    STRIDA_ASSIGN(stage_, TileProgram::Compile(context_, CastProgram(type_, FoldedType(type_))));
    const MapProgram last =
        CastProgram(searches_ ? kInt64 : total_type_, step_.outputs[0].type, kind_ == Reduce::kMean);
    STRIDA_ASSIGN(conclude_, TileProgram::Compile(context_, last));
    return {};
  }

  Status Run(Slots slots) override {
    if (!walk_ || step_.varies) walk_.emplace(input(0), output());
    input_ = InputBase(0, slots);
    output_ = OutputBase(slots);
    const Walk& walk = *walk_;
    const int threads = context_.pool.threads();
    // Too few outputs to go round, or one row of them that folds many rows, as in a global pool of one image.
    const bool is_narrow = walk.width <= (walk.across ? kJobOutputs : threads - 1);
    if (threads > 1 && walk.kept.count() == 1 && is_narrow &&
        walk.folded.count() >= threads * std::max(kMinBandRows, Grain(walk.width))) {
      return RunBands();
    }
    const int64_t share = walk.across ? RoundUp(CeilDiv(walk.width, threads), kMaxLanes)
                                      : std::max(Grain(walk.folded.count()), walk.width / threads / kJobsPerThread);
    const int64_t job_width = std::min({kJobOutputs, share, walk.width});
    const int64_t pieces = CeilDiv(walk.width, job_width);
    const auto run = [&](int64_t begin, int64_t end, int thread) {
      int64_t job = begin;
      walk.kept.ForEach(begin / pieces, CeilDiv(end, pieces), [&](const Walker::Offsets& at) {
        for (int64_t first = job % pieces * job_width; first < walk.width && job < end; first += job_width, ++job) {
          Totals totals;
          const int64_t width = std::min(job_width, walk.width - first);
          FoldRange(at[kInput] + first * walk.input_stride, width, {0, walk.folded.count()}, totals, thread);
          Conclude(totals, at[kOutput] + first * walk.output_stride, width, thread);
        }
      });
    };
    context_.pool.ParallelFor(walk.kept.count() * pieces, Grain(walk.folded.count() * job_width), run);
    return {};
  }

 private:
  enum WalkedOperand { kInput, kOutput };

  struct Walk {
    Walk(const Layout& input, const Layout& output)
        : kept(Kept(input, output)),
          folded(Folded(input, output)),
          repeats(input.count() / output.count() / folded.count()) {
      width = kept.inner_size();
      input_stride = kept.inner_stride(kInput);
      output_stride = kept.inner_stride(kOutput);
      kept.RemoveAxis(kept.rank() - 1);
      const bool is_short = folded.inner_size() < kShortRun && width > folded.inner_size();
      across = width > 1 && (is_short || std::abs(input_stride) < std::abs(folded.inner_stride(0)));
    }

    static Walker Kept(Layout input, const Layout& output) {
      input.sizes = output.sizes;
      return Walker(std::array<const Layout*, 2>{&input, &output});
    }
    static Walker Folded(Layout input, const Layout& output) {
      input.offset = 0;
      int64_t repeats = 1;
      for (int axis = 0; axis < output.rank(); ++axis) {
        if (output.sizes[axis] != 1) input.sizes[axis] = 1;
        if (input.strides[axis] == 0) repeats *= input.sizes[axis];
      }
      for (int axis = 0; repeats >= kManyRepeats && axis < output.rank(); ++axis) {
        if (input.strides[axis] == 0) input.sizes[axis] = 1;
      }
      return Walker(std::array<const Layout*, 1>{&input});
    }

    Walker kept;  // Without its innermost axis, which the next three describe.
    Walker folded;
    int64_t repeats;  // How many times over the input has what `folded` walks.
    int64_t width;
    int64_t input_stride;
    int64_t output_stride;
    bool across;  // Whether vectors lie across the outputs, rather than along what each of them folds.
  };

  struct Totals {
    alignas(kHostAlignment) std::byte values[kJobOutputs * sizeof(Scalar)];
    int64_t positions[kJobOutputs];
  };

  // Each thread folds a band of the positions, which is likely the one that it wrote.
  Status RunBands() const {
    const Walk& walk = *walk_;
    const int bands = context_.pool.threads();
    STRIDA_TRY(context_.shared.Reserve(bands * sizeof(Totals)));
    auto* parts = reinterpret_cast<Totals*>(context_.shared.part(0));
    const auto range = [&](int64_t band) { return Range(walk.folded.count(), bands, band); };
    context_.pool.ParallelFor(bands, 1, [&](int64_t begin, int64_t end, int thread) {
      for (int64_t band = begin; band < end; ++band) {
        FoldRange(input(0).offset, walk.width, range(band), parts[band], thread);
      }
    });
    Totals totals;
    join_bands_.across({parts->values, static_cast<int64_t>(sizeof(Totals)) / SizeOf(total_type_), bands, walk.width, 0,
                        totals.values, totals.positions});
    for (int64_t c = 0; searches_ && c < walk.width; ++c) {
      const int64_t band = totals.positions[c];
      totals.positions[c] = range(band).begin + parts[band].positions[c];
    }
    Conclude(totals, output().offset, walk.width, 0);
    return {};
  }

  void FoldRange(int64_t offset, int64_t width, const Range& range, Totals& totals, int thread) const {
    const Walk& walk = *walk_;
    const int64_t step = walk.folded.inner_stride(0);
    int64_t position = 0;
    walk.folded.ForEachRun(range.begin, range.end(), [&](const Walker::Offsets& at, int64_t length) {
      std::byte* data = input_ + (offset + at[0]) * SizeOf(type_);
      if ((walk.across ? walk.input_stride : step) != 1 || FoldedType(type_) != type_) {
        FoldStaged(data, width, length, position, totals, thread);
      } else if (walk.across) {
        fold_.across({data, step, length, width, position, totals.values, totals.positions});
      } else {
        fold_.along({data, walk.input_stride, width, length, position, totals.values, totals.positions});
      }
      position += length;
    });
  }

  // For elements that are not contiguous, or are of a type that has no folds.
  void FoldStaged(std::byte* data, int64_t width, int64_t length, int64_t position, Totals& totals, int thread) const {
    alignas(kHostAlignment) std::byte stage[kStageElements * sizeof(Scalar)];
    const Walk& walk = *walk_;
    const int64_t step = walk.folded.inner_stride(0);
    const int64_t piece = std::min(length, walk.across ? kShortRun : kStageElements);
    const int64_t group = kStageElements / piece;
    for (int64_t first = 0; first < width; first += group) {
      for (int64_t done = 0; done < length; done += piece) {
        Strided from{data + (first * walk.input_stride + done * step) * SizeOf(type_), walk.input_stride, step};
        int64_t rows = std::min(group, width - first);
        int64_t columns = std::min(piece, length - done);
        if (walk.across) {
          std::swap(from.row_stride, from.column_stride);
          std::swap(rows, columns);
        }
        if (FoldedType(type_) == type_) {
          context_.Copier(SizeOf(type_))(from, {stage, columns, 1}, rows, columns);
        } else {
          stage_->Run(&from, {stage, columns, 1}, rows, columns, thread);
        }
        (walk.across ? fold_.across
                     : fold_.along)({stage, columns, rows, columns, position + done,
                                     totals.values + first * SizeOf(total_type_), totals.positions + first});
      }
    }
  }

  void AddRepeats(Totals& totals, int64_t width) const {
    const auto combine = [this](Scalar a, Scalar b) { return Evaluate(op_, total_type_, a, b); };
    for (int64_t c = 0; c < width; ++c) {
      std::byte* total = totals.values + c * SizeOf(total_type_);
      Store(total_type_, total, CombineCopies(Load(total_type_, total), walk_->repeats, combine));
    }
  }

  void Conclude(Totals& totals, int64_t offset, int64_t width, int thread) const {
    if (walk_->repeats > 1) AddRepeats(totals, width);
    Scalar count = Cast(kInt64, total_type_, {walk_->folded.count() * walk_->repeats});
    const Strided inputs[] = {{searches_ ? reinterpret_cast<std::byte*>(totals.positions) : totals.values, 0, 1},
                              {reinterpret_cast<std::byte*>(&count), 0, 0}};
    conclude_->Run(inputs, {output_ + offset * SizeOf(step_.outputs[0].type), 0, walk_->output_stride}, 1, width,
                   thread);
  }

  Reduce::Kind kind_;
  bool searches_;
  DType type_;
  MapOp op_ = MapOp::kAdd;
  DType total_type_ = kUnknown;
  Fold fold_{};
  Fold join_bands_{};
  std::optional<TileProgram> stage_;
  std::optional<TileProgram> conclude_;
  std::optional<Walk> walk_;
  std::byte* input_ = nullptr;
  std::byte* output_ = nullptr;
};

}  // namespace

std::unique_ptr<Kernel> MakeKernel(Context& context, const Step& step, const Reduce& reduce) {
  return std::make_unique<ReduceKernel>(context, step, reduce);
}

}  // namespace strida::cpu
