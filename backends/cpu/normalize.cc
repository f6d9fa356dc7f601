#include "cpu/epilogue.h"
#include "cpu/kernel.h"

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
  const int64_t job_rows = std::min(walker.run_length(), CeilDiv(kJobFloats, walker.columns()));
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

  Status Prepare() override { return epilogue_.Prepare(context_, step_); }

  Status Run(Slots slots) override {
    ForEachBlock(context_, step_, slots, output().rank() - 1, [&](const RowArgs& args, const Rows& rows, int thread) {
      context_.simd.norm(args, norm_.centred, norm_.epsilon);
      epilogue_.Finish(rows, args.rows, 0, args.columns, thread);
    });
    return {};
  }

 private:
  const Norm& norm_;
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
