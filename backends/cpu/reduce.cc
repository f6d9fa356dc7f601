#include <cmath>

#include "cpu/kernel.h"
#include "region/walker.h"

namespace strida::cpu {
namespace {

// Sums go on in double precision after each piece of this many rows.
constexpr int64_t kPieceRows = 128;
constexpr int64_t kJobColumns = 128;
// Runs up to this long are folded several at a time.
constexpr int64_t kShortRun = 256;
// With fewer rows than these for each thread, the pieces' results would be much of the work.
constexpr int64_t kMinBandRows = 32;

class ReduceKernel final : public Kernel {
 public:
  ReduceKernel(Context& context, const Step& step, const Reduce& reduce)
      : Kernel(context, step), kind_(reduce.kind), type_(step.inputs[0].type) {}

  Status Run(Slots slots) override {
    Layout folded_axes = input(0);
    folded_axes.offset = 0;
    for (int axis = 0; axis < output().rank(); ++axis) {
      if (output().sizes[axis] != 1) folded_axes.sizes[axis] = 1;
    }
    Walk walk{.kept = Walker(std::array{&output(), &input(0)}),
              .folded = Walker(std::array<const Layout*, 1>{&folded_axes}),
              .count = folded_axes.count(),
              .input = InputBase(0, slots),
              .output = OutputBase(slots)};
    if (kind_ == Reduce::kArgMax || kind_ == Reduce::kArgMin) {
      ForEachOutput(walk, &ReduceKernel::FindExtreme);
    } else if (type_ != DType::kFloat32 || kind_ == Reduce::kProduct) {
      ForEachOutput(walk, &ReduceKernel::FoldByElement);
    } else if (walk.count > 1 && walk.folded.inner_stride(0) == 1) {
      const bool is_short = walk.folded.rank() == 1 && walk.count <= kShortRun;
      is_short ? FoldShortRuns(walk) : ForEachOutput(walk, &ReduceKernel::FoldRuns);
    } else if (HasBands(walk)) {
      return FoldBands(walk);
    } else {
      FoldRows(walk);
    }
    return {};
  }

 private:
  struct Walk {
    Walker kept;  // The output, then the input.
    Walker folded;
    int64_t count;  // Of the folded positions.
    std::byte* input;
    std::byte* output;
  };
  using Reducer = void (ReduceKernel::*)(const Walk&, std::byte* input, std::byte* output) const;

  bool sums() const { return kind_ == Reduce::kSum || kind_ == Reduce::kMean; }
  const Fold& fold() const {
    if (sums()) return context_.simd.sum;
    return kind_ == Reduce::kMax ? context_.simd.max : context_.simd.min;
  }
  MapOp op() const {
    if (sums()) return MapOp::kAdd;
    if (kind_ == Reduce::kProduct) return MapOp::kMul;
    return kind_ == Reduce::kMax ? MapOp::kMax : MapOp::kMin;
  }
  double Combine(double a, double b) const {
    if (sums()) return a + b;
    return std::isnan(a) || (kind_ == Reduce::kMax ? a > b : a < b) ? a : b;
  }
  float Conclude(double total, const Walk& walk) const {
    return static_cast<float>(kind_ == Reduce::kMean ? total / static_cast<double>(walk.count) : total);
  }

  void ForEachOutput(const Walk& walk, Reducer reducer) const {
    const int input_bytes = SizeOf(type_);
    const int output_bytes = SizeOf(step_.outputs[0].type);
    context_.pool.ParallelFor(walk.kept.count(), Grain(walk.count), [&](int64_t begin, int64_t end, int /*thread*/) {
      walk.kept.ForEach(begin, end, [&](const Walker::Offsets& at) {
        (this->*reducer)(walk, walk.input + at[1] * input_bytes, walk.output + at[0] * output_bytes);
      });
    });
  }

  void FindExtreme(const Walk& walk, std::byte* input, std::byte* output) const {
    const int64_t step = walk.folded.inner_stride(0) * SizeOf(type_);
    const auto find = [&](const auto& load) {
      auto best = load(input);
      int64_t best_index = 0;
      // The first NaN wins, and only NaN differs from itself.
      for (int64_t i = 1; i < walk.count && !std::isnan(best); ++i) {
        const auto value = load(input + i * step);
        if (kind_ == Reduce::kArgMax ? value <= best : value >= best) continue;
        best = value;
        best_index = i;
      }
      Store(DType::kInt64, output, {best_index});
    };
    if (type_ == DType::kFloat32) return find([](std::byte* at) { return *Floats(at); });
    if (IsFloat(type_)) return find([&](std::byte* at) { return Load(type_, at).real(); });
    if (type_ == DType::kUint64)
      return find([&](std::byte* at) { return static_cast<uint64_t>(Load(type_, at).bits); });
    find([&](std::byte* at) { return Load(type_, at).bits; });
  }

  void FoldByElement(const Walk& walk, std::byte* input, std::byte* output) const {
    const DType wide_integer = type_ == DType::kUint64 ? type_ : DType::kInt64;
    const DType wide = IsFloat(type_) ? DType::kFloat64 : wide_integer;
    Scalar total = Load(type_, input);
    walk.folded.ForEach(1, walk.count, [&](const Walker::Offsets& at) {
      total = Evaluate(op(), wide, total, Load(type_, input + at[0] * SizeOf(type_)));
    });
    if (kind_ == Reduce::kMean) total = Evaluate(MapOp::kDiv, wide, total, Cast(DType::kInt64, wide, {walk.count}));
    Store(type_, output, Cast(wide, type_, total));
  }

