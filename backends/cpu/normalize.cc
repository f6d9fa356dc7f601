#include "cpu/epilogue.h"
#include "cpu/kernel.h"
#include "program/affine.h"

// Softmax and Norm, which scale each row by what they find in it.
namespace strida::cpu {
namespace {

// A job writes about this many floats, which its epilogue then finds in the first-level cache.
constexpr int64_t kJobFloats = 2048;

// Calls compute(args, rows, thread) on blocks of rows that lie along `axis`.
template <typename Compute>
void ForEachBlock(Context& context, const Step& step, Slots slots, int axis, const Compute& compute) {
  const Operand& input = step.inputs[0];
  const RowWalker walker(step, slots, axis, {.moving = input.layout, .fixed = Still(input.layout.sizes)});
  const float* data = Floats(HostBase(input, slots));
  // The statistics of short rows fill whole vectors.
  const int64_t wanted = CeilDiv(kJobFloats, walker.columns());
  const int64_t job_rows = std::min(walker.run_length(), wanted > kMaxLanes / 2 ? RoundUp(wanted, kMaxLanes) : wanted);
  const int64_t pieces = CeilDiv(walker.run_length(), job_rows);
  const auto run = [&](int64_t begin, int64_t end, int thread) {
    for (int64_t i = begin; i < end; ++i) {
      const int64_t row = i % pieces * job_rows;
      const Rows rows = walker.At(i / pieces, row);
      const RowArgs args{.input = {data + rows.moving, walker.moving_stride()},
                         .output = rows.output(),
                         .output_stride = rows.output_stride(),
                         .rows = std::min(job_rows, walker.run_length() - row),
                         .columns = walker.columns()};
      compute(args, rows, thread);
    }
  };
  constexpr int kPasses = 3;
  context.pool.ParallelFor(walker.runs() * pieces, Grain(kPasses * job_rows * walker.columns()), run);
}

class SoftmaxKernel final : public Kernel {
 public:
  SoftmaxKernel(Context& context, const Step& step, const Softmax& softmax)
      : Kernel(context, step), softmax_(softmax) {}

  Status Run(Slots slots) override {
    ForEachBlock(context_, step_, slots, softmax_.axis, [&](const RowArgs& args, const Rows& /*rows*/, int /*thread*/) {
      context_.simd.softmax(args, softmax_.log);
    });
    return {};
  }

 private:
  const Softmax& softmax_;
};

class NormKernel final : public Kernel {
 public:
  NormKernel(Context& context, const Step& step, const Norm& norm) : Kernel(context, step), norm_(norm) {}

  // A gain and a bias are applied as each row is written, if they are all that there is.
  Status Prepare() override {
    const std::optional<Affine> affine = MatchAffine(norm_.epilogue);
    if (affine && affine->scale == 1 && affine->addends.size() <= 1) {
      const auto has_rows = [&](int operand) { return operand == 0 || input(operand).strides.back() == 1; };
      const int bias = affine->addends.empty() ? 0 : affine->addends[0];
      if (has_rows(affine->gain) && has_rows(bias)) {
        gain_ = affine->gain;
        bias_ = bias;
        return {};
      }
    }
    return epilogue_.Prepare(context_, step_);
  }

  Status Run(Slots slots) override {
    ForEachBlock(context_, step_, slots, output().rank() - 1, [&](const RowArgs& args, const Rows& rows, int thread) {
      const auto rows_of = [&](int k) {
        return k == 0 ? FloatRows() : FloatRows{Floats(rows.matrices[k].data), rows.matrices[k].row_stride};
      };
      context_.simd.norm({args, norm_.centred, norm_.epsilon, rows_of(gain_), rows_of(bias_)});
      epilogue_.Finish(rows, args.rows, 0, args.columns, thread);
    });
    return {};
  }

 private:
  const Norm& norm_;
  int gain_ = 0;  // Inputs of the epilogue, or 0 for none.
  int bias_ = 0;
  Epilogue epilogue_;
};

}  // namespace

std::unique_ptr<Kernel> MakeKernel(Context& context, const Step& step, const Softmax& softmax) {
  return std::make_unique<SoftmaxKernel>(context, step, softmax);
}

std::unique_ptr<Kernel> MakeKernel(Context& context, const Step& step, const Norm& norm) {
  return std::make_unique<NormKernel>(context, step, norm);
}

}  // namespace strida::cpu