  void FoldRuns(const Walk& walk, std::byte* input, std::byte* output) const {
    double total = sums() ? 0 : *Floats(input);
    walk.folded.ForEachRun(0, walk.count, [&](const Walker::Offsets& at, int64_t length) {
      total = Combine(total, fold().run(Floats(input) + at[0], length));
    });
    *Floats(output) = Conclude(total, walk);
  }

  void FoldShortRuns(const Walk& walk) const {
    const int64_t output_stride = walk.kept.inner_stride(0);
    const int64_t input_stride = walk.kept.inner_stride(1);
    const float divisor = kind_ == Reduce::kMean ? static_cast<float>(walk.count) : 1;
    const auto run = [&](const Walker::Offsets& at, int64_t length) {
      std::array<float, kPieceRows> piece;
      for (int64_t row = 0; row < length; row += kPieceRows) {
        const int64_t rows = std::min(kPieceRows, length - row);
        fold().runs({Floats(walk.input) + at[1] + row * input_stride, input_stride}, rows, walk.count, piece.data());
        float* output = Floats(walk.output) + at[0] + row * output_stride;
        for (int64_t r = 0; r < rows; ++r) output[r * output_stride] = divisor == 1 ? piece[r] : piece[r] / divisor;
      }
    };
    context_.pool.ParallelFor(walk.kept.count(), Grain(walk.count), [&](int64_t begin, int64_t end, int /*thread*/) {
      walk.kept.ForEachRun(begin, end, run);
    });
  }

  // Whether one row of outputs folds many rows, as in a global pool of one channels-last image.
  bool HasBands(const Walk& walk) const {
    const int threads = context_.pool.threads();
    return threads > 1 && walk.kept.rank() == 1 && walk.kept.inner_stride(1) == 1 &&
           walk.count >= threads * std::max(kMinBandRows, Grain(walk.kept.count()));
  }

  // Each thread folds a band of the rows, which is likely the one that it wrote.
  Status FoldBands(const Walk& walk) const {
    const int bands = context_.pool.threads();
    const int64_t columns = walk.kept.count();
    const int64_t pitch = RoundUp(columns, kMaxLanes);
    STRIDA_TRY(context_.shared.Reserve(bands * pitch * sizeof(double)));
    auto* totals = reinterpret_cast<double*>(context_.shared.part(0));
    context_.pool.ParallelFor(bands, 1, [&](int64_t begin, int64_t end, int /*thread*/) {
      for (int64_t band = begin; band < end; ++band) {
        for (int64_t column = 0; column < columns; column += kJobColumns) {
          FoldColumns(walk, Range(walk.count, bands, band), Floats(walk.input) + input(0).offset + column,
                      std::min(kJobColumns, columns - column), totals + band * pitch + column);
        }
      }
    });
    for (int64_t c = 0; c < columns; ++c) {
      for (int band = 1; band < bands; ++band) totals[c] = Combine(totals[c], totals[band * pitch + c]);
      Floats(walk.output)[output().offset + c * walk.kept.inner_stride(0)] = Conclude(totals[c], walk);
    }
    return {};
  }

  // Folds neighbouring outputs side by side, where their inputs are contiguous.
  void FoldRows(Walk& walk) const {
    const int64_t output_stride = walk.kept.inner_stride(0);
    int64_t columns = 1;
    if (walk.kept.inner_stride(1) == 1) {
      columns = walk.kept.inner_size();
      walk.kept.RemoveAxis(walk.kept.rank() - 1);
    }
    const int64_t job_columns = std::min(kJobColumns, RoundUp(CeilDiv(columns, context_.pool.threads()), kMaxLanes));
    const int64_t pieces = CeilDiv(columns, job_columns);
    const auto run = [&](int64_t begin, int64_t end, int /*thread*/) {
      for (int64_t job = begin; job < end; ++job) {
        const int64_t column = job % pieces * job_columns;
        walk.kept.ForEach(job / pieces, job / pieces + 1, [&](const Walker::Offsets& at) {
          const int64_t count = std::min(job_columns, columns - column);
          std::array<double, kJobColumns> totals;
          FoldColumns(walk, Range(walk.count, 1, 0), Floats(walk.input) + at[1] + column, count, totals.data());
          float* output = Floats(walk.output) + at[0] + column * output_stride;
          for (int64_t c = 0; c < count; ++c) output[c * output_stride] = Conclude(totals[c], walk);
        });
      }
    };
    context_.pool.ParallelFor(walk.kept.count() * pieces, Grain(walk.count * job_columns), run);
  }

  void FoldColumns(const Walk& walk, Range rows, const float* input, int64_t columns, double* totals) const {
    std::array<float, kJobColumns> piece;
    for (int64_t c = 0; c < columns; ++c) totals[c] = sums() ? 0 : input[c];
    const int64_t stride = walk.folded.inner_stride(0);
    walk.folded.ForEachRun(rows.begin, rows.begin + rows.size, [&](const Walker::Offsets& at, int64_t length) {
      for (int64_t row = 0; row < length; row += kPieceRows) {
        fold().rows({input + at[0] + row * stride, stride}, std::min(kPieceRows, length - row), columns, piece.data());
        for (int64_t c = 0; c < columns; ++c) totals[c] = Combine(totals[c], piece[c]);
      }
    });
  }

  Reduce::Kind kind_;
  DType type_;
};

}  // namespace

std::unique_ptr<Kernel> MakeKernel(Context& context, const Step& step, const Reduce& reduce) {
  return std::make_unique<ReduceKernel>(context, step, reduce);
}

}  // namespace strida::cpu
